"""The request splitter against json.loads, on bodies that no JSON library would write."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from slow.fuzz.mutation import fuzzed, spoiled_bytes

from longthread.core.dialects import DIALECTS
from longthread.core.dialects.request import BadRequest, split

_LETTERS = ["a", "é", "🧵", "]", "}", ",", ":", '\\"', "\\\\", "\\/", "\\n", "\\u0061", "\\ud83d", "\\udc00"]
_LETTERS += ["\\uD83E\\uDDF5", "\\\\ud83d", '\\"messages\\":[']
_ATOMS = ["0", "-0", "1.50", "1E+2", "1" + "0" * 30, "true", "null"]


class Scribe:
    """Writes JSON by hand: any white space, any escapes, and keys that repeat."""

    def __init__(self, dice, key):
        self.dice, self.key = dice, key

    def spaced(self, text):
        before, after = self.dice.choices(["", "", "", " ", "\r\n", "\t \n"], k=2)
        return before + text + after

    def string(self):
        return '"' + "".join(self.dice.choices(_LETTERS, k=self.dice.randint(0, 3))) + '"'

    def name(self):
        escaped = f"\\u{ord(self.key[0]):04x}{self.key[1:]}"
        return '"' + self.dice.choice(["tools", "x", "y", 'é\\"', "\\\\", "", self.key, escaped]) + '"'

    def field(self, depth):
        return f"{self.spaced(self.name())}:{self.spaced(self.value(depth))}"

    def fields(self, depth):
        return [self.field(depth) for _ in range(self.dice.choice((0, 0, 1, 1, 2)))]

    def object(self, depth=2):
        return "{" + ",".join(self.fields(depth)) + self.spaced("") + "}"

    def items(self, depth=2):
        return [self.spaced(self.object(depth)) for _ in range(self.dice.randint(1, 3))]

    def value(self, depth):
        match self.dice.randrange(4 if depth else 2):
            case 0:
                return self.string()
            case 1:
                return self.dice.choice(_ATOMS)
            case 2:
                return self.object(depth - 1)
        return "[" + ",".join(self.items(depth - 1)) + "]"

    def body(self, items):
        history = self.spaced(f'"{self.key}"') + ":" + self.spaced("[" + ",".join(items) + "]")
        return self.spaced("{" + ",".join([*self.fields(2), history, *self.fields(2)]) + "}").encode()


def read(dialect, body, bookmarks=()):
    """All that the splitter has to say about a body."""
    try:
        request, _ = split(dialect, body, bookmarks)
        if not request:
            return None
        items = [request.item(index) for index in range(len(request))]
        document = _plain({name: request.field(name) for name in request.fields} | {dialect.key: items})
    except BadRequest:
        return BadRequest
    assert _plain(json.loads(request.with_messages([request.raw(0, len(request))]))) == document
    assert _plain(json.loads(request.with_messages(map(request.raw, range(len(request)))))) == document
    return document


def _plain(document):
    """Top-level names are only ever compared with the API's own, so the splitter need not keep a surrogate in one."""
    return {name: value for name, value in document.items() if name.isascii() and "\\u" not in name}


def check(dialect, body, bookmarks):
    found = read(dialect, body)
    assert read(dialect, body, bookmarks) == found
    try:
        names = json.loads(body.decode("utf-8-sig"), object_pairs_hook=lambda pairs: [name for name, _ in pairs])
        expected = json.loads(body.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        assert found in (None, BadRequest)
        return
    history = expected.get(dialect.key) if isinstance(expected, dict) else None
    if isinstance(history, str) and isinstance(found, dict):
        assert found == _plain(expected) | {dialect.key: [{"role": "user", "content": history}]}
    elif isinstance(found, dict):
        assert found == _plain(expected)
    elif history and isinstance(history, list) and all(isinstance(item, dict) for item in history):
        # The only JSON that may be turned down: with a top-level field twice, or Python's own additions to it.
        assert len(set(names)) < len(names) or b"NaN" in body or b"1e999" in body


def bookmarks_in(dialect, body):
    request = read(dialect, body) not in (None, BadRequest) and split(dialect, body)[0]
    return [SimpleNamespace(prefix=request.prefix(at + 1)) for at in range(len(request))] if request else []


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@fuzzed
@given(st.randoms(use_true_random=True), st.data())
def test_it_reads_what_json_loads_reads_or_refuses(dialect, dice, data):
    scribe = Scribe(dice, dialect.key)
    earlier = scribe.items()
    bookmarks = bookmarks_in(dialect, scribe.body(earlier))
    for _ in range(5):
        body = scribe.body(earlier[: dice.randint(0, 4)] + scribe.items())
        check(dialect, body, bookmarks)
        check(dialect, data.draw(spoiled_bytes(body)), bookmarks)
