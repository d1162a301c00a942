"""Nothing is missed for being deep in a text, old, or behind many other matches."""

from longthread.knowledge.search import sessions


def test_the_middle_of_a_very_long_text_is_found_and_indexed_once(chat, find, catch_up, monkeypatch):
    monkeypatch.setattr(sessions, "_PASSAGES_A_STEP", 50)
    lines = [f"row {number} of a long export" for number in range(9_000)]
    lines[4_500] = "here hides a platypus"
    chat("long", "Hello.", "Hi.", "\n".join(lines), "Seen.")
    steps = 0
    while catch_up(seconds=0):
        steps += 1
    assert 5 < steps < 20
    assert [hit["ref"] for hit in find("platypus")] == ["m00003"]


def test_an_old_match_of_common_terms_is_found(chat, find):
    old = chat("old", "The retry_limit is low.", "Noted.")
    for name in "ab":
        chat(name, "\n".join(f"retry_limit {name}{number} {'-' * 500}" for number in range(700)), "Seen.")
    assert [hit["session"] for hit in find("ry_limi", "--session", old)] == [old]
    assert len({hit["session"] for hit in find("retry_limit")}) == 3
