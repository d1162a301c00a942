"""config.toml. Every key is listed in docs/configuration.md."""

import math
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from longthread.errors import UserError
from longthread.settings.background import BackgroundSettings
from longthread.settings.urls import check_url

BUILT_IN_PROVIDERS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com",
    "chatgpt": "https://chatgpt.com/backend-api/codex",
    "openrouter": "https://openrouter.ai/api",
    "deepseek": "https://api.deepseek.com",
}

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_Price = Annotated[float, Meta(ge=0, le=1e6)]
_Table = TypeVar("_Table")


class Provider(Struct, forbid_unknown_fields=True, frozen=True):
    url: str

    def __post_init__(self) -> None:
        check_url(self.url)


class ModelSettings(Struct, forbid_unknown_fields=True, frozen=True):
    window: Annotated[int, Meta(ge=1_000, le=100_000_000)] | None = None
    input_price: _Price | None = None  # dollars for a million tokens
    cache_read: _Price | None = None  # this and the next two are multiples of the input price
    cache_write: _Price | None = None
    output: _Price | None = None
    cache_ttl: str | None = None

    def __post_init__(self) -> None:
        if self.cache_ttl is not None:
            seconds(self.cache_ttl)


class MemorySettings(Struct, forbid_unknown_fields=True, frozen=True):
    """What a session is told without asking."""

    opening: bool = True
    architecture: bool = True
    most_read_files: bool = True
    opening_tokens: Annotated[int, Meta(ge=0, le=50_000)] = 2_000
    hints: bool = True
    time_gaps: bool = True


class SearchSettings(Struct, forbid_unknown_fields=True, frozen=True):
    commits: bool = True
    model: str = "Xenova/all-MiniLM-L6-v2"  # empty for full-text search alone

    def __post_init__(self) -> None:
        on_the_hub = re.fullmatch(r"(?:\w[\w.-]*/)?\w[\w.-]*", self.model, re.ASCII)
        if self.model and not (on_the_hub or self.model.startswith("~/") or Path(self.model).is_absolute()):
            raise ValueError('model must be a Hugging Face name, the full path of a folder, or "" for none')


class SummarySettings(Struct, forbid_unknown_fields=True, frozen=True):
    guidance: Annotated[str, Meta(max_length=2_000)] = ""


class Config(Struct, forbid_unknown_fields=True, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    max_body_mib: Annotated[int, Meta(ge=1, le=4_096)] = 256
    providers: dict[str, Provider] = {}
    models: dict[str, ModelSettings] = {}
    memory: MemorySettings = MemorySettings()
    search: SearchSettings = SearchSettings()
    background: BackgroundSettings = BackgroundSettings()
    summaries: SummarySettings = SummarySettings()

    def __post_init__(self) -> None:
        for name in self.providers:
            if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
                raise ValueError(f"the provider name {name!r} may hold only letters, digits, '.', '_' and '-'")

    def upstreams(self) -> dict[str, str]:
        return BUILT_IN_PROVIDERS | {name: provider.url.rstrip("/") for name, provider in self.providers.items()}


def load_config(path: Path) -> Config:
    try:
        data = path.read_bytes()
        document = tomllib.loads(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except FileNotFoundError:
        return Config()
    except (OSError, ValueError) as fault:
        raise UserError(f"{path} cannot be read as TOML: {fault}. Correct it and try again.") from None
    # Named tables go first and one by one, since msgspec's error would not give the name.
    for section, kind in ("providers", Provider), ("models", ModelSettings):
        if isinstance(tables := document.get(section), dict):
            for name, table in tables.items():
                where = f'{path}, [{section}."{name}"]'
                if isinstance(table, dict) and any(isinstance(value, dict) for value in table.values()):
                    raise UserError(f'{where} holds a table. Put a name with a dot in quotes: [{section}."a-4.1"].')
                _convert(table, kind, where)
    return _convert(document, Config, str(path))


def _convert(table: Any, kind: type[_Table], where: str) -> _Table:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as fault:
        cause = str(fault).replace("`$.", "`").replace(" | null", "")
        keys = ", ".join(field.name for field in msgspec.structs.fields(kind))  # type: ignore[arg-type]
        raise UserError(f"{where}: {cause}. Correct it; the keys here are {keys}.") from None


def seconds(duration: str) -> float:
    if duration == "never":
        return math.inf
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", duration)):
        raise ValueError(f'cache_ttl must be a duration such as "5m" or "1h", or "never", not {duration!r}')
    return float(found[1]) * _SECONDS[found[2]]
