"""Explaining a cache miss. Only the last view is kept, so this has to happen before the next one replaces it."""

from itertools import groupby
from os.path import commonprefix

from longthread.core.dialects import DIALECTS
from longthread.core.folding.policy import Cause
from longthread.core.journal.tree import ROOT, Tree
from longthread.engine.folding import cache_lost
from longthread.engine.limits import Limits
from longthread.engine.session import LiveSession
from longthread.knowledge.history.view import readable
from longthread.redaction import may_span_lines, redact
from longthread.store.misses import Difference, MissCause, save_miss
from longthread.store.requests import RequestRecord
from longthread.store.views import StoredView, last_view

_LEAST_CACHED = 1_024  # tokens; providers cache no shorter prefix
_SLACK = 512  # tokens; they also cache in steps, and not up to the very end
_SHARED, _EXCERPT = 80, 240  # characters
_LINES_AROUND = 30


def note_miss(live: LiveSession, last: RequestRecord | None, limits: Limits, view: StoredView) -> None:
    """If the session's latest request missed, store why. `last` is the one before it on its branch."""
    record, previous = live.requests[-1], live.requests[-2] if len(live.requests) > 1 else None
    # An edit makes a new branch, on which `last` hits. What is lost is the cache of the branch that was left.
    left = (
        previous is not None and previous is not last and live.tree.leads_to(last.head if last else ROOT, previous.head)
    )
    edited = left and _sends_replies_again(live.tree, last, record.head)
    before = previous if edited else last
    if not (before and record.measured and _missed(before, record)):
        return
    cause = _known_cause(before, record, limits)
    if not cause and not any(each.read for each in live.requests):
        return  # this provider shows no sign of having a cache
    # After a rewind, the stored view is that of another branch.
    stored = last_view(live.database, live.id) if before is previous else None
    difference = first_difference(stored, view) if stored else None
    if edited and cause == "fold":  # the edit has left the fold behind
        cause = None
    save_miss(live.database, live.id, cause or ("history" if difference or left else "provider"), difference)


def _sends_replies_again(tree: Tree, last: RequestRecord | None, head: int) -> bool:
    """Whether the branch has more replies than `last` accounts for. After a plain rewind it has not."""
    steps = tree.branch(head, after=last.head if last else ROOT)
    return sum(is_reply for is_reply, _ in groupby(steps, tree.is_reply)) > (1 if last else 0)


def first_difference(before: StoredView, after: StoredView) -> Difference | None:
    """Where two views first differ, or None if one extends the other. What the model does not read is ignored."""
    old, new = (
        readable(view._replace(json=DIALECTS[view.dialect].without_noise(view.json))) for view in (before, after)
    )
    for was, now in zip(old, new, strict=False):
        if was != now:
            names = [text.partition("\n")[0].removeprefix("--- ") for text in (was, now)]
            if names[0] == names[1]:
                was, now = was.partition("\n")[2], now.partition("\n")[2]
            was, now = map(redact, _near_the_difference(was, now))  # first, since half a secret is not recognised
            at = len(commonprefix([was, now]))  # noqa: RUF071 (text, not paths)
            place = "tools" if "tools" in names else names[1]
            return Difference(place, was[max(at - _SHARED, 0) : at], was[at : at + _EXCERPT], now[at : at + _EXCERPT])
    return None


def _near_the_difference(was: str, now: str) -> tuple[str, str]:
    """Keep only the text near the difference. Redacting a whole fold would hold up other requests."""
    if may_span_lines(was) or may_span_lines(now):
        return was, now
    old, new = was.split("\n"), now.split("\n")
    at = next((at for at, line in enumerate(old) if new[at : at + 1] != [line]), len(old))
    near = slice(max(at - _LINES_AROUND, 0), at + _LINES_AROUND)
    return "\n".join(old[near]), "\n".join(new[near])


def _missed(last: RequestRecord, record: RequestRecord) -> bool:
    expected = min(last.input, record.input)
    return expected >= _LEAST_CACHED and record.read < expected - _SLACK


def _known_cause(last: RequestRecord, record: RequestRecord, limits: Limits) -> MissCause | None:
    """The cause of a miss, if we know it. A fold is not the cause if the cache was already lost."""
    lost = cache_lost(last, record.setup, limits, record.created_at)
    if lost is Cause.CACHE_EXPIRED:
        return "expiry"
    if lost:
        return "setup" if last.model == record.model else "model"
    return "fold" if last.fold != record.fold else None
