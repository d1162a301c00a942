"""A session's use of the provider's cache."""

from longthread.core.refs import ref_name
from longthread.daemon.dashboard.actions import Count, reads
from longthread.daemon.dashboard.site import Site
from longthread.store.misses import count_misses
from longthread.store.sessions import get_session
from longthread.store.trends import page_of_requests

_PAGE = 20


@reads
def requests(site: Site, id: str, only_misses: bool = False, offset: Count = 0) -> object:
    session = get_session(site.database, id)
    rows = page_of_requests(site.database, session.id, offset, _PAGE, only_misses=only_misses)
    return {
        "rows": [row | {"head": ref_name(row["head"])} for row in rows],
        "misses": count_misses(site.database, session.id),
        "offset": offset,
        "size": _PAGE,
    }
