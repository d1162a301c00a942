"""The demo's session, and the claims that are checked against it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from longthread.agents.readers import Event
from longthread.core.folding.baseline import compacts_above
from longthread.errors import UserError
from longthread.evaluation.demo import script
from longthread.evaluation.demo.installation import Installation
from longthread.evaluation.demo.workspace import REGIONS, TOOLS, Workspace
from longthread.evaluation.replay.compaction import CompactAbove
from longthread.evaluation.replay.comparison import Comparison
from longthread.evaluation.replay.needs import Context, Needs, needs_of
from longthread.evaluation.replay.player import Player
from longthread.evaluation.replay.recording import text_of
from longthread.evaluation.replay.scores import Run
from longthread.evaluation.simulator import Client, Model, Provider, Refused, Reply, Result, Server, Turn, User

MODEL_NAME, DIALECT = "simulated-model", "anthropic"
MODEL = Model(window=100_000, cache_ttl=float("inf"))
_CONFIG = """\
[providers.simulator]
url = "{url}"

[models.{name}]
window = {model.window}
cache_ttl = "never"
"""


class Claim(NamedTuple):
    holds: bool
    text: str


@dataclass(frozen=True)
class DemoReport:
    claims: list[Claim]
    comparison: Comparison


class _Agent:
    """Sends its whole history every time, runs the tools that it is asked to, and never compacts."""

    def __init__(self, url: str, provider: Provider, workspace: Workspace) -> None:
        self.client = Client(DIALECT, url, MODEL_NAME, tools=TOOLS, stream=True)
        self.provider, self.workspace = provider, workspace
        self.run, self.view, self.refusals = Run(), "", 0
        self.history, self.needs = Context(), list[Needs]()

    def work_on(self, task: str) -> None:
        reply = self._send(User(task))
        while reply.calls:
            reply = self._send(*map(self.workspace.run, reply.calls))

    def _send(self, *turns: Turn) -> Reply:
        try:
            reply = self.client.send(*turns)
        except Refused as refusal:
            raise UserError(f"The demo failed: a request was refused with {refusal}") from refusal
        record = self.provider.records[-1]
        if self.run.steps and record.usage.tokens < self.run.steps[-1].tokens:
            self.run.note_cut("the view shrank")
        self.view = record.text
        self.refusals += len(self.provider.refusals)  # also those that the proxy hid with a retry
        self.history.add("\n".join(map(text_of, turns)))
        self.needs.append(needs := needs_of(reply, self.history))
        self.history.add(text_of(reply))
        bills = [each.usage for each in self.provider.records]
        self.run.note_step(record.usage.tokens, bills, needs, needs.missing_from(Context(self.view)))
        self.provider.records.clear()  # each holds a whole request
        return reply


def run_demo(on_progress: Callable[[int, int], None]) -> DemoReport:
    provider = Provider(script.model, MODEL)
    with TemporaryDirectory(prefix="longthread-demo-") as folder, Server(provider) as server:
        workspace = Workspace(Path(folder, "project"))
        config = _CONFIG.format(url=server.url, name=MODEL_NAME, model=MODEL)
        installation = Installation(Path(folder, "home"), workspace.root, config)
        broken_at_first = not workspace.passes()
        with installation.serving():
            agent = _Agent(installation.run("url", "simulator").strip(), provider, workspace)
            for done, task in enumerate(script.TASKS, 1):
                agent.work_on(task)
                on_progress(done, len(script.TASKS))
        comparison = Comparison(MODEL_NAME, MODEL, DIALECT, _on_its_own(agent), agent.run)
        claims = [
            Claim(
                broken_at_first and workspace.passes(), f"The agent fixed {len(REGIONS)} files, and their checks pass."
            ),
            *_size_claims(agent),
            *_recovery_claims(agent, installation),
            Claim(comparison.ours.cost < comparison.own.cost, "It cost less than the agent's own compaction."),
        ]
    return DemoReport(claims, comparison)


def _on_its_own(agent: _Agent) -> Run:
    player = Player(MODEL_NAME, MODEL, DIALECT, needs=agent.needs)
    player.client.tools = TOOLS
    compact = CompactAbove(player, compacts_above(MODEL.window))
    return player.play([Event(0, turn) for turn in agent.client.turns], compact=compact)


def _size_claims(agent: _Agent) -> Iterator[Claim]:
    run, tokens = agent.run, sum(MODEL.text_tokens(turn.text) for turn in agent.client.turns)
    times = tokens / MODEL.window
    yield Claim(times > 2, f"Its history grew to {tokens:,} tokens, {times:.1f} times the window of {MODEL.window:,}.")
    yield Claim(
        not agent.refusals,
        f"The provider accepted all {len(run.steps)} requests; the largest had {run.peak_tokens:,} tokens.",
    )
    yield Claim(
        all(task in agent.view for task in script.TASKS), "The last request held every user message word for word."
    )


def _recovery_claims(agent: _Agent, installation: Installation) -> Iterator[Claim]:
    snapshot = next(turn for turn in agent.client.turns if isinstance(turn, Result))
    detail = snapshot.text.splitlines()[117]
    yield Claim(detail not in agent.view, f'An early line of output had long left the view: "{detail}".')
    (session,) = installation.sessions()
    journal = map(json.loads, installation.run("export", session).splitlines())
    ref = next((entry["ref"] for entry in journal if detail in json.dumps(entry["message"])), None)
    recovered = installation.run("expand", session, ref) if ref else ""
    yield Claim(snapshot.text in recovered, f"`longthread expand {session} {ref}` gave back that whole output exactly.")
