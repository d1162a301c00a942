"""Tools that a request declares but that the model does not see until the history loads them."""

import re

import msgspec

from longthread.jsontext import as_object, loads

_TOOLS = msgspec.json.Decoder(list[msgspec.Raw])
_MAY_BE_DEFERRED = re.compile(rb'"defer_loading"\s*:\s*true')


def without_deferred(tools: bytes) -> bytes:
    """The same bytes before and after a deferred tool has been added to the list."""
    if not tools:
        return tools
    try:
        listed = _TOOLS.decode(tools)
        if b'"defer_loading"' in tools:
            listed = [tool for tool in listed if not _is_deferred(bytes(tool))]
    except (ValueError, RecursionError):  # it is for the provider to refuse
        return tools
    return b"[%s]" % b",".join(listed)


def _is_deferred(tool: bytes) -> bool:
    return bool(_MAY_BE_DEFERRED.search(tool) and as_object(loads(tool)).get("defer_loading"))
