"""What a search finds for a task."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.history.originals import expand
from longthread.knowledge.search.filters import Filters
from longthread.knowledge.search.searcher import Hit, search
from longthread.redaction import shareable
from longthread.store.database import Database
from longthread.store.projects import Checkout

# Searched apart, so that a long history cannot crowd out the few memories.
_SHARES = {("memory", "note"): 8, ("message", "block", "commit"): 12}
_WHOLE_MESSAGE = 2_000  # characters; of a longer one, the model gets the part that matched


@dataclass(frozen=True)
class Scope:
    checkout: Checkout
    caller: str = ""  # the session that asks
    accept: Callable[[Hit], bool] = lambda _hit: True


def find_sources(home: Home, database: Database, scope: Scope, task: str) -> tuple[list[Hit], list[str]]:
    """The hits, best first, and what kept the search from being better."""
    hits, notices = [], []
    for kinds, limit in _SHARES.items():
        filters = Filters(kinds, caller=scope.caller)
        found = search(home, database, scope.checkout, task, filters, limit, scope.accept)
        hits += found.hits
        notices += found.notices
    return sorted(hits, key=lambda hit: -hit.score), list(dict.fromkeys(notices))


def name_of(hit: Hit, caller: str = "") -> str:
    if hit.session is None:
        return f"{hit.kind} {hit.ref[:12]}"
    return hit.ref if hit.session == caller else f"session {hit.session} {hit.ref}"


def as_source(database: Database, hit: Hit) -> str:
    """A hit as one line of the prompt, so that its text cannot pose as another source."""
    text = hit.text
    if hit.kind == "message" and hit.session:
        with suppress(UserError):  # it was forgotten a moment ago
            if len(whole := "".join(expand(database, hit.session, hit.ref))) <= _WHOLE_MESSAGE:
                text = " ".join(shareable(whole).split())
    facts = [hit.label, str(date.fromtimestamp(hit.time)), *filter(None, [hit.caveat])]
    return f"{name_of(hit)} ({', '.join(facts)}): {text}"
