"""Notes for later."""

from longthread.store.database import Database
from longthread.store.notes import Note, list_open_notes
from longthread.store.projects import Checkout


def open_notes(database: Database, checkout: Checkout) -> list[Note]:
    """Oldest first. `Note.due` says which of them to bring up now."""
    return list_open_notes(database, checkout.project_id)
