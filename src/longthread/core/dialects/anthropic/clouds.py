"""Messages on Vertex AI and Amazon Bedrock, which name the model in the path."""

import re
from urllib.parse import unquote

from longthread.core.dialects.frames import AS_FRAMES
from longthread.jsontext import JsonObject

ROUTE = re.compile(
    r"/publishers/anthropic/models/(?!count-tokens)(?P<vertex>[^/:]+)(?::|%3[Aa])(?:streamR|r)awPredict$"
    r"|/model/(?P<bedrock>(?:arn|(?:[a-z-]+\.)?anthropic\.)[^/]+)/invoke(?P<stream>-with-response-stream)?$"
)


def read_path(path: str) -> JsonObject:
    if not (found := ROUTE.search(path.partition("?")[0])):
        return {}
    if found["vertex"]:
        return {"model": unquote(found["vertex"])}
    return {"model": unquote(found["bedrock"]), "stream": AS_FRAMES if found["stream"] else False}
