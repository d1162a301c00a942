"""Acts out a recorded conversation against a simulated provider, on the conversation's own clock."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from longthread.agents.readers import Event
from longthread.evaluation.replay.client import AppendingClient
from longthread.evaluation.replay.meter import Clock, Meter
from longthread.evaluation.replay.needs import Needs, needs_of
from longthread.evaluation.replay.scores import Run
from longthread.evaluation.simulator import Call, Model, Refused, Reply, Result, User


class Player:
    """One pass: a provider with an empty cache, and a client that talks straight to it until it is re-pointed.

    `needs` has what each reply took from the recorded context. Where the view lacks some of that, the model first looks
    it up. Without `needs`, this pass is taken to be the recorded one, and notes them.
    """

    def __init__(
        self, model_name: str, model: Model, dialect: str, prompt_tokens: int = 0, needs: Sequence[Needs] | None = None
    ) -> None:
        self.model, self.prompt_tokens, self.clock, self.run = model, prompt_tokens, Clock(), Run()
        self.needs, self._is_recorded = list(needs or ()), needs is None
        self.meter = Meter(dialect, model, self.clock, lambda: self._script())
        self.client = AppendingClient(dialect, self.meter, model_name)
        self.client.system = self.client.system.ljust(int(prompt_tokens * model.bytes_per_token), ".")
        self._script: Callable[[], Reply] = Reply

    def play(
        self,
        events: Sequence[Event],
        tick: Callable[[], None] = lambda: None,
        compact: Callable[[], None] | None = None,
    ) -> Run:
        for time, turn in events:
            if isinstance(turn, Reply):
                self.clock.now = max(self.clock.now, time)
                if compact:
                    compact()
                self._step(turn)
                tick()
            else:
                self.client.turns.append(turn)
        self.run.context = str(self.meter.context)
        return self.run

    def buy(self, question: User, answer: Reply) -> None:
        """A request on top of the history that is no step. If it does not fit the window, it is free."""
        self._script = lambda: answer
        with suppress(Refused):
            self.client.send(question)

    def _step(self, reply: Reply) -> None:
        step, missing = len(self.run.steps), Needs()
        look_up = Call("look_up", {}, f"look_up_{step}")
        if self._is_recorded:
            self.needs.append(Needs())

        def first_answer() -> Reply:
            nonlocal missing
            if self._is_recorded:
                self.needs[step] = needs_of(reply, self.meter.context)
            else:
                missing = self.needs[step].missing_from(self.meter.context)
            return Reply(calls=(look_up,)) if any(missing) else reply

        try:
            self._script = first_answer
            self.client.send()
            if any(missing):
                self._script = lambda: reply
                self.client.send(Result(look_up.id, missing.looked_up()[: self.model.window // 8]))
            size = self.meter.bills[-1].tokens
        except Refused:  # it is counted, and the recording goes on
            self.client.turns.append(replace(reply, signature=""))
            self.run.refused, size = self.run.refused + 1, 0
        self.run.note_step(size, self.meter.bills, self.needs[step], missing)
        self.meter.bills.clear()
