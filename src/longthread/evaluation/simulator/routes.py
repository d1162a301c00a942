"""What a request's path says."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from longthread.evaluation.simulator.dialects import DIALECTS, Dialect
from longthread.evaluation.simulator.request import Json

_COUNT_TOKENS = "/count_tokens"
_GEMINI = re.compile(r"/models/(?P<model>[^/:]+):(?P<method>generateContent|streamGenerateContent|countTokens)$")


@dataclass(frozen=True)
class Route:
    dialect: Dialect
    count_field: str = ""  # if only a count of tokens is asked for: its name in the answer
    fields: Json = field(default_factory=dict)  # what the other dialects say in the body
    streams_an_array: bool = False


def find_route(path: str) -> Route | None:
    url = urlsplit(path)
    if found := _GEMINI.search(url.path):
        return Route(
            DIALECTS["gemini"],
            "totalTokens" if found["method"] == "countTokens" else "",
            {"model": found["model"], "stream": found["method"] == "streamGenerateContent"},
            parse_qs(url.query).get("alt") != ["sse"],
        )
    for dialect in DIALECTS.values():
        if url.path.removesuffix(_COUNT_TOKENS).endswith(dialect.PATH.removeprefix("/v1")):
            return Route(dialect, "input_tokens" if url.path.endswith(_COUNT_TOKENS) else "")
    return None


def path_for(dialect: str, model: str, *, stream: bool) -> str:
    if dialect != "gemini":
        return DIALECTS[dialect].PATH
    return f"/v1beta/models/{model}:{'streamGenerateContent?alt=sse' if stream else 'generateContent'}"
