"""config.toml. Every key has a description, from which the schema and the reference are made."""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from longthread.config import environment
from longthread.config.background import BackgroundSettings
from longthread.config.files import decode_text
from longthread.config.folding import FoldingSettings
from longthread.config.keys import Key, Table, about, place, with_values
from longthread.config.retention import RetentionSettings
from longthread.config.store import StoreSettings
from longthread.config.urls import check_url
from longthread.config.validation import BadKey, check
from longthread.errors import UserError

BUILT_IN_PROVIDERS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com",
    "chatgpt": "https://chatgpt.com/backend-api/codex",
    "openrouter": "https://openrouter.ai/api",
    "deepseek": "https://api.deepseek.com",
    "gemini": "https://generativelanguage.googleapis.com",
}

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_Price = Annotated[float, Meta(ge=0, le=1e6)]


class Provider(Struct, forbid_unknown_fields=True, frozen=True):
    url: Annotated[
        str, about("An http or https address with no login, query or fragment. The client's path is added to it.")
    ]

    def __post_init__(self) -> None:
        check_url(self.url)


class ModelSettings(Struct, forbid_unknown_fields=True, frozen=True):
    window: Annotated[Annotated[int, Meta(ge=1_000, le=100_000_000)] | None, about("The context window in tokens.")] = (
        None
    )
    input_price: Annotated[_Price | None, about("Dollars for a million uncached input tokens.")] = None
    cache_read: Annotated[_Price | None, about("The price of a cached token, as a multiple of the input price.")] = None
    cache_write: Annotated[
        _Price | None, about("The price of writing a token to the cache, as a multiple of the input price.")
    ] = None
    output: Annotated[_Price | None, about("The price of an output token, as a multiple of the input price.")] = None
    cache_ttl: Annotated[
        str | None, about("How long an unused cache lasts: a number with s, m, h or d, or `never`.")
    ] = None

    def __post_init__(self) -> None:
        if self.cache_ttl is not None:
            seconds(self.cache_ttl)


class MemorySettings(Struct, forbid_unknown_fields=True, frozen=True):
    """What a session is told without asking."""

    opening: Annotated[bool, about("Open a session with the best memories and the notes that are due.")] = True
    architecture: Annotated[
        bool, about("Add the dreamer's overview and the start of the project's architecture notes.")
    ] = True
    most_read_files: Annotated[bool, about("Name the files that earlier sessions read most.")] = True
    opening_tokens: Annotated[
        int,
        Meta(ge=0, le=50_000),
        about("The budget for a session's opening, and never more than a twentieth of the window."),
    ] = 2_000
    recent_work: Annotated[bool, about("Open a coding agent's session with the last few in the same checkout.")] = True
    recent_work_tokens: Annotated[
        int, Meta(ge=0, le=50_000), about("The budget for that, and never more than a twentieth of the window.")
    ] = 1_200
    from_agents: Annotated[bool, about("Take in what Claude Code, Codex and Gemini CLI save for themselves.")] = True
    hints: Annotated[bool, about("Add a short hint to a user's message that matches a memory or the folded past.")] = (
        True
    )
    time_gaps: Annotated[bool, about("Say how much time has passed, after two hours or more.")] = True


class SearchSettings(Struct, forbid_unknown_fields=True, frozen=True):
    commits: Annotated[bool, about("Whether git commits are indexed. `false` also removes those that are.")] = True
    model: Annotated[
        str, about("The embedding model: its name on Hugging Face, the full path of a folder, or empty for none.")
    ] = "Xenova/all-MiniLM-L6-v2"

    def __post_init__(self) -> None:
        on_the_hub = re.fullmatch(r"(?:\w[\w.-]*/)?\w[\w.-]*", self.model, re.ASCII)
        if self.model and not (on_the_hub or self.model.startswith("~/") or Path(self.model).is_absolute()):
            raise ValueError('model must be a Hugging Face name, the full path of a folder, or "" for none')


class SummarySettings(Struct, forbid_unknown_fields=True, frozen=True):
    guidance: Annotated[str, Meta(max_length=2_000), about("Your own instructions for the historian.")] = ""


class Config(Struct, forbid_unknown_fields=True, frozen=True):
    port: Annotated[
        Annotated[int, Meta(ge=1, le=65_535)] | None,
        about("The daemon's port on 127.0.0.1. Without it, the last one used, at first 7437."),
    ] = None
    max_body_mib: Annotated[
        int, Meta(ge=1, le=4_096), about("The largest conversation request in MiB, as sent and once decompressed.")
    ] = 256
    providers: Annotated[dict[str, Provider], about("The upstreams to which the daemon forwards, by name.")] = {}
    models: Annotated[
        dict[str, ModelSettings], about("Windows and prices by a request's `model`, in place of the catalog's.")
    ] = {}
    folding: Annotated[FoldingSettings, about("When a session is folded, and what a folded view keeps.")] = (
        FoldingSettings()
    )
    memory: Annotated[MemorySettings, about("What a session is told without asking.")] = MemorySettings()
    search: Annotated[SearchSettings, about("The search index.")] = SearchSettings()
    background: Annotated[
        BackgroundSettings, about("The model for summaries, briefings and memory upkeep, and its limits.")
    ] = BackgroundSettings()
    store: Annotated[StoreSettings, about("Where sessions and memories are kept.")] = StoreSettings()
    summaries: Annotated[SummarySettings, about("How summaries are written.")] = SummarySettings()
    retention: Annotated[RetentionSettings, about("When old sessions are deleted. By default, never.")] = (
        RetentionSettings()
    )

    def __post_init__(self) -> None:
        for name in self.providers:
            if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
                raise ValueError(f"the provider name {name!r} may hold only letters, digits, '.', '_' and '-'")

    @property
    def folds(self) -> bool:
        """Whether folding is on. If it is not, the agent has to keep its own compaction."""
        return self.folding.mode == "on"

    def upstreams(self) -> dict[str, str]:
        return BUILT_IN_PROVIDERS | {name: provider.url.rstrip("/") for name, provider in self.providers.items()}


def load_config(path: Path) -> Config:
    """The file, under the environment's settings. `for_project` adds a repository's own."""
    return parse_config(read_text(path), path, environment.variables_for(path))


def parse_config(text: str, file: object = "config.toml", variables: Mapping[Key, str] = {}) -> Config:
    """A fault is a UserError that names its line, or its variable."""
    given = {key: environment.read_value(os.environ[name], Config, key) for key, name in variables.items()}
    document = with_values(parse_toml(text, file), given)
    try:
        check(document, Config)
    except BadKey as fault:
        blamed = [name for key, name in variables.items() if fault.key and key[: len(fault.key)] == fault.key]
        raise UserError(f"{blamed[0] if blamed else place(file, text, fault.key)}: {fault}") from None
    return msgspec.convert(document, Config)


def read_text(path: Path) -> str:
    """A config file's text, or empty if there is no such file."""
    try:
        return decode_text(path.read_bytes())
    except FileNotFoundError:
        return ""
    except (OSError, ValueError) as fault:
        raise UserError(f"{path} cannot be read: {fault}. Correct it and try again.") from None


def parse_toml(text: str, file: object) -> Table:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as fault:
        raise UserError(f"{file} cannot be read as TOML: {fault}. Correct it and try again.") from None


def seconds(duration: str) -> float:
    if duration == "never":
        return math.inf
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", duration)):
        raise ValueError(f'cache_ttl must be a duration such as "5m" or "1h", or "never", not {duration!r}')
    return float(found[1]) * _SECONDS[found[2]]
