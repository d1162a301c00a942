"""What a request's path says."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlsplit

from longthread.evaluation.simulator.dialects import DIALECTS, Dialect
from longthread.evaluation.simulator.request import Json

_COUNTING = re.compile(r"/(?:count_tokens|input_tokens)$")
_GEMINI = re.compile(r"/models/(?P<model>[^/:]+):(?P<method>generateContent|streamGenerateContent|countTokens)$")
_VERTEX = re.compile(r"/publishers/anthropic/models/(?P<model>[^/:]+):(?:rawPredict|streamRawPredict)$")
_BEDROCK = re.compile(r"/model/(?P<model>[^/]+)/invoke(?P<stream>-with-response-stream)?$")


@dataclass(frozen=True)
class Route:
    dialect: Dialect
    count_field: str = ""  # if only a count of tokens is asked for: its name in the answer
    fields: Json = field(default_factory=dict)  # what the other dialects say in the body
    streams_an_array: bool = False
    compacts: bool = False
    is_bedrock: bool = False


def find_route(path: str) -> Route | None:
    url = urlsplit(path)
    if found := _GEMINI.search(url.path):
        return Route(
            DIALECTS["gemini"],
            "totalTokens" if found["method"] == "countTokens" else "",
            {"model": found["model"], "stream": found["method"] == "streamGenerateContent"},
            parse_qs(url.query).get("alt") != ["sse"],
        )
    if found := _VERTEX.search(url.path):
        if found["model"] == "count-tokens":
            return Route(DIALECTS["anthropic"], "input_tokens")
        return Route(DIALECTS["anthropic"], fields={"model": unquote(found["model"])})
    if found := _BEDROCK.search(url.path):
        fields = {"model": unquote(found["model"]), "stream": bool(found["stream"])}
        return Route(DIALECTS["anthropic"], fields=fields, is_bedrock=True)
    if url.path.endswith("/responses/compact"):
        return Route(DIALECTS["responses"], compacts=True)
    for dialect in DIALECTS.values():
        if _COUNTING.sub("", url.path).endswith(dialect.PATH.removeprefix("/v1")):
            return Route(dialect, "input_tokens" if _COUNTING.search(url.path) else "")
    return None


def path_for(dialect: str, model: str, *, stream: bool) -> str:
    if dialect != "gemini":
        return DIALECTS[dialect].PATH
    return f"/v1beta/models/{model}:{'streamGenerateContent?alt=sse' if stream else 'generateContent'}"
