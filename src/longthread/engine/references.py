"""Some clients send the model's items back as mere ids. A fold needs their text, which we recorded with the reply."""

from collections.abc import Container, Iterator

from longthread.core.dialects.stored import message_of
from longthread.core.journal.tree import Tree
from longthread.core.messages import Entry, Unknown
from longthread.jsontext import as_object, loads
from longthread.store import journal
from longthread.store.database import Database


def resolved(entry: Entry, database: Database, session_id: str, tree: Tree) -> Entry:
    """The item that a reference stands for, under the reference's own ref. Any other entry is given back."""
    match entry.message.parts:
        case (Unknown(refers_to=item_id),) if item_id:
            for stored in journal.read(database, session_id, sorted(_replies_beside(tree, entry.ref))):
                message = message_of(stored)
                if as_object(loads(stored.json)).get("id") == item_id and message != entry.message:
                    return Entry(entry.ref, message)
    return entry


def is_referred_to(tree: Tree, ref: int, steps: Container[int]) -> bool:
    """True if `ref` is part of a recorded reply in whose place a branch with these steps has references."""
    while tree.is_reply(ref):
        ref = tree.parent(ref)
        if any(child in steps and tree.is_reply(child) and not tree.gist(child) for child in tree.children(ref)):
            return True
    return False


def _replies_beside(tree: Tree, ref: int) -> Iterator[int]:
    """The items of every reply to the message that this reply answers."""
    while tree.is_reply(ref):
        ref = tree.parent(ref)
    waiting = [ref]
    while waiting:
        children = list(filter(tree.is_reply, tree.children(waiting.pop())))
        yield from children
        waiting += children
