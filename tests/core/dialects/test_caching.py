"""What each dialect reads from usage, and where it puts cache marks."""

import pytest

from longthread.core.dialects import DIALECTS


def test_the_usage_of_several_passes_is_not_the_size_of_the_view():
    passes = [
        {"type": "compaction", "input_tokens": 900, "output_tokens": 50},
        {"type": "message", "input_tokens": 10, "cache_read_input_tokens": 5_000, "output_tokens": 20},
        {"type": "message", "input_tokens": 700, "cache_read_input_tokens": 5_000, "output_tokens": 30},
    ]
    total = {"input_tokens": 710, "cache_read_input_tokens": 10_000, "output_tokens": 50, "iterations": passes}
    usage = DIALECTS["anthropic"].read_answer({"usage": total}).usage
    assert (usage.input, usage.read, [each.input for each in usage.other_passes]) == (5_010, 5_000, [900, 5_700])


@pytest.mark.parametrize(("dialect", "name"), [("chat", "prompt_tokens"), ("responses", "input_tokens")])
@pytest.mark.parametrize("written", [None, 0, 300])
def test_openai_may_say_what_it_wrote_to_the_cache(dialect, name, written):
    usage = {name: 1_000, f"{name}_details": {"cached_tokens": 500, "cache_write_tokens": written}}
    assert DIALECTS[dialect].read_answer({"usage": usage}).usage.written == written


@pytest.mark.parametrize("dialect", ["chat", "responses"])
@pytest.mark.parametrize(
    ("options", "tail", "is_marked"),
    [
        (b"null", b"{}", False),
        (b'{"ttl":"30m"}', b"{}", True),
        (b'{"mode":"explicit"}', b"{}", False),
        (b'{"mode":"explicit"}', b'{"prompt_cache_breakpoint":{}}', True),
    ],
)
def test_a_fold_gets_breakpoints_only_where_the_request_shows_that_they_are_taken(dialect, options, tail, is_marked):
    head = DIALECTS[dialect].message("user", ["a", "b", "c"])
    marked = DIALECTS[dialect].with_marks(head, 2, {"prompt_cache_options": options}, b"", [tail])
    assert ["prompt_cache_breakpoint" in block for block in marked["content"]] == [is_marked, is_marked, False]


@pytest.mark.parametrize(
    ("dialect", "kind", "mark"),
    [("anthropic", "text", "cache_control"), ("responses", "input_text", "prompt_cache_breakpoint")],
)
def test_added_text_is_cached_with_its_message(dialect, kind, mark):
    item = {"role": "user", "content": [{"type": kind, "text": "Go.", mark: {"ttl": "1h"}}]}
    assert DIALECTS[dialect].with_annotation(item, "Memories.")["content"] == [
        {"type": kind, "text": "Go."},
        {"type": kind, "text": "Memories.", mark: {"ttl": "1h"}},
    ]
