"""Text that we add to a new message: its ref, pins, memories, hints. It is stored, and so is the same in every view."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from longthread.background.agent_memory import take_in
from longthread.config.config import Config, MemorySettings
from longthread.config.home import Home
from longthread.config.project import for_project
from longthread.core.agents.headers import agent_name
from longthread.core.folding.fold import Fold
from longthread.core.folding.head import render_pin
from longthread.core.journal.tree import Tree
from longthread.core.messages import Entry
from longthread.core.refs import Span, ref_name
from longthread.core.text import count_tokens
from longthread.engine.earlier_reads import point_to_earlier_reads
from longthread.engine.problems import Problems
from longthread.engine.session import LiveSession
from longthread.knowledge.history.additions import hint_tokens, openings_in
from longthread.knowledge.history.hints import hint, time_passed
from longthread.knowledge.history.opening_context import GIT_PATIENCE, opening_context
from longthread.knowledge.history.recent_work import recent_work, render_recent_work
from longthread.knowledge.search.hints import strong_matches
from longthread.store import journal
from longthread.store.projects import checkout_of

MOST_HINT_TOKENS = 2_000  # in one view; a fold makes room for more

_WORTH_A_SUMMARY = 30  # messages
_WINDOW_SHARE = 20  # the opening context takes at most this part of the window


class _Folded:
    """The refs that have left the view. Few are ever asked for, and listing them all would walk the whole branch."""

    def __init__(self, tree: Tree, fold: Fold) -> None:
        self._tree, self._through = tree, fold.through
        self._quoted = {quote.ref for quote in fold.ledger.words if not quote.is_line}

    def __contains__(self, ref: object) -> bool:
        return isinstance(ref, int) and ref not in self._quoted and self._tree.leads_to(ref, self._through)


@dataclass(frozen=True)
class Annotator:
    live: LiveSession
    home: Home | None  # without one there is no search index to take hints from
    config: Config
    problems: Problems
    window: int
    now: float

    @cached_property
    def settings(self) -> MemorySettings:
        """The settings for this project. Finding them reads the disk, so a request inside a tool loop avoids it."""
        return for_project(self.config, self.live.checkout.path).memory

    def write(self, unanswered: list[Entry], *, has_tools: bool) -> dict[int, str]:
        """Annotate the messages that no reply follows yet. Changing an earlier one would break a reply's signature."""
        if self.config.folding.mode == "shadow":
            return {}
        lines = {ref: [f"[longthread: ref {ref_name(ref)}]"] * has_tools for ref, _ in unanswered}
        for newest in unanswered[-1:]:
            with self.problems.survived("A message went without its pins, memories or hints.", self.live.id):
                lines[newest.ref].extend(filter(None, self._for_newest(newest, has_tools=has_tools)))
        return {ref: "\n".join(texts) for ref, texts in lines.items() if texts}

    def opening_context(self, *, with_files: bool = False) -> str:
        if self.live.session.role == "main":  # the worker may not have seen what another agent has only just saved
            with self.problems.survived("What the agents have saved for themselves was not taken in.", self.live.id):
                take_in(self.live.database, self.config, self.live.checkout, GIT_PATIENCE)
        tokens = min(self.settings.opening_tokens, self.window // _WINDOW_SHARE)
        with self.problems.survived("The project's memory could not be read.", self.live.id):
            return opening_context(
                self.live.database,
                self.live.checkout,
                self.settings,
                tokens,
                with_files=with_files,
                reader=self.live.id,
                agent=agent_name(self.live.session.agent),
            )
        return ""

    def has_outdated_opening(self, head: int, *, has_tools: bool) -> bool:
        """Whether a conversation that starts with the steps up to `head` would today be told something else."""
        if self.config.folding.mode == "shadow":
            return False
        with self.problems.survived("A new conversation may have opened with old memories.", self.live.id):
            stored = journal.annotations(self.live.database, self.live.id, after=0, through=head)
            told = openings_in("\n".join(stored.get(ref, "") for ref in self.live.tree.branch(head)))
            return told != self._opening(has_tools=has_tools)
        return False

    def _opening(self, *, has_tools: bool) -> list[str]:
        return list(filter(None, [self.opening_context(with_files=True), self._recent_work(has_tools=has_tools)]))

    def _recent_work(self, *, has_tools: bool) -> str:
        database, session = self.live.database, self.live.session
        if session.role == "main" and self.settings.recent_work:
            with self.problems.survived("The recent work could not be read.", session.id):
                checkout = checkout_of(session.project_id, session.directory)
                works = recent_work(database, checkout, exposure=session.most_exposure, reader=session)
                tokens = min(self.settings.recent_work_tokens, self.window // _WINDOW_SHARE)
                return render_recent_work(works, tokens, self.now, has_tools=has_tools)
        return ""

    def _for_newest(self, newest: Entry, *, has_tools: bool) -> Iterator[str]:
        live = self.live
        active = live.fold_for(newest.ref)
        tail = live.tree.branch(newest.ref, after=active.fold.through)[:-1]
        annotations = live.annotations(active)
        in_view = "\n".join([*active.fold.past, *(annotations[ref] for ref in tail if ref in annotations)])
        yield from (pin for pin in self._pins_since(active.fold, newest.ref) if pin not in in_view)
        if newest.message.results:
            yield from point_to_earlier_reads(live, newest, self.window // 8) if self.config.folds else ()
            return
        if not (active.fold.through or any(map(live.tree.is_reply, tail)) or openings_in(in_view)):
            yield from (opening := self._opening(has_tools=has_tools))
            in_view += "".join(opening)
        left = MOST_HINT_TOKENS - hint_tokens(in_view)
        for text in filter(None, self._hints(newest, active.fold, tail, in_view, has_tools=has_tools)):
            if (size := count_tokens(text)) <= left:
                left -= size
                yield text

    def _hints(self, newest: Entry, fold: Fold, tail: list[int], in_view: str, *, has_tools: bool) -> Iterator[str]:
        if self.settings.time_gaps and (last := self.live.last_request(newest.ref)):
            yield time_passed(self.now - last.created_at)
        if self.settings.hints and newest.message.text:
            yield self._hint(newest.message.text, fold, in_view)
        if has_tools and self.config.folds:
            yield self._nudge(newest.ref, tail)

    def _pins_since(self, fold: Fold, head: int) -> list[str]:
        folded = fold.ledger.revision if fold.through else 0
        pins = [control for control in self.live.controls if control.kind == "pin" and control.number > folded]
        return [text for pin in self.live.on_branch(head, pins) if (text := render_pin(pin.text)) not in fold.present]

    def _hint(self, text: str, fold: Fold, in_view: str) -> str:
        live = self.live
        past = []
        if self.home and fold.through:
            folded = _Folded(live.tree, fold)
            past = strong_matches(self.home, live.database, live.session.project_id, live.id, text, folded, limit=2)
        return hint(live.database, live.checkout, text, past, in_view, live.id, agent_name(live.session.agent))

    def _nudge(self, ref: int, tail: list[int]) -> str:
        if len(tail) < _WORTH_A_SUMMARY or not self.live.take_nudge(ref):
            return ""
        span = Span(tail[0], tail[-1])
        return f"[longthread: if work in {span} is finished, ctx_compress can keep your own summary of it. Optional.]"
