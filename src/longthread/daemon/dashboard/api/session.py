"""One session: its figures, its view, its blocks and messages, and the controls that the commands have."""

import threading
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
from longthread.knowledge.history.look_ups import count_look_ups
from longthread.knowledge.history.originals import expand
from longthread.knowledge.history.pending import pending
from longthread.knowledge.history.status import session_status
from longthread.knowledge.history.view import readable
from longthread.store.database import Database
from longthread.store.folds import find_block, list_folds
from longthread.store.journal import load_tree
from longthread.store.listings import page_of_sessions
from longthread.store.sessions import Session, get_session
from longthread.store.trends import request_trend
from longthread.store.views import last_view

_CHOICES = 30
_POINTS = 300
_PAGE, _NEIGHBOURS = 25, 3
_PREVIEW, _LONGEST_TEXT = 200, 200_000  # characters
_editing = threading.Lock()  # so that of two edits, the second sees the first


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
        "tip": session.tip,
        "epoch": session.epoch,
        "shadow": figures.shadow and vars(figures.shadow),
    }


@reads
def trend(site: Site, id: str) -> object:
    return request_trend(site.database, get_session(site.database, id).id, _POINTS)


@reads
def view(site: Site, id: str) -> object:
    stored = last_view(site.database, get_session(site.database, id).id)
    return composition(stored) if stored else {}


@reads
def view_text(site: Site, id: str, offset: Count = 0) -> object:
    """The last view that the provider accepted."""
    stored = last_view(site.database, get_session(site.database, id).id)
    parts = [part.removeprefix("--- ").partition("\n") for part in readable(stored)] if stored else []
    rows = [{"name": name, **_clipped(text.rstrip("\n"))} for name, _, text in parts[offset : offset + _PAGE]]
    return {"rows": rows, "offset": offset, "size": _PAGE, "total": len(parts)}


@reads
def outline(site: Site, id: str) -> object:
    branch = _branch(site, id)
    look_ups = count_look_ups(branch)
    return {
        "blocks": editing.list_blocks(branch),
        "pins": controls.list_pins(branch),
        "pending": pending(branch)._asdict(),
        "look_ups": look_ups and look_ups._asdict(),
    }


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
    rows = _previews(branch, sorted(refs[offset : offset + _PAGE]))
    return {"rows": rows if span else rows[::-1], "offset": offset, "size": _PAGE, "total": len(refs)}


@reads
def original(site: Site, id: str, ref: str) -> object:
    return _clipped(next(expand(site.database, get_session(site.database, id).id, ref), ""))


@reads
def around(site: Site, id: str, ref: str | None = None) -> object:
    """A message of any branch among its neighbours. A range or a block stands for its first; no ref, for the newest."""
    branch = latest = _branch(site, id)
    at = _first_ref(branch, ref) if ref else branch.head
    text = "".join(expand(site.database, branch.session.id, ref_name(at)))
    if at not in latest:
        tree = load_tree(site.database, branch.session.id)
        branch = Branch(site.database, branch.session, next((end for end in tree.ends() if tree.leads_to(at, end)), at))
    index = branch.steps.index(at)
    return {
        "before": _previews(branch, branch.steps[max(index - _NEIGHBOURS, 0) : index]),
        "message": _previews(branch, [at])[0] | _clipped(text),
        "after": _previews(branch, branch.steps[index + 1 : index + 1 + _NEIGHBOURS]),
        "left": branch is not latest,
    }


@writes
def edit(site: Site, id: str, block: str, text: str, replacing: str) -> None:
    with _editing:
        editing.edit_block(_branch(site, id), block, text, replacing)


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


def _first_ref(branch: Branch, name: str) -> int:
    if isinstance(target := parse_ref(name), Span):
        return target.first
    return (find_block(branch.database, branch.session.id, target.number) or branch.block(target)).first


def _previews(branch: Branch, refs: list[int]) -> list[dict[str, object]]:
    return [
        {"ref": ref_name(ref), "speaker": message.speaker, "text": one_line(plain_text(message), _PREVIEW)}
        for ref, message in branch.entries(refs)
    ]


def _clipped(text: str) -> dict[str, object]:
    return {"text": text[:_LONGEST_TEXT], "cut": len(text) > _LONGEST_TEXT}


def _branch(site: Site, name: str) -> Branch:
    session = get_session(site.database, name)
    return _loaded(site.database, session, len(list_folds(site.database, session.id)))


@lru_cache(maxsize=1)
def _loaded(database: Database, session: Session, _folds: int) -> Branch:
    """A long session's tree is slow to load. It is kept until a message, a control or a fold changes the key."""
    return Branch.used_last(database, session)
