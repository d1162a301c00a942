"""The content blocks of Chat Completions, and OpenAI's cache breakpoints."""

import re
from collections.abc import Mapping, Sequence

from longthread.core.dialects.anthropic import blocks as anthropic
from longthread.core.dialects.content import Attachment, Blocks
from longthread.core.dialects.dialect import CacheLife
from longthread.core.messages import Role
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text

ROLES: dict[str, Role] = {"assistant": "assistant", "system": "system", "developer": "system"}
_LIFE = re.compile(rb'"(\d{1,4})([mh])"')
_BREAKPOINT = "prompt_cache_breakpoint"


def attachment(block: JsonObject) -> Attachment | None:
    match block.get("type"):
        case "image_url" | "input_image":
            link = block.get("image_url")
            return Attachment.at("image", as_text(link) or as_text(as_object(link).get("url")))
        case "input_audio":
            return Attachment("audio")
        case "file" | "input_file":
            data = as_text(as_object(block.get("file") or block).get("file_data"))
            found = Attachment.at("document", data)
            return found._replace(data=found.data or data, known_by_data=False)
    return anthropic.attachment(block)  # gateways pass those on, and their cache marks too


BLOCKS = Blocks("text", (_BREAKPOINT, *anthropic.BLOCKS.marks), attachment)


def cache_writes(details: JsonObject) -> int | None:
    written = details.get("cache_write_tokens")
    return None if written is None else as_count(written)


def with_breakpoints(head: JsonObject, stable: int, fields: Mapping[str, bytes], others: Sequence[bytes]) -> JsonObject:
    """Only if the request shows that the endpoint takes them, and does not opt out of caching.

    The cache is searched only at breakpoints, so each block gets one: the next fold may share any number of them.
    """
    options = fields.get("prompt_cache_options", b"null")
    is_implicit = options != b"null" and b'"explicit"' not in options
    if not (is_implicit or any(b'"%s"' % _BREAKPOINT.encode() in json for json in others)):
        return head
    blocks = as_objects(head["content"])
    marked = [block | {_BREAKPOINT: {"mode": "explicit"}} for block in blocks[:stable]]
    return head | {"content": [*marked, *blocks[stable:]]}


def asked_cache_life(fields: Mapping[str, bytes]) -> CacheLife | None:
    """Newer models take `prompt_cache_options.ttl`, and older ones `prompt_cache_retention`."""
    asked = fields.get("prompt_cache_options", b"") + fields.get("prompt_cache_retention", b"")
    found = _LIFE.search(asked)
    return CacheLife(int(found[1]) * (60 if found[2] == b"m" else 3_600)) if found else None
