"""Content encodings."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from typing import Protocol

import zstandard

from longthread.core.dialects.request import BadRequest

_CHUNK = 1 << 20


class _Reader(Protocol):
    def read(self, size: int, /) -> bytes: ...


_READERS: dict[str, Callable[[io.BytesIO], _Reader]] = {
    "gzip": lambda data: gzip.GzipFile(fileobj=data),
    "zstd": lambda data: zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True),
}


def decompress(body: bytes, encoding: str, limit: int) -> bytes:
    """Stops as soon as the output passes `limit` bytes."""
    encoding = encoding.strip().lower()
    if encoding in ("", "identity"):
        return body
    if encoding not in _READERS:
        raise BadRequest(f"Content-Encoding {encoding!r} is not supported. Use gzip, zstd or none.", 415)
    reader, chunks, size = _READERS[encoding](io.BytesIO(body)), [], 0
    try:
        while chunk := reader.read(_CHUNK):
            chunks.append(chunk)
            if (size := size + len(chunk)) > limit:
                raise too_large(limit)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError) as fault:
        raise BadRequest(f"The body is not valid {encoding}: {fault}.") from None
    return b"".join(chunks)


def decompress_start(body: bytes, encoding: str) -> bytes:
    """As much as can be read of an answer that may be unfinished."""
    try:
        match encoding.strip().lower():
            case "gzip":
                return b"".join(_gzip_members(body))
            case "zstd":
                return zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress(body)
    except (zlib.error, zstandard.ZstdError):
        return b""
    return body


def _gzip_members(body: bytes) -> Iterator[bytes]:
    """Some gateways compress each chunk on its own."""
    while body.startswith(b"\x1f\x8b"):
        reader = zlib.decompressobj(zlib.MAX_WBITS | 16)
        yield reader.decompress(body)
        body = reader.unused_data


def readable_encodings(accepted: str) -> str:
    """The encodings in a client's Accept-Encoding that we can read too, so that the reply reaches the journal."""
    offers = [offer.strip() for offer in accepted.split(",")]
    return ", ".join(offer for offer in offers if offer.split(";")[0].strip().lower() in _READERS) or "identity"


def too_large(limit: int) -> BadRequest:
    return BadRequest(f"The request is larger than {limit >> 20} MiB. Raise max_body_mib in config.toml.", 413)
