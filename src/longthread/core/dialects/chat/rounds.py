"""Rounds of Chat Completions as one completion."""

from collections.abc import Collection

from longthread.core.dialects.content import without
from longthread.core.dialects.rounds import CallOutput, Rounds
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text

_PARAGRAPH = "\n\n"  # between the texts of two rounds, which share one string


class ChatRounds(Rounds):
    def __init__(self, hidden: Collection[str]) -> None:
        super().__init__(hidden)
        self._head: JsonObject = {}  # the first chunk's id, time and model
        self._calls = 0  # shown so far
        self._places: dict[int, int | None] = {}  # of this round's calls; None for a hidden one
        self._open_calls: dict[int, JsonObject] = {}  # the first piece of each
        self._usage: JsonObject = {}
        self._reason: object = None
        self._has_spoken, self._gap = False, ""

    def event(self, event: JsonObject) -> list[JsonObject]:
        if event.get("error"):
            return [event]
        if not self._head.get("id"):
            self._head = {key: event[key] for key in ("id", "object", "created", "model") if key in event}
        self._usage = as_object(event.get("usage")) or self._usage
        shown = []
        for choice in as_objects(event.get("choices")):
            self._reason = choice.get("finish_reason") or self._reason
            self.has_ended |= bool(choice.get("finish_reason"))
            if delta := self._delta(as_object(choice.get("delta"))):
                choices = [choice | {"delta": delta, "finish_reason": None}]
                shown.append(without(event, "usage") | self._head | {"choices": choices})
        return shown

    def end_round(self, *, is_last: bool) -> list[JsonObject | str]:
        usage = self._spend(self._usage)
        self._open_calls, self._usage, self._gap = {}, {}, _PARAGRAPH * self._has_spoken
        if not is_last:
            return []
        end = self._head | {"choices": [{"index": 0, "delta": {}, "finish_reason": self._stopped(self._reason)}]}
        return [end | {"usage": usage} if usage else end, "[DONE]"]

    def whole(self, answers: list[JsonObject]) -> JsonObject:
        choices = [next(iter(as_objects(answer.get("choices"))), {}) for answer in answers]
        replies = [as_object(choice.get("message")) for choice in choices]
        calls = [call for reply in replies for call in as_objects(reply.get("tool_calls")) if self._shows(call)]
        text = _PARAGRAPH.join(filter(None, (as_text(reply.get("content")) for reply in replies)))
        reply = without(replies[-1], "tool_calls") | {"content": text or (None if calls else "")}
        for answer in answers:
            self._spend(as_object(answer.get("usage")))
        choice = {
            "message": reply | {"tool_calls": calls} if calls else reply,
            "finish_reason": self._stopped(choices[-1].get("finish_reason")),
        }
        return answers[-1] | {"choices": [choices[-1] | choice], "usage": self._spent or None}

    @classmethod
    def results(
        cls, reply: list[JsonObject], outputs: list[CallOutput], following: list[JsonObject]
    ) -> list[JsonObject]:
        return [*({"role": "tool", "tool_call_id": call.id, "content": text} for call, text, _ in outputs), *following]

    def _delta(self, delta: JsonObject) -> JsonObject:
        shown = without(delta, "tool_calls") if self._is_first else without(delta, "tool_calls", "role")
        if text := as_text(delta.get("content")):
            shown["content"], self._has_spoken, self._gap = self._gap + text, True, ""
        for piece in as_objects(delta.get("tool_calls")):
            index = as_count(piece.get("index"))
            if opens_a_call(piece, self._open_calls.get(index)):
                self._open_calls[index] = piece
                self._places[index] = self._calls if self._shows(piece) else None
                self._calls += self._places[index] is not None
            if (place := self._places[index]) is not None:
                shown.setdefault("tool_calls", []).append(piece | {"index": place})
        return shown

    def _shows(self, call: JsonObject) -> bool:
        is_shown = not self._is_hidden(as_object(call.get("function")).get("name"))
        self._shows_calls |= is_shown
        return is_shown

    def _stopped(self, reason: object) -> object:
        return "stop" if reason == "tool_calls" and not self._shows_calls else reason


def opens_a_call(piece: JsonObject, open_call: JsonObject | None) -> bool:
    """`open_call` is the last one with the piece's index. Some servers give every call the index 0."""
    return open_call is None or bool(piece.get("id") and piece["id"] != open_call.get("id"))
