"""How many pages a PDF has, which is what providers charge for. This is on the request path, so nothing is parsed."""

import binascii
import re
import zlib
from collections.abc import Iterator
from itertools import islice

_PAGE = re.compile(rb"/Type\s{0,8}/Page(?![A-Za-z])")
_PACKED_OBJECTS = re.compile(rb"/ObjStm")
_STREAM = re.compile(rb"stream\r?\n")
_MOST_UNPACKED = 8 * 2**20  # bytes, over all streams
_MOST_STREAMS = 500
_BYTES_PER_SCANNED_PAGE = 100_000
_MOST_GUESSED = 10  # too low a guess costs a refusal, which corrects it; too high a one keeps the file from the model


def count_pages(base64: str) -> int:
    """A low guess if the file is encrypted, damaged or only linked to."""
    try:
        pdf = binascii.a2b_base64(base64)
    except ValueError:
        pdf = b""
    pages = sum(len(_PAGE.findall(objects)) for objects in (pdf, *_unpacked(pdf)))
    return pages or min(len(pdf) // _BYTES_PER_SCANNED_PAGE + 1, _MOST_GUESSED)


def _unpacked(pdf: bytes) -> Iterator[bytes]:
    """Since PDF 1.5, the objects that describe pages may be in compressed streams."""
    left, view = _MOST_UNPACKED, memoryview(pdf)
    for header in islice(_PACKED_OBJECTS.finditer(pdf), _MOST_STREAMS):
        if not (found := _STREAM.search(pdf, header.end(), header.end() + 400)):
            continue
        try:
            objects = zlib.decompressobj().decompress(view[found.end() : found.end() + 2**16], left)
        except zlib.error:
            continue
        yield objects
        if (left := left - len(objects)) <= 0:
            return
