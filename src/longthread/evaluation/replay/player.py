"""Acts out a recorded conversation against the simulator, on the conversation's own clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from longthread.agents.readers import Event
from longthread.evaluation.replay.compaction import Compactor
from longthread.evaluation.replay.run import Run
from longthread.evaluation.simulator import Client, Model, Playback, Provider, Refused, Reply, Turn


@dataclass
class Clock:
    now: float = 0.0

    def __call__(self) -> float:
        return self.now


class Player:
    """One pass: a provider with an empty cache, and a client that talks straight to it until it is re-pointed."""

    def __init__(self, model_name: str, model: Model, dialect: str) -> None:
        self.clock, self.playback, self.run = Clock(), Playback(), Run()
        self.provider = Provider(self.playback, model, self.clock)
        self.client = Client(dialect, self.provider.transport(dialect), model_name)

    def play(self, events: Sequence[Event], tick: Callable[[], None], compactor: Compactor | None = None) -> Run:
        history: list[Turn] = []
        for time, turn in events:
            if isinstance(turn, Reply):
                self.clock.now = max(self.clock.now, time)
                if compactor and compactor.make_room():
                    self.run.note_cut("near the window")
                self._ask_for(turn)
                self.run.note_step(self.provider, history, turn)
                tick()
            else:
                self.client.turns.append(turn)
            history.append(turn)
        return self.run

    def _ask_for(self, reply: Reply) -> None:
        self.playback.reply = reply
        try:
            self.client.send()
        except Refused:  # it is counted, and the recording goes on
            self.client.turns.append(replace(reply, signature=""))
