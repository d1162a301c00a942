"""The search page."""

import threading

from longthread.daemon.dashboard import subprocess_jobs
from longthread.daemon.dashboard.actions import Count, reads
from longthread.daemon.dashboard.site import Site
from longthread.errors import UserError
from longthread.knowledge.search.filters import parse_time
from longthread.knowledge.search.items import Kind

_HITS, _PATIENCE = 30, 120
_searching = threading.Lock()  # each search holds the embedding model in memory


@reads
def find(site: Site, project: Count, q: str, kind: Kind | None = None, since: str = "", file: str = "") -> object:
    if not q.strip():
        raise UserError("Give some words to search for.")
    job = subprocess_jobs.Search(site.checkout(project), q, [kind] if kind else [], parse_time(since), file, _HITS)
    with _searching:
        return subprocess_jobs.send(site.home, job, _PATIENCE)
