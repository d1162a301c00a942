"""Each tool, through `longthread tool`."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.daemon import cli

from longthread.core.text import encode
from longthread.engine.tools.expand import PAGE_BYTES, PAGE_LINES, pages
from longthread.evaluation.simulator import Call, Reply, Result, User, conversation
from longthread.knowledge.history.query import Query
from longthread.store.projects import register_checkout

MORE = [User("More."), Reply("Done.")]


def ran(output, call_id="c", name="bash", arguments=None):
    return [Reply(calls=(Call(name, arguments or {"command": "make"}, call_id),)), Result(call_id, output)]


def fold(rig, client):
    cli("fold")
    rig.play(client, MORE)


def test_pages_join_to_the_exact_text_after_a_fold(rig, tool, dialect):
    output = "".join(f"行 {number}\t \r\n" for number in range(4_000))
    client = rig.play(rig.client(dialect, "main"), [User("Go."), *ran(output), Reply("Ran."), *conversation(1, 12)])
    fold(rig, client)
    assert "3999" not in rig.last.text
    ref, text, page = rig.ref_of("3999\\t"), "", 1
    while more := re.fullmatch(
        r"(.*)\n\[longthread: \w+ goes on in page (\d+)\]", last := tool("ctx_expand", ref=ref, page=page), re.S
    ):
        text, page = text + more[1], int(more[2])
    assert text + last == output
    assert f"only {page} pages" in tool("ctx_expand", ref=ref, page=page + 1, status=1)
    assert "user\nGo." in tool("ctx_expand", ref="b1")


@given(st.lists(st.tuples(st.text(max_size=5), st.integers(0, 9_000)), max_size=4))
def test_every_page_is_small_and_none_is_lost(repeats):
    pieces = [text * count for text, count in repeats]
    found = list(pages(pieces))
    assert "".join(found) == "".join(pieces)
    assert all(len(encode(page)) <= PAGE_BYTES and page.count("\n") <= PAGE_LINES for page in found)


def test_another_branch_is_out_of_sight(rig, tool):
    trunk = rig.play(rig.client(hint="main"), [User("Start."), Reply("Yes.")])
    rig.play(trunk.fork(), [User("abandoned"), Reply("No.")])
    rig.play(trunk, MORE)
    assert re.findall(r"--- m0+(\d)", tool("ctx_expand", ref="m1-m6")) == ["1", "2", "5", "6"]
    assert "m00001 to m00006" in tool("ctx_expand", ref="m3", status=1)
    assert "No message" in tool("ctx_search", query="abandoned")


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("ctx_expand", {}, "missing required field `ref`"),
        ("ctx_expand", {"ref": "m1", "pg": 2}, "takes ref, page"),
        ("ctx_expand", {"ref": "m1", "page": 0}, ">= 1"),
        ("ctx_expand", {"ref": "soon"}, "is not a ref"),
        ("ctx_expand", {"ref": "m" + "9" * 18}, "m00001 to m00002"),
        ("ctx_expand", {"ref": "b" + "9" * 18}, "Nothing in it has been folded"),
        ("ctx_search", {"query": " "}, "empty"),
        ("ctx_reduce", {"range": "m1"}, "no tool output"),
        ("ctx_compress", {"range": "m1", "summary": " "}, "empty"),
        ("ctx_compress", {"range": "m1", "summary": "long " * 20}, "no shorter"),
        ("ctx_compress", {"range": "m1", "summary": "long " * 2_000}, "2,000 at most"),
        ("ctx_nothing", {}, "Use ctx_expand"),
    ],
)
def test_a_bad_call_says_what_is_wrong(rig, tool, name, arguments, error):
    rig.play(rig.client(hint="main"), MORE)
    assert error in tool(name, status=1, **arguments)


def test_search_finds_words_and_exact_text(rig, tool, dialect):
    output = "x\n" * 900 + "KeyError: 'user_id' in src/auth/session.py (a+b)*[\n数据库连接失败了"
    rig.play(rig.client(dialect, "main"), [User("Go."), *ran(output), Reply("Ran."), *conversation(1, 12)])
    ref = rig.ref_of("src/auth/session")
    for query in ("keyerror: 'user_id'", "auth/sess", "ser_i", "(a+b)*[", "连接失败"):
        assert tool("ctx_search", query=query).split("\n")[1].startswith(f"{ref} tool: …")
    for query in ("session.py had a KeyError?", "失败的数据库"):
        assert tool("ctx_search", query=query).split("\n")[1].startswith(f"{ref} tool: ")


@given(st.text(min_size=1).filter(str.strip))
def test_any_query_finds_itself(text):
    assert Query(text).is_in(f"before {text} after".lower())
    assert Query(text).snippet(f"before {text} after")


def test_search_skips_its_own_echoes_and_hides_secrets(rig, tool):
    script = "text(await tools.mcp__longthread__ctx_search({query: 'needle'}))"
    echoes = [*ran("needle a", "a", "ctx_search", {"query": "needle"}), *ran("needle b", "b", "exec", script)]
    rig.play(rig.client("responses", "main"), [User("needle DB_PASSWORD=hunter22"), *echoes, Reply("So.")])
    assert re.findall(r"(?m)^m\d+ .*", tool("ctx_search", query="needle")) == [
        "m00001 user: needle DB_PASSWORD=[redacted]"
    ]


def test_a_summary_waits_for_a_fold_and_spares_the_tail(rig, tool, dialect):
    client = rig.play(rig.client(dialect, "main"), conversation(1, 30))
    tip = rig.sessions()[0].tip
    assert "are recent" in tool("ctx_compress", range=f"m{tip}", summary="No.", status=1)
    said = tool("ctx_compress", range=f"m1-m{tip}", summary="We chose queues.")
    assert "were left out" in said
    assert "Waiting for a fold: your summary" in tool("ctx_status")
    rig.play(client, conversation(2, 20))
    assert "We chose queues." not in rig.last.text
    fold(rig, client)
    span = re.search(r"stand for (\S+)", said)[1]
    assert re.search(rf'messages="{span}">.*Your own summary:\nWe chose queues\.', rig.last.text, re.S)
    assert "Waiting" not in tool("ctx_status")
    assert not rig.provider.refusals


def test_a_folded_block_is_replaced_whole_or_not_at_all(rig, tool):
    client = rig.play(rig.client(hint="main"), conversation(1, 30))
    fold(rig, client)
    assert "already folded into b1" in tool("ctx_compress", range="m2-m5", summary="Part.", status=1)
    tool("ctx_compress", range="b1", summary="The whole of it.")
    fold(rig, client)
    assert "The whole of it." in rig.last.text


def test_reduced_output_leaves_at_the_next_fold(rig, tool):
    read = ran("a line nobody needs", name="read", arguments={"path": "notes.txt"})
    client = rig.play(rig.client(hint="main"), [User("Look."), *read, Reply("Seen."), *conversation(1, 20)])
    fold(rig, client)
    assert "a line nobody needs" in rig.last.text
    cli("pause")
    assert re.search("1 tool result in m00003 .* paused", tool("ctx_reduce", range="m3"))
    fold(rig, client)
    assert "a line nobody needs" not in rig.last.text
    assert tool("ctx_expand", ref="m3") == "a line nobody needs"


def test_private_text_opens_only_in_its_own_session(rig, tool):
    asked = "It is <private>for Platypus</private> and <private>urgent."
    rig.play(rig.client(hint="earlier"), [User(asked), Reply("Yes.")])
    neighbour = rig.sessions()[0].id
    rig.play(rig.client(hint="main"), [User(asked), Reply("Yes.")])
    assert asked in tool("ctx_expand", ref="m1-m2")
    for ref in "m1", "m1-m2":
        assert "It is [private] and [private]" in tool("ctx_expand", ref=ref, session=neighbour)


def test_another_session_opens_only_within_the_project(rig, tool, tmp_path):
    earlier = rig.play(rig.client(hint="earlier"), [User("Go."), Reply("Abandoned.")])
    rig.play(earlier.fork(1), [Reply("Kept.")])
    neighbour = rig.sessions()[0].id
    rig.play(rig.client(hint="main"), MORE)
    assert tool("ctx_expand", ref="m2", session=neighbour) == "Abandoned."

    (tmp_path / "elsewhere").mkdir()
    rig.checkout = register_checkout(rig.database, tmp_path / "elsewhere")
    rig.play(rig.client(hint="stranger"), MORE)
    assert "has no session" in tool("ctx_expand", ref="m1", session=rig.sessions()[0].id, status=1)


def test_the_first_block_opens_without_the_instructions_that_are_in_view(rig, tool):
    first = User("<system-reminder>\nUse tabs everywhere.\n</system-reminder>\nPort the parser.")
    client = rig.play(rig.client("anthropic", "main"), [first, Reply("Yes."), *conversation(1, 30)])
    fold(rig, client)
    assert "Use tabs everywhere." in rig.last.text
    opened = tool("ctx_expand", ref="b1")
    assert "Port the parser." in opened and "Use tabs" not in opened
    assert "Use tabs everywhere." in tool("ctx_expand", ref="m1")
