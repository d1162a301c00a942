"""Where a session's work stands, in a few lines that are fit to leave it."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from longthread.core.actions import Action, Change, Copy, Edit, Enter, Patch, Plan, Splice, Substitution, Task, Write
from longthread.core.folding.conversation import Quote
from longthread.core.folding.paths import locate, seen_from
from longthread.core.folding.steps import Step
from longthread.core.journal.tree import ROOT
from longthread.core.text import one_line
from longthread.redaction import shareable

_ASKED, _ANSWER, _PLAN_LINE = 500, 1_500, 200  # characters
_LATEST_ASKED, _MOST_FILES, _MOST_PLAN_LINES = 2, 30, 200


class Recap(Struct):
    """All of its text is redacted, and has no private parts."""

    through: int = ROOT  # the last step that it has taken in
    asked: list[Quote] = []  # the user's first message, and the latest
    agreed_plan: Quote | None = None
    plan: Quote | None = None  # the to-do list
    answer: Quote | None = None  # the last one
    remark: Quote | None = None  # the model's last words, if it has worked on since that answer
    changed: list[str] = []  # paths, the latest last
    folder: str = ""  # where the agent's shell has moved to

    def after(self, steps: Iterable[Step], directory: str) -> "Recap":
        recap = replace(self)  # its lists are replaced, never changed
        for step in steps:
            recap.through = step.ref
            recap._hear(step)
            for action in (action for actions in step.actions.values() for action in actions):
                recap._apply(action, step, directory)
        return recap

    def _hear(self, step: Step) -> None:
        if words := [said.text for said in step.says("user")]:
            asked = [*self.asked, Quote(step.ref, one_line("\n".join(words), _ASKED))]
            self.asked = asked[:1] + asked[1:][-_LATEST_ASKED:]
        for voice, text in step.says("answer", "remark", "approved-plan", "proposed-plan"):
            quote = Quote(step.ref, one_line(text, _ANSWER), voice)
            if voice == "answer":
                self.answer, self.remark = quote, None
            elif voice == "remark":
                self.remark = quote
            else:
                self.agreed_plan = quote

    def _apply(self, action: Action, step: Step, directory: str) -> None:
        match action:
            case Plan() if not step.says("approved-plan", "remark"):
                self._set_plan(step.ref, action.text)
            case Task():
                action = replace(action, subject=one_line(action.subject, _PLAN_LINE))
                self._set_plan(step.ref, action.applied_to(self.plan.text if self.plan else ""))
            case Enter():
                self.folder = shareable(seen_from(self.folder, action.path))
            case Write() | Edit() | Patch() | Substitution() | Splice() | Change() | Copy():
                path = locate(seen_from(self.folder, action.path), directory)
                path = one_line(path.removeprefix(directory.rstrip("/") + "/") if directory else path, 200)
                self.changed = [*(each for each in self.changed if each != path), path][-_MOST_FILES:]

    def _set_plan(self, ref: int, text: str) -> None:
        lines = shareable(text).splitlines()[-_MOST_PLAN_LINES:]
        self.plan = Quote(ref, "\n".join(one_line(line, _PLAN_LINE) for line in lines)) if lines else None
