"""A briefing, from the task to the text."""

import time
from dataclasses import dataclass
from importlib.resources import files

from longthread.background.brief.points import MOST_POINTS, Checker
from longthread.background.brief.sources import Scope, as_source, find_sources, name_of
from longthread.background.llm import ModelFailure, is_configured, open_run
from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.core.text import count_tokens, one_line
from longthread.errors import UserError
from longthread.knowledge.search.searcher import Hit
from longthread.redaction import redact
from longthread.store.database import Database

_LONGEST_TASK = 2_000  # characters
_AS_THEY_ARE = "These are the best search hits, as they are."


@dataclass(frozen=True)
class Point:
    text: str
    sources: list[Hit]

    def line(self, caller: str = "") -> str:
        """Code writes the refs and the doubt, so a model can neither invent the one nor drop the other."""
        refs = (f"{name_of(hit, caller)}, {hit.caveat or hit.label}" for hit in self.sources)
        return f"- {self.text} [{'; '.join(refs)}]"


@dataclass(frozen=True)
class Briefing:
    points: list[Point]
    by_model: bool
    notices: list[str]

    def lines(self, caller: str = "") -> list[str]:
        nothing = "Nothing in this project's memory or history bears on the task."
        return [point.line(caller) for point in self.points] or [nothing]


def brief(home: Home, database: Database, scope: Scope, task: str, seconds: float = float("inf")) -> Briefing:
    """The model is given up on after `seconds`, the search included, or at the sidekick's own timeout."""
    deadline = time.monotonic() + seconds
    if not (task := one_line(task, _LONGEST_TASK)):
        raise UserError("The task is empty. Say in a sentence what you are about to do.")
    hits, notices = find_sources(home, database, scope, task)
    if not hits:
        return Briefing([], False, notices)
    if not is_configured(load_config(home.config_file), "sidekick", "brief"):
        return _unworded(hits, [*notices, f"No background model is set. {_AS_THEY_ARE}"])

    instructions = files(__package__).joinpath("prompt.txt").read_text(encoding="utf-8")
    project, session = scope.checkout.project_id, scope.caller or None
    with open_run(
        home, database, "sidekick", "brief", project_id=project, session_id=session, announce=notices.append
    ) as run:
        sources = _numbered(database, hits, min(run.window, run.tokens_left) // 3)
        prompt = "\n\n".join([*(f"S{number} {text}" for number, text in sources.items()), f"The task: {task}"])
        checker = Checker(sources)
        try:
            run.ask(instructions, prompt, check=checker, timeout=deadline - time.monotonic())
        except ModelFailure as failure:
            ending = "Only the points that passed the checks are shown." if checker.claims else _AS_THEY_ARE
            notices.append(f"{redact(str(failure))} {ending}")
            if not checker.claims:
                return _unworded(hits, notices)
        run.result = f"points: {len(checker.claims)}, sources: {len(sources)}"
    points = [Point(text, [hits[number - 1] for number in numbers]) for text, numbers in checker.claims]
    return Briefing(points, True, notices)


def _numbered(database: Database, hits: list[Hit], tokens: int) -> dict[int, str]:
    """The best hits that fit, and at least one."""
    sources: dict[int, str] = {}
    for number, hit in enumerate(hits, 1):
        text = as_source(database, hit)
        if (tokens := tokens - count_tokens(text)) < 0 and sources:
            break
        sources[number] = text
    return sources


def _unworded(hits: list[Hit], notices: list[str]) -> Briefing:
    return Briefing([Point(hit.text, [hit]) for hit in hits[:MOST_POINTS]], False, notices)
