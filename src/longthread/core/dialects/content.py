"""Content blocks, which the dialects of Anthropic and OpenAI write in nearly the same way."""

from collections.abc import Callable

import xxhash

from longthread.core.agents.injected_text import split_voices
from longthread.core.messages import Media, Part, Result, Role, Text, Unknown
from longthread.core.text import encode
from longthread.jsontext import JsonObject, as_object, as_objects, as_text, dumps, loads

_IMAGE_TOKENS = 1_600  # about the most that a provider charges, as it scales images down
_BYTES_PER_DOCUMENT_TOKEN = 40
_MEDIA_KINDS = {
    "image": "image",
    "image_url": "image",
    "input_image": "image",
    "input_audio": "audio",
    "document": "document",
    "file": "document",
    "input_file": "document",
}
_NOISE = ("cache_control", "id", "status")


def blocks_key(item: JsonObject) -> str:
    """The field that holds a message's blocks, in any dialect."""
    return "parts" if "parts" in item else "content"


def blocks_of(content: object) -> list[JsonObject]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)


def read_content(content: object, role: Role) -> list[Part]:
    return [part for block in blocks_of(content) for part in read_block(block, role)]


def read_block(block: JsonObject, role: Role) -> list[Part]:
    if isinstance(text := block.get("text"), str):
        return [*split_voices(text)] if role == "user" else [Text(text)] * bool(text.strip())
    if kind := media_kind(block):
        data = _canonical(block)
        tokens = media_tokens(
            kind, len(data), is_text=as_object(block.get("source")).get("type") in ("text", "content")
        )
        return [Media(kind, xxhash.xxh3_128_hexdigest(_inline_image(block) or data), len(data), tokens)]
    return [unknown(block)]


def read_result(call_id: object, content: object, *, failed: bool = False) -> Result:
    blocks = blocks_of(content)
    parts = [part for block in blocks if "text" not in block for part in read_block(block, "assistant")]
    texts = [as_text(block["text"]) for block in blocks if "text" in block]
    texts += [part.text for part in parts if isinstance(part, Unknown)]
    if isinstance(content, dict):
        texts = [dumps(content).decode()]
    return Result(as_text(call_id), "\n".join(texts), failed, tuple(part for part in parts if isinstance(part, Media)))


def read_arguments(text: object) -> JsonObject:
    """Models do write broken JSON, and custom tools take free text."""
    try:
        value = loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"input": text} if text else {}


def unknown(block: JsonObject) -> Unknown:
    return Unknown(_canonical(block).decode())


def media_kind(block: JsonObject) -> str | None:
    return _MEDIA_KINDS.get(as_text(block.get("type")))


def media_tokens(kind: str, size: int, *, is_text: bool) -> int:
    if is_text:
        return size // 3
    return _IMAGE_TOKENS if kind == "image" else size // _BYTES_PER_DOCUMENT_TOKEN + 1


def swap_media(item: JsonObject, text: str, text_type: str) -> JsonObject:
    if not text:
        return item
    return map_blocks(
        item, lambda block: {"type": text_type, "text": text} | mark_of(block) if media_kind(block) else block
    )


def appended(content: object, text: str, text_type: str) -> object:
    """Content with text after it. A string stays a string, since some servers take nothing else as a result."""
    if isinstance(content, list):
        return [*content, {"type": text_type, "text": text}]
    return f"{content}\n\n{text}" if content else text


def map_blocks(item: JsonObject, change: Callable[[JsonObject], JsonObject]) -> JsonObject:
    content = item.get("content")
    return item | {"content": list(map(change, as_objects(content)))} if isinstance(content, list) else item


def mark_of(block: JsonObject) -> JsonObject:
    return {"cache_control": block["cache_control"]} if "cache_control" in block else {}


def without(block: JsonObject, *keys: str) -> JsonObject:
    return {key: value for key, value in block.items() if key not in keys}


def without_marks(item: JsonObject) -> JsonObject:
    return map_blocks(item, lambda block: without(block, "cache_control"))


def _inline_image(block: JsonObject) -> bytes:
    """Its base64, which is the same in every dialect."""
    url = as_text(block.get("image_url")) or as_text(as_object(block.get("image_url")).get("url"))
    data = url.partition(",")[2] if url.startswith("data:") else as_text(as_object(block.get("source")).get("data"))
    return encode(data)


def _canonical(block: JsonObject) -> bytes:
    return dumps({key: value for key, value in block.items() if key not in _NOISE and value is not None}, sort=True)
