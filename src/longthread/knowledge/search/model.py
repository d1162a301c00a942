"""The local embedding model. Only `download` uses the network."""

import os
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from longthread.errors import UserError

_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the first that the model has
_MOST_TOKENS = 256
NO_RUNTIME = (
    "Search by meaning needs ONNX Runtime, which is not installed. Install longthread with its `embeddings` extra; "
    "there is no build for Alpine, Intel Macs or macOS 13."
)


class Model:
    def __init__(self, name: str, tokenizer: Path, weights: Path) -> None:
        # Official builds of ONNX Runtime report to Microsoft unless this is set before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are the user's
        self.name = name
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        self._truncation = Truncation(_MOST_TOKENS)
        self.dimensions = len(self.embed("A trial."))

    def embed(self, text: str) -> NDArray[np.float32]:
        """A unit vector. Texts go one at a time: padding wastes more than a batch saves on one core."""
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0][0]
        vector: NDArray[np.float32] = np.atleast_2d(tokens).mean(axis=0)
        return vector / np.float32(np.linalg.norm(vector) or 1)


def can_run() -> bool:
    return find_spec("onnxruntime") is not None


def is_on_disk(name: str) -> bool:
    return _files(name) is not None


def load_model(name: str) -> Model | None:
    """The embedding model, or None if its weights are not on disk or nothing here can run them."""
    files = _files(name) if can_run() else None
    return _load(name, *files) if files else None


def download(name: str, announce: Callable[[str], None]) -> None:
    if _is_folder(name):
        raise UserError(f"The folder {name} needs {_TOKENIZER} and one of {', '.join(_WEIGHTS)}.")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    announce(f"Downloading the embedding model {name} from Hugging Face, into its usual cache.")
    try:
        hf_hub_download(name, _TOKENIZER)
        for weights in _WEIGHTS:
            try:
                hf_hub_download(name, weights)
                return
            except EntryNotFoundError:
                continue
    except Exception as fault:  # the hub's client lets its HTTP library's errors through
        raise UserError(f"Cannot download {name} ({type(fault).__name__}). Check the network and its name.") from None
    raise UserError(f"Cannot download ONNX weights of {name}. Check the network, or change `model` in [search].")


@cache
def _load(name: str, tokenizer: Path, weights: Path) -> Model:
    try:
        return Model(name, tokenizer, weights)
    except Exception as fault:  # neither library has a base class for its errors
        cure = f"Delete {tokenizer.parent} and run `longthread index`, or change `model` in [search]"
        raise UserError(f"Cannot run the model {name} ({type(fault).__name__}). {cure}.") from None


def _files(name: str) -> tuple[Path, Path] | None:
    tokenizer = _find(name, _TOKENIZER)
    weights = next(filter(None, (_find(name, file) for file in _WEIGHTS)), None)
    return (tokenizer, weights) if tokenizer and weights else None


def _find(name: str, file: str) -> Path | None:
    if _is_folder(name):
        return path if (path := Path(name, file).expanduser()).is_file() else None
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(name, file)
    return Path(cached) if isinstance(cached, str) else None


def _is_folder(name: str) -> bool:
    return name.startswith("~") or Path(name).is_absolute()
