"""Rounds of OpenAI's Responses as one response."""

from collections.abc import Collection
from itertools import count

from longthread.core.dialects.rounds import CallOutput, Rounds
from longthread.jsontext import JsonObject, as_count, as_object, as_objects

OPENING_EVENTS = ("response.created", "response.queued", "response.in_progress")


class ResponsesRounds(Rounds):
    def __init__(self, hidden: Collection[str]) -> None:
        super().__init__(hidden)
        self._numbers, self._next_place = count(), count()
        self._places: dict[int, int | None] = {}  # of this round's items; None for a hidden one
        self._output: list[JsonObject] = []
        self._ending: JsonObject = {}
        self._name: JsonObject = {}  # the id with which the stream opened; the SDK refuses another

    def event(self, event: JsonObject) -> list[JsonObject]:
        kind, index = event.get("type"), as_count(event.get("output_index"))
        if response := as_object(event.get("response")):
            self._name = self._name or {"id": response.get("id")}
            event = event | {"response": response | self._name}
        if kind in ("response.completed", "response.incomplete"):
            self._ending, self.has_ended = event, True
            return []
        if kind in OPENING_EVENTS and not self._is_first:
            return []
        if "output_index" not in event:
            return [self._numbered(event)]
        if index not in self._places:
            self._places[index] = next(self._next_place) if self._shows(as_object(event.get("item"))) else None
        place = self._places[index]
        return [] if place is None else [self._numbered(event | {"output_index": place})]

    def end_round(self, *, is_last: bool) -> list[JsonObject | str]:
        self._places, response = {}, self.whole([as_object(self._ending.get("response"))])
        return [self._numbered(self._ending | {"response": response})] if is_last else []

    def whole(self, answers: list[JsonObject]) -> JsonObject:
        for answer in answers:
            self._output += filter(self._shows, as_objects(answer.get("output")))
            self._spend(as_object(answer.get("usage")))
        return answers[-1] | {"output": list(self._output), "usage": self._spent or None}

    @classmethod
    def results(
        cls, reply: list[JsonObject], outputs: list[CallOutput], following: list[JsonObject]
    ) -> list[JsonObject]:
        ours = [{"type": "function_call_output", "call_id": call.id, "output": text} for call, text, _ in outputs]
        return [*ours, *following]

    def _shows(self, item: JsonObject) -> bool:
        return not (item.get("type") == "function_call" and self._is_hidden(item.get("name")))

    def _numbered(self, event: JsonObject) -> JsonObject:
        return event | {"sequence_number": next(self._numbers)}
