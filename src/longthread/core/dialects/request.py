"""Splitting a request body into its envelope and the raw bytes of its messages, without decoding them."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import msgspec
import xxhash

from longthread.core.dialects.dialect import Dialect
from longthread.core.text import tokens_in
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text, dumps, loads

MAX_DEPTH = 200

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_BEFORE_VALUE = re.compile(rb'\s*[{,]\s*"(?:[^"\\]|\\.)*"\s*:\s*')
_BEFORE_ITEM = re.compile(rb"\s*[\[,]\s*")
_CLOSING = re.compile(rb"\s*\}\s*")
_SURROGATE = re.compile(rb"\\u[dD](?=[89a-fA-F])")
_LOGIN = re.compile(rb'"(?:authorization|headers|api_?key|auth_?config)"', re.IGNORECASE)
_BOM = b"\xef\xbb\xbf"


class BadRequest(Exception):
    def __init__(self, message: str, status: int = 400, error: JsonObject | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.error = error  # the whole answer, where a client goes by more than its words


class Prefix(NamedTuple):
    """The first messages of an earlier request: where each one ends, and a hash of them all."""

    ends: "array[int]"
    digest: int


class HasPrefix(Protocol):
    @property
    def prefix(self) -> Prefix: ...


Known = TypeVar("Known", bound=HasPrefix)


@dataclass
class Request:
    dialect: Dialect
    original: bytes
    body: bytes  # the same, unless the messages had to be put in a list or regrouped
    fields: dict[str, bytes]  # the envelope, undecoded, with what the path adds to it
    start: int  # of the first message
    ends: "array[int]"  # of each message, counted from `start`

    def __len__(self) -> int:
        return len(self.ends)

    def field(self, name: str) -> object:
        outer, _, inner = name.partition(".")
        value = _parse(self.fields[outer], outer) if outer in self.fields else None
        return as_object(value).get(inner) if inner else value

    @property
    def model(self) -> str:
        return as_text(self.field("model")).encode(errors="replace").decode()

    @property
    def reply_limit(self) -> int:
        return max(as_count(self.field(name)) for name in self.dialect.reply_limit_fields)

    @property
    def setup(self) -> bytes:
        """The prompt and tools in the envelope."""
        return b"".join(self.fields.get(name, b"") for name in self.dialect.setup_fields)

    @cached_property
    def setup_as_cached(self) -> bytes:
        return self.dialect.setup_as_cached(self.fields)

    @property
    def setup_tokens(self) -> int:
        return tokens_in(len(self.setup_as_cached))

    def raw(self, first: int, stop: int | None = None) -> bytes:
        """One message, or a run of them with the commas between."""
        stop = first + 1 if stop is None else stop
        begin = self.start + (self.ends[first - 1] if first else 0)
        if first >= stop:
            return b""
        if first and (comma := _BEFORE_ITEM.match(self.body, begin)):
            begin = comma.end()
        return self.body[begin : self.start + self.ends[stop - 1]]

    def item(self, index: int) -> JsonObject:
        where = f"{self.dialect.key}[{index}]"
        item = _parse(self.raw(index), where)
        if not isinstance(item, dict):
            raise BadRequest(f"{where} must be a JSON object.")
        return item

    def with_messages(self, messages: Iterable[bytes]) -> bytes:
        body = memoryview(self.body)
        return b"".join([body[: self.start], b",".join(filter(None, messages)), body[self.start + self.ends[-1] :]])

    def as_seen(self, messages: Iterable[bytes]) -> bytes:
        """A body with just what the model reads. The logins that a hosted tool can carry are left out."""
        fields = {name: self.fields[name] for name in ("model", *self.dialect.setup_fields) if name in self.fields}
        if _LOGIN.search(fields.get("tools", b"")):
            fields["tools"] = dumps(list(map(self.dialect.without_logins, as_objects(self.field("tools")))))
        fields[self.dialect.key] = b"[%s]" % b",".join(filter(None, messages))
        return b"{%s}" % b",".join(b'"%s":%s' % (name.encode(), value) for name, value in fields.items())

    def prefix(self, length: int) -> Prefix:
        covered = memoryview(self.body)[self.start : self.start + self.ends[length - 1]]
        return Prefix(self.ends[:length], xxhash.xxh3_128_intdigest(covered))


def split(
    dialect: Dialect, body: bytes, candidates: Sequence[Known] = (), path: str = ""
) -> tuple[Request | None, Known | None]:
    """The request, and the longest candidate that it starts with. Bytes that a candidate covers are not parsed.

    There is no request if the body shows no history. It is then for the provider to judge.
    """
    request, known = _split_after(dialect, body, candidates)
    if request and dialect.regroups and (regrouped := _regrouped(request, len(known.prefix.ends) - 1 if known else 0)):
        request, known = _split_after(dialect, regrouped, candidates)
    if not request:
        return None, None
    implied = {name: dumps(value) for name, value in dialect.read_path(path).items()}
    return replace(request, original=body, fields=request.fields | implied), known


def _regrouped(request: Request, first: int) -> bytes | None:
    """Another body, if the messages from `first` on are not in the shape that the dialect reads."""
    items = [request.item(index) for index in range(first, len(request))]
    regrouped = request.dialect.regroup(items)
    if regrouped == items:
        return None
    as_sent = {id(item): index for index, item in enumerate(items, first)}
    messages = (request.raw(as_sent[id(item)]) if id(item) in as_sent else dumps(item) for item in regrouped)
    return request.with_messages([request.raw(0, first), *messages])


def _split_after(dialect: Dialect, body: bytes, candidates: Sequence[Known]) -> tuple[Request | None, Known | None]:
    opening = re.search(rb'"%s"\s*:\s*\[\s*' % dialect.key.encode(), body) if candidates else None
    if opening and (known := _longest_match(body, opening.end(), candidates)):
        start, covered = opening.end(), known.prefix.ends[-1]
        rest = _split(dialect, b"".join([body[:start], b"0", body[start + covered :]]))
        if rest and rest.start == start and rest.ends[0] == 1:
            ends = known.prefix.ends + array("Q", [end + covered - 1 for end in rest.ends[1:]])
            return Request(dialect, body, body, rest.fields, start, ends), known
    return _split(dialect, body), None


def _longest_match(body: bytes, start: int, candidates: Sequence[Known]) -> Known | None:
    hashed, length, best = xxhash.xxh3_128(), 0, None
    for candidate in sorted(candidates, key=lambda candidate: candidate.prefix.ends[-1]):
        hashed.update(memoryview(body)[start + length : start + candidate.prefix.ends[-1]])
        length = candidate.prefix.ends[-1]
        if hashed.intdigest() == candidate.prefix.digest:
            best = candidate
    return best


def _split(dialect: Dialect, original: bytes) -> Request | None:
    body = original.removeprefix(_BOM)
    scanned, spans = _field_spans(body)
    start, stop = spans.pop(dialect.key, (0, 0))
    fields = {name: body[first:last] for name, (first, last) in spans.items()}
    if any(fields.get(name, b"null") != b"null" for name in dialect.stateful_fields):
        return None
    if dialect.takes_text_as_history and start < stop and body.startswith(b'"', start):
        listed = b'[{"role":"user","content":%s}]' % body[start:stop]
        request = _split(dialect, body[:start] + listed + body[stop:])
        return request and Request(dialect, original, request.body, fields, request.start, request.ends)
    if start == stop or scanned[start] != ord("[") or not (items := _ITEMS.decode(memoryview(scanned)[start:stop])):
        return None
    first = _skip(_BEFORE_ITEM, scanned, start)
    position, ends = start, array("Q")
    for item in items:
        position = _skip(_BEFORE_ITEM, scanned, position) + len(item)
        ends.append(position - first)
    return Request(dialect, original, body, fields, first, ends)


def _field_spans(body: bytes) -> tuple[bytes, dict[str, tuple[int, int]]]:
    """Where each top-level value stands, with the bytes that were scanned to learn it."""
    try:
        try:
            fields = _FIELDS.decode(body)
        except msgspec.DecodeError:
            # msgspec refuses lone surrogates. Only offsets are wanted here, so mask them at the same length.
            body = _SURROGATE.sub(rb"\\u0", body)
            fields = _FIELDS.decode(body)
    except RecursionError:
        raise _too_deep("The request") from None
    except (msgspec.DecodeError, UnicodeError) as fault:
        raise BadRequest(f"The request body must be one JSON object. {fault}.") from None
    position, spans = 0, {}
    for name, value in fields.items():
        start = _skip(_BEFORE_VALUE, body, position)
        position = start + len(value)
        spans[name] = start, position
    if fields and not _CLOSING.fullmatch(body, position):
        raise _repeated_field()
    return body, spans


def _skip(separator: re.Pattern[bytes], body: bytes, position: int) -> int:
    if not (found := separator.match(body, position)):
        raise _repeated_field()
    return found.end()


def _parse(raw: bytes, where: str) -> object:
    try:
        value = loads(raw)
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as fault:
        raise BadRequest(f"{where} is not valid JSON in UTF-8: {fault}.") from None
    if raw.count(b"{") + raw.count(b"[") > MAX_DEPTH and _depth(value) > MAX_DEPTH:
        raise _too_deep(where)
    return value


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while nested := [node for node in level if isinstance(node, dict | list)]:
        level = [child for node in nested for child in (node.values() if isinstance(node, dict) else node)]
        depth += 1
    return depth


def _too_deep(where: str) -> BadRequest:
    return BadRequest(f"{where} is nested more than {MAX_DEPTH} levels deep. Flatten it.")


def _repeated_field() -> BadRequest:
    return BadRequest("The request body gives a top-level field twice. Send each field once.")
