"""The notes on a project's architecture and folders, which the dreamer keeps."""

from longthread.store.database import Database
from longthread.store.memories import OVERVIEW, Memory, list_memories
from longthread.store.projects import Checkout

ARCHITECTURE = "Architecture: "


def overview_of(database: Database, checkout: Checkout) -> list[Memory]:
    """The whole first, and then the folders by name."""
    notes = list_memories(database, checkout.project_id, category=OVERVIEW)
    return sorted(notes, key=lambda note: (not note.text.startswith(ARCHITECTURE), note.text))
