"""Rounds of Anthropic's Messages as one message."""

from collections.abc import Collection

from longthread.core.dialects.content import blocks_of
from longthread.core.dialects.rounds import CallOutput, Rounds
from longthread.jsontext import JsonObject, as_count, as_object, as_objects


class AnthropicRounds(Rounds):
    def __init__(self, hidden: Collection[str]) -> None:
        super().__init__(hidden)
        self._blocks = 0  # shown so far
        self._places: dict[int, int] = {}  # of this round's shown blocks
        self._usage: JsonObject = {}
        self._ending: JsonObject = {}

    def event(self, event: JsonObject) -> list[JsonObject]:
        index = as_count(event.get("index"))
        match event.get("type"):
            case "message_start":
                self._places, self._usage = {}, as_object(as_object(event.get("message")).get("usage"))
                return [event] * self._is_first
            case "content_block_start" if self._shows(as_object(event.get("content_block"))):
                self._places[index], self._blocks = self._blocks, self._blocks + 1
            case "message_delta":
                self._ending = event
                self._usage = self._usage | {key: n for key, n in as_object(event.get("usage")).items() if n}
                return []
            case "message_stop":
                self.has_ended = True
                return []
        if "index" not in event:
            return [event]
        return [event | {"index": self._places[index]}] if index in self._places else []

    def end_round(self, *, is_last: bool) -> list[JsonObject | str]:
        usage, delta = self._spend(self._usage), self._stopped(as_object(self._ending.get("delta")))
        return [self._ending | {"delta": delta, "usage": usage}, {"type": "message_stop"}] if is_last else []

    def whole(self, answers: list[JsonObject]) -> JsonObject:
        blocks = [block for answer in answers for block in as_objects(answer.get("content")) if self._shows(block)]
        for answer in answers:
            self._spend(as_object(answer.get("usage")))
        return self._stopped(answers[-1]) | {"content": blocks, "usage": self._spent}

    @classmethod
    def results(
        cls, reply: list[JsonObject], outputs: list[CallOutput], following: list[JsonObject]
    ) -> list[JsonObject]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}
            for call, text, failed in outputs
        ]
        if following and following[0].get("role") == "user":
            return [following[0] | {"content": [*blocks, *blocks_of(following[0].get("content"))]}]
        return [{"role": "user", "content": blocks}, *following]

    def _shows(self, block: JsonObject) -> bool:
        if block.get("type") != "tool_use":
            return True
        is_shown = not self._is_hidden(block.get("name"))
        self._shows_calls |= is_shown
        return is_shown

    def _stopped(self, ending: JsonObject) -> JsonObject:
        asks_nothing = ending.get("stop_reason") == "tool_use" and not self._shows_calls
        return ending | {"stop_reason": "end_turn"} if asks_nothing else ending
