"""Notes for later."""

from longthread.errors import UserError
from longthread.knowledge.memory.draft import project_of
from longthread.knowledge.memory.wording import clean
from longthread.store.database import Database
from longthread.store.notes import Note, list_open_notes, mark_closed, save_note
from longthread.store.projects import Checkout


def open_notes(database: Database, checkout: Checkout) -> list[Note]:
    """Oldest first. `Note.due` says which of them to bring up now."""
    return list_open_notes(database, checkout.project_id)


def add_note(
    database: Database, checkout: Checkout, text: str, condition: str = "", session_id: str | None = None
) -> Note:
    condition = clean(condition) if condition.strip() else ""
    return save_note(database, project_of(checkout), session_id, clean(text), condition)


def close_note(database: Database, checkout: Checkout, note_id: int) -> None:
    if all(note.id != note_id for note in open_notes(database, checkout)):
        raise UserError(f"This project has no open note {note_id}. List the notes to see their ids.")
    mark_closed(database, note_id)
