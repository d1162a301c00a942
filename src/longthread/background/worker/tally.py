"""Counting which files a session has read."""

from collections import Counter
from pathlib import Path, PurePosixPath

from longthread.core.actions import Read
from longthread.core.dialects.stored import entry_of
from longthread.core.folding.paths import locate
from longthread.core.folding.steps import steps_of
from longthread.git import find_root
from longthread.store import file_reads, journal
from longthread.store.database import Database
from longthread.store.sessions import Session

_OVERLAP = 50  # messages read again, to find the calls of the first new results


def tally_reads(database: Database, session: Session) -> None:
    if not session.directory:
        return
    root = str(find_root(Path(session.directory)) or session.directory)
    counted = file_reads.counted_through(database, session.id)
    for refs in journal.batches(range(counted + 1, journal.newest_ref(database, session.id) + 1)):
        stored = journal.read(database, session.id, range(max(refs[0] - _OVERLAP, 1), refs[-1] + 1))
        paths = (
            PurePosixPath(locate(action.path, session.directory))
            for step in steps_of(map(entry_of, stored))
            for actions in step.actions.values()
            for action in actions
            if isinstance(action, Read) and step.ref >= refs[0]
        )
        reads = Counter(str(path.relative_to(root)) for path in paths if path.is_relative_to(root))
        file_reads.add_reads(database, session.id, reads, after=refs[0] - 1, through=refs[-1])
