"""The images in a stored message."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from longthread.core.dialects.content import media_kind
from longthread.core.dialects.gemini.parts import RESULT, field, inline_data, parts_of
from longthread.jsontext import JsonObject, as_object, as_objects, as_text

_DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,(.+)", re.DOTALL)


class Image(NamedTuple):
    media_type: str
    data: str  # base64


def images_in(item: JsonObject) -> Iterator[Image]:
    """Those that came as data. One that came as a link was never ours to keep."""
    for part in parts_of(item):
        image = Image(*inline_data(part))
        yield from [image] if image.data and image.media_type.startswith("image/") else images_in(field(part, RESULT))
    for block in as_objects(item.get("content") or item.get("output")):
        source, link = as_object(block.get("source")), block.get("image_url")
        if media_kind(block) != "image":
            yield from images_in(block)
        elif source.get("type") == "base64":
            yield Image(as_text(source.get("media_type")), as_text(source.get("data")))
        elif found := _DATA_URL.fullmatch(as_text(link) or as_text(as_object(link).get("url"))):
            yield Image(found[1], found[2])
