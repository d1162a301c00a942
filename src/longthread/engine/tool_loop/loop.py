"""The rounds of tool calls behind one client request. It does no network I/O."""

from dataclasses import replace

from longthread.core.agents.headers import Purpose
from longthread.core.dialects.answers import read_answer
from longthread.core.dialects.request import split
from longthread.core.dialects.rounds import CallOutput
from longthread.core.messages import Call
from longthread.engine.attempt import Attempt
from longthread.engine.engine import Engine
from longthread.engine.exchange import Exchange
from longthread.engine.tool_loop.history import HIDDEN_TOOLS, History
from longthread.engine.tools.table import run_tool
from longthread.jsontext import JsonObject, dumps
from longthread.store.hidden_turns import HiddenTurns, save_hidden_turns

MOST_ROUNDS = 5  # of calls that are run. The next is told to stop, and the one after that ends the answer.
_ENOUGH = "Not run: this answer has used all of its ctx_* calls. Go on with what you have."
_UNAVAILABLE = "Not run: longthread cannot read this session now. Go on without it."


class ToolLoop:
    def __init__(self, engine: Engine, history: History) -> None:
        self._engine, self._history = engine, history
        self._dialect = history.request.dialect
        self._earlier: list[JsonObject] = []
        self._reply: list[JsonObject] = []
        self._outputs: list[CallOutput] = []
        self._rounds = 0
        self._session_id = ""
        self._on_the_side: Attempt | None = None  # the first round of a request that is no step of the conversation

    def next_exchange(self) -> Exchange:
        """Later rounds on the side go on from the first view. The engine would journal the question as a step."""
        if (first := self._on_the_side) and (view := split(self._dialect, first.body)[0]):
            body = view.with_messages([view.raw(0, len(view)), *map(dumps, self._earlier)])
            return Exchange(self._engine, replace(first, body=body))
        return Exchange.prepare(self._engine, self._history.with_tools(self._earlier))

    def take_answer(self, exchange: Exchange) -> bool:
        """Run its hidden calls. True if the model is to go on, and False if it is the client's turn."""
        attempt, reply = exchange.attempt, read_answer(self._dialect, exchange.received).items
        calls = [call for item in reply for call in self._dialect.read(item).calls]
        self._rounds += 1
        if attempt.incoming.caller.purpose is not Purpose.TURN:
            self._on_the_side = self._on_the_side or attempt
        self._session_id = attempt.session_id or self._session_id
        self._reply, self._outputs = reply, [self._run(attempt, call) for call in calls if call.name in HIDDEN_TOOLS]
        if not calls or len(self._outputs) < len(calls) or self._rounds > MOST_ROUNDS + 1:
            return False
        self._earlier += [*reply, *self._dialect.rounds.results(reply, self._outputs, [])]
        return True

    def remember(self, shown: bytes) -> None:
        """Store the hidden turns.

        Call it before the client's answer ends, since its next request may follow at once.
        """
        if self._session_id:
            results = {call.id: (text, failed) for call, text, failed in self._outputs}
            turns = HiddenTurns(self._earlier, self._reply, results) if self._earlier or results else None
            key = self._history.key_for(read_answer(self._dialect, shown).items)
            with self._engine.problems.survived("Hidden turns will be missing from later views.", self._session_id):
                save_hidden_turns(self._engine.database, self._session_id, key, turns)

    def _run(self, attempt: Attempt, call: Call) -> CallOutput:
        if self._rounds > MOST_ROUNDS:
            return CallOutput(call, _ENOUGH, True)
        with self._engine.problems.survived(f"A hidden call of {call.name} failed.", attempt.session_id):
            if branch := attempt.branch():
                output = run_tool(branch, call.name, call.args)
                return CallOutput(call, output.text, output.is_error)
        return CallOutput(call, _UNAVAILABLE, True)
