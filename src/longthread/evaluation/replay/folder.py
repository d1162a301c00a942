"""Replaying every session in a folder."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from longthread.agents.readers import Source, Transcript, files_in, read, sources_in
from longthread.core.turns import Reply
from longthread.errors import UserError
from longthread.evaluation.replay.comparison import Comparison
from longthread.evaluation.replay.totals import Totals


@dataclass
class Survey:
    agents: defaultdict[str, Totals] = field(default_factory=lambda: defaultdict(Totals))
    sessions: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        agents = {agent: totals.as_json() for agent, totals in self.agents.items()}
        return {"agents": agents, "sessions": self.sessions, "warnings": self.warnings}


def replay_folder(
    folder: Path,
    replay: Callable[[Transcript], Comparison],
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Survey:
    """A session that cannot be replayed, or whose costs do not compare, is left out and named."""
    survey = Survey()
    sources = list(_sources(folder, survey.warnings))
    for done, source in enumerate(sources):
        on_progress(done, len(sources))
        try:
            _add(survey, source, read(source), replay)
        except UserError as fault:
            survey.warnings.append(f"Left out {source.address}: {fault}")
    if not survey.sessions:
        cause = survey.warnings[0] if survey.warnings else "`longthread import --dry-run` lists this project's."
        raise UserError(f"{folder} holds no transcript that can be replayed. {cause}")
    return survey


def _sources(folder: Path, warnings: list[str]) -> Iterator[Source]:
    for path in files_in(folder):
        try:
            yield from sources_in(path)
        except UserError as fault:
            warnings.append(str(fault))


def _add(survey: Survey, source: Source, transcript: Transcript, replay: Callable[[Transcript], Comparison]) -> None:
    if not any(isinstance(turn, Reply) for _, turn in transcript.events):
        return  # agents leave many such files behind
    comparison = replay(transcript)
    if comparison.cost_ratio is None or any(run.refused for run in comparison.runs.values()):
        raise UserError("some of its requests were refused, or its model is free, so its costs do not compare.")
    if transcript.problems:
        survey.warnings.append(f"Skipped damaged lines in {source.address}: {len(transcript.problems):,}.")
    survey.warnings += [f"longthread had a problem in {source.address}: {text}" for text in comparison.ours.problems]
    survey.agents[source.agent].add(comparison)
    survey.sessions.append({"transcript": source.address, "agent": source.agent} | comparison.as_json(brief=True))
