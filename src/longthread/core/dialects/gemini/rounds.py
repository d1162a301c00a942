"""Rounds of Gemini's generateContent as one answer."""

from collections.abc import Collection

from longthread.core.dialects.content import without
from longthread.core.dialects.gemini.parts import CALL, RESULT, field, numbered, parts_of
from longthread.core.dialects.rounds import CallOutput, Rounds, added
from longthread.jsontext import JsonObject, as_object, as_objects

_USAGE = "usageMetadata"


class GeminiRounds(Rounds):
    def __init__(self, hidden: Collection[str]) -> None:
        super().__init__(hidden)
        self._usage: JsonObject = {}
        self._ending: JsonObject = {}

    def event(self, event: JsonObject) -> list[JsonObject]:
        self._usage = as_object(event.get(_USAGE)) or self._usage
        if not (candidate := _candidate(event)):
            return [] if _USAGE in event and "promptFeedback" not in event else [event]
        if candidate.get("finishReason"):
            self._ending, self.has_ended = event, True
            return []
        parts = self._shown(event)
        return [_saying(event, candidate, parts, added(self._spent, self._usage))] if parts else []

    def end_round(self, *, is_last: bool) -> list[JsonObject | str]:
        usage, candidate, parts = self._spend(self._usage), _candidate(self._ending), self._shown(self._ending)
        self._usage = {}
        if is_last:
            return [_saying(self._ending, candidate, parts, usage)]
        return [_saying(self._ending, without(candidate, "finishReason"), parts, usage)] if parts else []

    def whole(self, answers: list[JsonObject]) -> JsonObject:
        for answer in answers:
            self._spend(as_object(answer.get(_USAGE)))
        parts = [part for answer in answers for part in self._shown(answer)]
        return _saying(answers[-1], _candidate(answers[-1]), parts, self._spent)

    @classmethod
    def results(
        cls, reply: list[JsonObject], outputs: list[CallOutput], following: list[JsonObject]
    ) -> list[JsonObject]:
        """Results are matched to calls by their order, so ours go in among the client's."""
        ours = {call.id: {"error" if failed else "output": text} for call, text, failed in outputs}
        given = [part for item in following for part in parts_of(item)]
        theirs, parts = [part for part in given if field(part, RESULT)], []
        if not theirs:
            given = []
        for part, call_id in numbered([part for item in reply for part in parts_of(item)]):
            if call_id in ours:
                label = {key: value for key, value in field(part, CALL).items() if key in ("id", "name")}
                parts.append({RESULT: label | {"response": ours[call_id]}})
            elif call_id and theirs:
                parts.append(theirs.pop(0))
        parts += [*theirs, *(part for part in given if not field(part, RESULT))]
        return [{"role": "user", "parts": parts}, *([] if given else following)]

    def _shown(self, event: JsonObject) -> list[JsonObject]:
        parts = parts_of(as_object(_candidate(event).get("content")))
        return [part for part in parts if not self._is_hidden(field(part, CALL).get("name"))]


def _candidate(event: JsonObject) -> JsonObject:
    return next(iter(as_objects(event.get("candidates"))), {})


def _saying(event: JsonObject, candidate: JsonObject, parts: list[JsonObject], usage: JsonObject) -> JsonObject:
    content = {"role": "model", "parts": parts or [{"text": ""}]}
    return event | {"candidates": [candidate | {"content": content}], _USAGE: usage}
