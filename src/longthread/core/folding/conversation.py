"""Choosing what stays of the conversation.

While it fits its budget, all of it stays. Past that, room goes to what the current request builds on, then to the
user's words, then to answers and reports, each newest first. An answer that gets no room keeps one line, and a
message of the user's keeps the sentences that forbid something.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from longthread.core.agents.traffic import Voice
from longthread.core.folding.restrictions import excerpt, restrictions_in
from longthread.core.text import count_tokens, one_line, shorten

_FRAME = 18  # tokens
_SHORTENED = 200  # tokens
_LINE = 160  # characters
_EXCHANGES = 3  # a request often picks up an answer from before a question on the side
_CLAIM: dict[Voice, int] = {"user": 0, "decision": 0, "question": 0, "remark": 2, "unsure": 2}  # lowest first
_DOUBTFUL: tuple[Voice, ...] = ("unsure", "command")
_FROM_THE_USER: tuple[Voice, ...] = ("user", "decision", "question", "event", *_DOUBTFUL)


class Quote(Struct, frozen=True, array_like=True):
    ref: int
    text: str
    voice: Voice = "user"
    is_line: bool = False  # only its opening is left

    def tokens(self) -> int:
        return _FRAME + count_tokens(self.text)

    def within(self, tokens: int) -> "Quote":
        return replace(self, text=shorten(self.text, tokens, self.ref))


def current_request(quotes: Sequence[Quote]) -> list[int]:
    """The positions of the user's last message, and of a command's prompt or doubtful text that came after it."""
    last = next((at for at in reversed(range(len(quotes))) if quotes[at].voice == "user"), -1)
    later = [at for at in range(last + 1, len(quotes)) if quotes[at].voice in _DOUBTFUL]
    same = [at for at in range(last + 1) if quotes[at].voice == "user" and quotes[at].ref == quotes[last].ref]
    return [*same, *later[-1:]]


def select(quotes: Sequence[Quote], request: Sequence[int], tokens: int, thread_tokens: int) -> list[Quote]:
    """`request` stays as it is. What it builds on may take `thread_tokens`, even if that is more than `tokens`."""
    kept = {at: quotes[at] for at in request}
    whole = [at for at in reversed(range(len(quotes))) if at not in kept and not quotes[at].is_line]
    if sum(quotes[at].tokens() for at in whole) <= tokens:
        kept |= {at: quotes[at] for at in whole}
    else:
        # Any change to an old quote costs a cache write of all that follows it, so make room for several folds.
        left = tokens * 7 // 8
        left = max(left - _keep_thread(quotes, whole, thread_tokens, kept), left * 2 // 3)
        words = [at for at in whole if at not in kept and quotes[at].voice in _FROM_THE_USER]
        # An agent that we do not know may add text at every step, which must not crowd out the user.
        certain = [at for at in words if quotes[at].voice not in _DOUBTFUL]
        left -= _keep_words_and_restrictions(quotes, certain, left, kept)
        left -= _keep_words(quotes, [at for at in words if quotes[at].voice in _DOUBTFUL], left // 2, kept)
        for at in whole:
            if at not in kept and quotes[at].voice not in _FROM_THE_USER and quotes[at].tokens() <= left:
                kept[at] = quotes[at]
                left -= quotes[at].tokens()
    _keep_lines(quotes, tokens // 3, kept)
    return [kept[at] for at in sorted(kept)]


def newest(quotes: Sequence[Quote], tokens: int) -> list[Quote]:
    """The last that fit. One that is too long is shortened."""
    kept: dict[int, Quote] = {}
    _keep_words(quotes, range(len(quotes) - 1, -1, -1), tokens, kept)
    return [kept[at] for at in sorted(kept)]


def _keep_thread(quotes: Sequence[Quote], newest_first: Sequence[int], tokens: int, kept: dict[int, Quote]) -> int:
    """Keeps the last exchanges, starting with the answers that the user replied to. Gives the tokens used."""
    replied_to, is_awaited = [], True  # the reply to the last answer may be in the tail
    for at in reversed(range(len(quotes))):
        if quotes[at].voice == "answer" and is_awaited:
            replied_to.append(at)
            if len(replied_to) > _EXCHANGES:
                break
        is_awaited = quotes[at].voice == "user" or (is_awaited and quotes[at].voice != "answer")
    start = replied_to[-1] if len(replied_to) > _EXCHANGES else 0
    first = [at for at in replied_to[:2] if not quotes[at].is_line]
    rest = [at for at in newest_first if at >= start and at not in first]
    left = tokens
    for at in [*first, *sorted(rest, key=lambda at: _CLAIM.get(quotes[at].voice, 1))]:
        quote = quotes[at]
        if quote.tokens() > left and left >= 2 * _SHORTENED and quote.voice not in _FROM_THE_USER:
            quote = quote.within(left // 2)
        if quote.tokens() <= left:
            kept[at] = quote
            left -= quote.tokens()
    return tokens - left


def _keep_words(quotes: Sequence[Quote], newest_first: Sequence[int], tokens: int, kept: dict[int, Quote]) -> int:
    """A long message is shortened before it would push out the many short ones behind it. Gives the tokens used."""
    least = _SHORTENED + _FRAME
    left, older = tokens, sum(min(quotes[at].tokens(), least) for at in newest_first)
    for at in newest_first:
        quote = quotes[at]
        older -= min(quote.tokens(), least)
        if quote.tokens() > (free := left - min(older, tokens // 4)):
            quote = quote.within(max(free // 2, _SHORTENED))
        if quote.tokens() > left:
            break
        kept[at] = quote
        left -= quote.tokens()
    return tokens - left


def _keep_words_and_restrictions(
    quotes: Sequence[Quote], newest_first: Sequence[int], tokens: int, kept: dict[int, Quote]
) -> int:
    """Up to a third of the room goes to restrictions that would be cut. Gives the tokens used."""
    restrictions = {
        at: [each[0] for each in restrictions_in(quotes[at].text)]
        for at in newest_first
        if quotes[at].voice in ("user", "decision")
    }
    for reserve in (0, tokens // 3):
        words: dict[int, Quote] = {}
        used = _keep_words(quotes, newest_first, tokens - reserve, words)
        cut = [
            at
            for at, said in restrictions.items()
            if any(at not in words or each not in words[at].text for each in said)
        ]
        if not cut:
            break
    for at in cut:
        ends = (400, 200) if at in words else (_LINE, 0)  # characters
        quote = replace(quotes[at], text=excerpt(quotes[at].text, *ends))
        more = quote.tokens() - (words[at].tokens() if at in words else 0)
        if used + more <= tokens:
            words[at] = quote
            used += more
    kept |= words
    return used


def _keep_lines(quotes: Sequence[Quote], tokens: int, kept: dict[int, Quote]) -> None:
    for at in reversed(range(len(quotes))):
        quote = quotes[at]
        if at not in kept and quote.voice in ("user", "decision", "answer", "report"):
            line = quote if quote.is_line else replace(quote, text=one_line(quote.text, _LINE), is_line=True)
            if (tokens := tokens - line.tokens()) < 0:
                return
            kept[at] = line
