"""One run of `import`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from longthread.agents.importing.finding import Found, checkout_for
from longthread.agents.importing.session import Imported, import_session
from longthread.errors import UserError
from longthread.store.database import Database


@dataclass
class Report:
    outcomes: list[Imported] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # files that could not be read
    elsewhere: int = 0  # transcripts that were passed over, as they are of other projects


def import_all(
    database: Database, found: Found, project_id: int | None, on_progress: Callable[[int, int], None], *, dry_run: bool
) -> Report:
    """Those of one project, or of any."""
    checkouts = {folder: checkout_for(database, folder) for folder in {source.directory for source in found.sources}}
    sources = [source for source in found.sources if project_id in (None, checkouts[source.directory].project_id)]
    report = Report(errors=list(found.errors), elsewhere=len(found.sources) - len(sources))
    with database.exclusively("import"):  # two runs at once would give out the same refs
        for done, source in enumerate(sources):
            on_progress(done, len(sources))
            checkout, revive = checkouts[source.directory], source in found.named
            try:
                report.outcomes.append(import_session(database, source, checkout, revive=revive, dry_run=dry_run))
            except UserError as error:
                report.errors.append(str(error))
            except MemoryError:
                report.errors.append(
                    f"Ran out of memory on {source.address}. Free some, or import it on a larger machine."
                )
    return report
