"""Reading and editing a message's list of typed blocks. Each dialect that has one supplies its own `Blocks`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import xxhash
from msgspec.structs import replace

from longthread.core.agents.injected_text import split_voices
from longthread.core.dialects.pdf import count_pages
from longthread.core.messages import Keep, Media, Part, Result, Role, Text, Unknown
from longthread.core.text import encode
from longthread.core.turns import Image, Turn
from longthread.jsontext import JsonObject, as_objects, as_text, dumps, loads

_IMAGE_TOKENS = 1_600  # about the most that a provider charges, as it scales images down
_PAGE_TOKENS = 1_500  # about the least, for a page's text and picture
_BYTES_PER_DOCUMENT_TOKEN = 40
_NOISE = ("id", "status")
_PDF_START = "JVBER"  # `%PDF` in base64


class Attachment(NamedTuple):
    kind: str
    media_type: str = ""
    data: str = ""  # base64, if it came inline
    is_text: bool = False
    known_by_data: bool = True  # otherwise by its whole block

    @classmethod
    def at(cls, kind: str, url: str) -> "Attachment":
        header, _, data = url.partition(",") if url.startswith("data:") else ("", "", "")
        return cls(kind, header.removeprefix("data:").partition(";")[0], data)

    def tokens(self, size: int, page_tokens: int = _PAGE_TOKENS) -> int:
        if self.is_text:
            return size // 3
        if self.media_type == "application/pdf" or self.data.startswith(_PDF_START):
            return count_pages(self.data) * page_tokens
        return _IMAGE_TOKENS if self.kind == "image" else size // _BYTES_PER_DOCUMENT_TOKEN + 1


@dataclass(frozen=True)
class Blocks:
    text_type: str
    marks: tuple[str, ...]  # the fields with which a client asks for caching
    attachment: Callable[[JsonObject], Attachment | None]

    def read_content(self, content: object, role: Role) -> list[Part]:
        return [part for block in blocks_of(content) for part in self.read(block, role)]

    def read(self, block: JsonObject, role: Role) -> list[Part]:
        if isinstance(text := block.get("text"), str):
            return [*split_voices(text)] if role == "user" else [Text(text)] * bool(text.strip())
        if found := self.attachment(block):
            whole = _canonical(without(block, *self.marks))
            digest = xxhash.xxh3_128_hexdigest(encode(found.data) if found.data and found.known_by_data else whole)
            return [Media(found.kind, digest, len(whole), found.tokens(len(whole)))]
        return [replace(self.unknown(block), keep=Keep.NEVER if "refusal" in block else Keep.OTHER)]

    def read_result(self, call_id: object, content: object, *, failed: bool = False) -> Result:
        blocks = blocks_of(content)
        parts = [part for block in blocks if "text" not in block for part in self.read(block, "assistant")]
        texts = [as_text(block["text"]) for block in blocks if "text" in block]
        texts += [part.text for part in parts if isinstance(part, Unknown)]
        if isinstance(content, dict):
            texts = [dumps(content).decode()]
        media = tuple(part for part in parts if isinstance(part, Media))
        return Result(as_text(call_id), "\n".join(texts), failed, media)

    def unknown(self, block: JsonObject) -> Unknown:
        return unknown(without(block, *self.marks))

    def attachments(self, content: object) -> Iterator[Attachment]:
        """The attachments in some content, including those inside tool results."""
        for block in as_objects(content):
            found = self.attachment(block)
            yield from [found] if found else self.attachments(block.get("content"))

    def text(self, text: str, instead_of: JsonObject | None = None) -> JsonObject:
        """A block that takes over the cache mark of the one that it replaces."""
        marks = {name: instead_of[name] for name in self.marks if instead_of and name in instead_of}
        return {"type": self.text_type, "text": text} | marks

    def swap_media(self, item: JsonObject, text: str) -> JsonObject:
        if not text:
            return item
        return map_blocks(item, lambda block: self.text(text, block) if self.attachment(block) else block)

    def appended(self, content: object, text: str) -> object:
        """Content with text after it. A string stays a string, since some servers take nothing else as a result."""
        if isinstance(content, list):
            last = as_objects(content[-1:])  # its cache mark moves on, or the text would be left out of the cache
            kept = [*content[:-1], without(last[0], *self.marks)] if last else content
            return [*kept, self.text(text, *last)]
        return f"{content}\n\n{text}" if content else text

    def without_marks(self, item: JsonObject) -> JsonObject:
        return map_blocks(item, lambda block: without(block, *self.marks))


def blocks_of(content: object) -> list[JsonObject]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)


def read_arguments(text: object) -> JsonObject:
    """Models do write broken JSON, and custom tools take free text."""
    try:
        value = loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"input": text} if text else {}


def unknown(block: JsonObject) -> Unknown:
    return Unknown(_canonical(block).decode())


def written_content(turn: Turn, text_type: str, image: Callable[[Image], JsonObject]) -> list[JsonObject]:
    images = getattr(turn, "images", ())
    return [*([{"type": text_type, "text": turn.text}] if turn.text.strip() else []), *map(image, images)]


def map_blocks(item: JsonObject, change: Callable[[JsonObject], JsonObject]) -> JsonObject:
    content = item.get("content")
    return item | {"content": list(map(change, as_objects(content)))} if isinstance(content, list) else item


def without(block: JsonObject, *keys: str) -> JsonObject:
    return {key: value for key, value in block.items() if key not in keys}


def _canonical(block: JsonObject) -> bytes:
    return dumps({key: value for key, value in block.items() if key not in _NOISE and value is not None}, sort=True)
