"""What the user forbids outlasts the rest of their words."""

import pytest

from longthread.core.folding.conversation import Quote, select
from longthread.core.folding.restrictions import excerpt, restrictions_in

LIMIT = "Don't push to origin/v1.2 until I have reviewed it."
CHATTER = "The parser reads the header and then the body of each record. "


def after_many_folds(first):
    quotes = [Quote(1, first)]
    for ref in range(2, 120):
        quotes.append(Quote(ref, f"Request {ref}. {CHATTER * 5}"))
        quotes = select(quotes, [len(quotes) - 1], 2_000, 500)
        assert sum(quote.tokens() for quote in quotes[:-1] if not quote.is_line) <= 2_000
    return quotes


@pytest.mark.parametrize("message", [CHATTER * 6 + LIMIT, f"{CHATTER * 90}{LIMIT} {CHATTER * 90}"], ids=len)
def test_a_restriction_stays_when_its_message_and_later_ones_have_gone(message):
    oldest, following, *_ = after_many_folds(message)
    assert (oldest.ref, oldest.is_line, oldest.text.count(LIMIT)) == (1, False, 1)
    assert "[…]" in oldest.text
    assert following.ref > 50


def test_other_words_go():
    assert after_many_folds(CHATTER * 6 + "I don't know why it fails.")[0].ref > 50


def test_only_the_users_restrictions_stay():
    text = CHATTER * 6 + LIMIT
    quotes = [Quote(1, text, "report"), Quote(2, text, "unsure"), *(Quote(ref, CHATTER * 5) for ref in range(3, 90))]
    assert select(quotes, [], 2_000, 500)[0].ref > 2


@pytest.mark.parametrize(
    "sentence",
    ["Never delete a migration.", "No force-pushing.", "Ask me before you deploy!", "You may push now."],
)
def test_wordings(sentence):
    assert [each[0] for each in restrictions_in(f"{CHATTER}{sentence} {CHATTER}")] == [sentence]


def test_an_excerpt_marks_its_cuts_and_is_its_own_excerpt():
    once = excerpt(f"Fix the build. {CHATTER * 9}{LIMIT} {CHATTER}", 20, 0)
    assert once == f"Fix the build.\n[…]\n{LIMIT}\n[…]" == excerpt(once, 20, 0)
