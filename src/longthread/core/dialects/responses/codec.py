"""OpenAI Responses. Each item of the input is a message of the journal."""

import re
from collections.abc import Sequence

from longthread.core.dialects import content
from longthread.core.dialects.chat.codec import OPENAI_ROLES
from longthread.core.dialects.dialect import Answer, Dialect, Usage, own_id
from longthread.core.folding.tail import Trim
from longthread.core.journal.compaction_marker import find_marker
from longthread.core.messages import Call, Message, Reasoning, Text
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text

_TEXT_OUTPUTS = ("function_call_output", "custom_tool_call_output")


class Responses(Dialect):
    name = "responses"
    route = re.compile(r"/responses$")
    key = "input"
    setup_fields = ("tools", "instructions")
    reply_limit_fields = ("max_output_tokens",)
    stateful_fields = ("previous_response_id", "conversation")
    opening_events = ("response.created", "response.queued", "response.in_progress")

    def read(self, item: JsonObject) -> Message:
        kind, call_id = as_text(item.get("type")) or "message", as_text(item.get("call_id"))
        role = OPENAI_ROLES.get(as_text(item.get("role")), "user")
        if kind == "message":
            return Message(role, tuple(content.read_content(item.get("content"), role)))
        if kind == "reasoning":
            blocks = [*as_objects(item.get("summary")), *as_objects(item.get("content"))]
            text = "\n".join(as_text(block.get("text")) for block in blocks)
            return Message("assistant", (Reasoning(text), Reasoning(as_text(item.get("encrypted_content")))))
        if call_id and kind.endswith("_output"):
            return Message("user", (content.read_result(call_id, item.get("output", content.without(item, "id"))),))
        if call_id:
            given = item.get("arguments") or item.get("input") or item.get("action") or item.get("operation")
            return Message(
                "assistant", (Call(call_id, as_text(item.get("name")) or kind, content.read_arguments(given)),)
            )
        if kind == "compaction" and find_marker(text := as_text(item.get("encrypted_content"))):
            return Message("user", (Text(text),))  # one that we wrote
        if kind == "compaction":  # the provider's own summary, which only it can read: it has to stay
            return Message("system", (content.unknown(item),))
        return Message("assistant" if kind.endswith("_call") else role, (content.unknown(item),))

    def trim(self, item: JsonObject, trim: Trim) -> JsonObject:
        text = trim.results.get(as_text(item.get("call_id")))
        if text and item.get("type") in _TEXT_OUTPUTS:
            return item | {"output": text}
        return content.swap_media(item, trim.media, "input_text")

    def with_annotation(self, item: JsonObject, text: str) -> JsonObject:
        key = {"message": "content", **dict.fromkeys(_TEXT_OUTPUTS, "output")}.get(
            as_text(item.get("type")) or "message"
        )
        return item | {key: content.appended(item.get(key), text, "input_text")} if key else item

    def without_reasoning(self, item: JsonObject) -> JsonObject | None:
        if item.get("type") == "reasoning":
            return None
        # By its id the provider would look for the reasoning that went with an item.
        return content.without(item, "id") if item.get("role") == "assistant" or "call_id" in item else item

    def message(self, role: str, texts: Sequence[str]) -> JsonObject:
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}

    def read_answer(self, answer: JsonObject) -> Answer:
        usage = as_object(answer.get("usage"))
        total = as_count(usage.get("input_tokens"))
        read = as_count(as_object(usage.get("input_tokens_details")).get("cached_tokens"))
        counted = Usage(total, read, None, as_count(usage.get("output_tokens"))) if total else None
        return Answer(as_objects(answer.get("output")), counted)

    def read_stream(self, events: list[JsonObject]) -> Answer:
        items = []
        for event in events:
            match event.get("type"):
                case "response.output_item.done":
                    items.append(as_object(event.get("item")))
                case "response.completed" | "response.incomplete":
                    response = as_object(event.get("response"))
                    return self.read_answer(response | {"output": items or response.get("output")})
                case "response.failed":
                    return Answer(error=as_object(as_object(event.get("response")).get("error")))
                case "error":
                    return Answer(error=event)
        return Answer()

    def own_answer(
        self, text: str, model: str, asked: JsonObject, now: float
    ) -> tuple[JsonObject, list[JsonObject | str]]:
        item: JsonObject = {"type": "compaction", "encrypted_content": text}
        writing: list[JsonObject] = [{"type": "response.output_item.added", "item": item}]
        if asked.get("type") != "compaction_trigger":
            part = {"type": "output_text", "text": text, "annotations": []}
            item = {
                "type": "message",
                "id": own_id("msg_"),
                "role": "assistant",
                "status": "completed",
                "content": [part],
            }
            place = {"item_id": item["id"], "content_index": 0}
            writing = [
                {"type": "response.output_item.added", "item": item | {"status": "in_progress", "content": []}},
                {"type": "response.content_part.added", **place, "part": part | {"text": ""}},
                {"type": "response.output_text.delta", **place, "delta": text, "logprobs": []},
            ]
        usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
        head = {"id": own_id("resp_"), "object": "response", "created_at": int(now), "model": model}
        whole = head | {"status": "completed", "output": [item], "usage": usage}
        events: list[JsonObject] = [
            {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
            *(event | {"output_index": 0} for event in [*writing, {"type": "response.output_item.done", "item": item}]),
            {"type": "response.completed", "response": whole},
        ]
        return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]
