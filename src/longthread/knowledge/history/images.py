"""The images in a stored message."""

from collections.abc import Iterator
from typing import NamedTuple

from longthread.core.dialects import DIALECTS
from longthread.jsontext import JsonObject


class Image(NamedTuple):
    media_type: str
    data: str  # base64


def images_in(dialect: str, item: JsonObject) -> Iterator[Image]:
    """The images that came as data. For one that came as a link, we have only the link."""
    for found in DIALECTS[dialect].attachments(item):
        if found.data and found.media_type.startswith("image/"):
            yield Image(found.media_type, found.data)
