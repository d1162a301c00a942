"""The search page."""

import threading

from longthread.dashboard import errands
from longthread.dashboard.actions import Count, reads
from longthread.dashboard.site import Site
from longthread.errors import UserError
from longthread.search.filters import parse_time
from longthread.search.items import Kind

_HITS, _PATIENCE = 30, 120
_searching = threading.Lock()  # each search holds the embedding model in memory


@reads
def find(site: Site, project: Count, q: str, kind: Kind | None = None, since: str = "", file: str = "") -> object:
    if not q.strip():
        raise UserError("Give some words to search for.")
    errand = errands.Search(site.checkout(project), q, [kind] if kind else [], parse_time(since), file, _HITS)
    with _searching:
        return errands.send(site.home, errand, _PATIENCE)
