"""The files that the agent was working on when a memory was written."""

from longthread.core.dialects.stored import entry_of
from longthread.core.folding.steps import steps_of
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.store import journal
from longthread.store.database import Database
from longthread.store.memories import Source

_LONGEST_TURN = 60  # messages


def files_of_turn(database: Database, tree: WorkingTree, source: Source) -> set[str]:
    """The tracked files that were read or changed between the user's last message and the source."""
    shape = journal.load_tree(database, source.session)
    if not 0 < source.ref <= shape.newest:
        return set()
    paths: set[str] = set()
    stored = journal.read(database, source.session, shape.branch(source.ref, 0)[-_LONGEST_TURN:])
    for step in steps_of(map(entry_of, stored)):
        if step.message.role == "user" and step.message.text and not step.message.results:
            paths.clear()
        paths.update(action.path for actions in step.actions.values() for action in actions if hasattr(action, "path"))
    return set(filter(None, map(tree.locate, paths)))
