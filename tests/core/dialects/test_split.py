"""The request splitter agrees with json.loads, however the body is laid out."""

import json
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from longthread.core.dialects import DIALECTS
from longthread.core.dialects.request import BadRequest, split

CHAT = DIALECTS["chat"]
AWKWARD = ['"', "\\", "\\ud83d", "\ud83d ", "\udc00", '"messages": [', "]}", ",", "é", "🧵", "\n", "a"]
texts = st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts | st.just("messages"), inner, max_size=3),
    max_leaves=5,
)
histories = st.lists(st.dictionaries(texts, values, max_size=2), min_size=1, max_size=4)
envelopes = st.dictionaries(st.sampled_from(["model", "tools", 'a"b', "é", "x\\"]), values, max_size=2)
spaces = st.sampled_from(["", " ", "\r\n", "\t \n"])


@st.composite
def writers(draw):
    """A function that writes any history into one envelope, in one style."""
    before, after, gap, ascii_only = draw(envelopes), draw(envelopes), draw(spaces), draw(st.booleans())
    style = {"separators": (f"{gap},{draw(spaces)}", f"{draw(spaces)}:{gap}"), "indent": draw(st.none() | spaces)}

    def write(messages):
        text = json.dumps(before | {"messages": messages} | after, ensure_ascii=ascii_only, **style)
        return f"{gap}{text}{gap}".encode(errors="backslashreplace")

    return write


def assert_agrees(request, body):
    document = json.loads(body)
    items = document.pop("messages")
    assert [request.item(index) for index in range(len(request))] == items
    assert {name: request.field(name) for name in request.fields} == document
    spliced = request.with_messages([b"{}", request.raw(1, len(request))])
    assert json.loads(spliced) == document | {"messages": [{}, *items[1:]]}


@given(writers(), histories, st.sampled_from([b"", b"\xef\xbb\xbf"]))
def test_a_new_request(write, history, mark):
    body = mark + write(history)
    assert_agrees(split(CHAT, body)[0], body)


@given(writers(), histories, histories, st.booleans())
def test_a_known_prefix_changes_nothing_but_the_work(write, earlier, later, continued):
    first, _ = split(CHAT, write(earlier))
    candidates = [SimpleNamespace(prefix=first.prefix(length + 1)) for length in range(len(first))]
    history = earlier + later if continued else later

    request, known = split(CHAT, write(history), candidates)

    assert_agrees(request, write(history))
    shared = len(known.prefix.ends) if known else 0
    assert history[:shared] == earlier[:shared]
    if continued and write(history).count(b'"messages"') == 1:
        assert shared == len(earlier)


@given(writers(), histories, st.data())
def test_a_damaged_body_is_refused_or_still_read_rightly(write, history, data):
    whole = write(history)
    known = SimpleNamespace(prefix=split(CHAT, whole)[0].prefix(1))
    at = data.draw(st.integers(0, len(whole) - 1))
    body = whole[:at] + data.draw(st.sampled_from([b"", b",", b'"', b"]", b"}", b"0", b"\\"])) + whole[at + 1 :]
    try:
        request, _ = split(CHAT, body, [known])
        items = request and [request.item(index) for index in range(len(request))]
    except BadRequest:
        return
    assert items == (json.loads(body.decode(errors="replace")).get("messages") or None)
