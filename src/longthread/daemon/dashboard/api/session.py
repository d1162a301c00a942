"""One session: its figures, its view, its blocks and messages, and the controls that the commands have."""

from functools import lru_cache

from longthread.background.historian import editing
from longthread.core.messages import plain_text
from longthread.core.refs import Span, parse_ref, ref_name
from longthread.core.text import one_line
from longthread.daemon.dashboard.actions import Count, reads, writes
from longthread.daemon.dashboard.site import Site
from longthread.engine.tools import controls
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.composition import composition
from longthread.knowledge.history.originals import expand
from longthread.knowledge.history.status import session_status
from longthread.store.database import Database
from longthread.store.folds import list_folds
from longthread.store.listings import page_of_sessions
from longthread.store.sessions import Session, get_session
from longthread.store.trends import request_trend
from longthread.store.views import last_view

_CHOICES = 30
_POINTS = 300
_PAGE = 25
_PREVIEW, _LONGEST_TEXT = 200, 200_000  # characters


@reads
def choices(site: Site, project: Count) -> object:
    return [{"id": each.id, "title": each.title} for each in page_of_sessions(site.database, project, 0, _CHOICES)]


@reads
def status(site: Site, id: str) -> object:
    """This is all that an idle page asks for, so it must not load the session's tree."""
    session = get_session(site.database, id)
    figures = session_status(site.database, session)
    return vars(figures) | {
        "folds": len(figures.folds),
        "last_fold": figures.folds[-1] if figures.folds else None,
        "project": session.project_id,
        "agent": session.agent,
        "used": session.updated_at,
        "revision": session.revision,
    }


@reads
def trend(site: Site, id: str) -> object:
    return request_trend(site.database, get_session(site.database, id).id, _POINTS)


@reads
def view(site: Site, id: str) -> object:
    stored = last_view(site.database, get_session(site.database, id).id)
    return composition(stored) if stored else {}


@reads
def outline(site: Site, id: str) -> object:
    branch = _branch(site, id)
    return {"blocks": editing.list_blocks(branch), "pins": controls.list_pins(branch)}


@reads
def children(site: Site, id: str, block: str) -> object:
    return editing.show_children(_branch(site, id), block)


@reads
def messages(site: Site, id: str, span: str | None = None, offset: Count = 0) -> object:
    """Those of a span, or with none, those that are not folded, newest first."""
    branch = _branch(site, id)
    if span is None:
        refs = branch.within(Span(branch.fold.through + 1, branch.head))[::-1]
    else:
        target = parse_ref(span)
        refs = branch.resolve(target if isinstance(target, Span) else branch.block(target).span)
    rows = [
        {"ref": ref_name(ref), "speaker": message.speaker, "text": one_line(plain_text(message), _PREVIEW)}
        for ref, message in branch.entries(sorted(refs[offset : offset + _PAGE]))
    ]
    return {"rows": rows if span else rows[::-1], "offset": offset, "size": _PAGE, "total": len(refs)}


@reads
def original(site: Site, id: str, ref: str) -> object:
    text = next(expand(site.database, get_session(site.database, id).id, ref), "")
    return {"text": text[:_LONGEST_TEXT], "cut": len(text) > _LONGEST_TEXT}


@writes
def edit(site: Site, id: str, block: str, text: str) -> None:
    editing.edit_block(_branch(site, id), block, text)


@writes
def fold(site: Site, id: str) -> None:
    controls.ask_for_fold(_branch(site, id))


@writes
def pause(site: Site, id: str, paused: bool) -> None:
    (controls.pause if paused else controls.resume)(_branch(site, id))


@writes
def pin(site: Site, id: str, text: str = "", ref: str | None = None) -> int:
    branch = _branch(site, id)
    return controls.pin_message(branch, ref) if ref else controls.pin_text(branch, text)


@writes
def unpin(site: Site, id: str, number: Count) -> None:
    controls.unpin(_branch(site, id), [number])


def _branch(site: Site, name: str) -> Branch:
    session = get_session(site.database, name)
    return _loaded(site.database, session, len(list_folds(site.database, session.id)))


@lru_cache(maxsize=1)
def _loaded(database: Database, session: Session, _folds: int) -> Branch:
    """A long session's tree is slow to load. It is kept until a message, a control or a fold changes the key."""
    return Branch.used_last(database, session)
