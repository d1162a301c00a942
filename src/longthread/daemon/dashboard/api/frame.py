"""The sidebar."""

from longthread.daemon.dashboard.actions import reads
from longthread.daemon.dashboard.site import Site
from longthread.store.listings import list_projects


@reads
def projects(site: Site) -> object:
    return [project._asdict() for project in list_projects(site.database)]
