"""OpenAI Responses. Each item of the input is a message of the journal."""

import re
from collections.abc import Iterator, Mapping, Sequence

from longthread.core.dialects import content
from longthread.core.dialects.chat.blocks import asked_cache_life, cache_writes, with_breakpoints
from longthread.core.dialects.deferred import without_deferred
from longthread.core.dialects.dialect import Answer, CacheLife, Dialect, Usage, own_id
from longthread.core.dialects.responses import writer
from longthread.core.dialects.responses.items import BLOCKS, TEXT_OUTPUTS, goes_to_code, kind_of, read_item
from longthread.core.dialects.responses.rounds import OPENING_EVENTS, ResponsesRounds
from longthread.core.folding.tail import Trim
from longthread.core.messages import Message
from longthread.core.turns import Turn
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text

_WITH_OPTIONAL_ID = ("agent_message", "configuration_update", "tool_search_call", "tool_search_output")


class Responses(Dialect):
    name = "responses"
    route = re.compile(r"/responses$")
    count_route = re.compile(r"/responses/input_tokens$")
    compact_route = re.compile(r"/responses/compact$")
    key = "input"
    rounds = ResponsesRounds
    takes_text_as_history = True
    setup_fields = ("tools", "instructions")
    prompt_fields = ("instructions",)
    reply_limit_fields = ("max_output_tokens",)
    stateful_fields = ("previous_response_id", "conversation")
    opening_events = OPENING_EVENTS

    def setup_as_cached(self, fields: Mapping[str, bytes]) -> bytes:
        return without_deferred(fields.get("tools", b"")) + fields.get("instructions", b"")

    def cache_life(self, fields: Mapping[str, bytes], last_messages: bytes) -> CacheLife | None:
        return asked_cache_life(fields)

    def read(self, item: JsonObject) -> Message:
        return read_item(item)

    def split_up(self, item: JsonObject) -> list[JsonObject]:
        if kind_of(item) == "message":
            return [{"type": "message"} | each for each in super().split_up(item)]
        # An id may not come twice, and it ties an item to reasoning that has been folded.
        return [content.without(item, "id") if item.get("type") in _WITH_OPTIONAL_ID else item]

    def attachments(self, item: JsonObject) -> Iterator[content.Attachment]:
        return BLOCKS.attachments(item.get("content") or item.get("output"))

    def with_results_quoted(self, item: JsonObject, quotes: Mapping[str, str]) -> JsonObject:
        quoted = self.message("user", list(quotes.values()))
        media = filter(BLOCKS.attachment, as_objects(item.get("output")))
        return self.with_blocks(quoted, [*media, *self.blocks(quoted)])

    def trim(self, item: JsonObject, trim: Trim) -> JsonObject:
        text = trim.results.get(as_text(item.get("call_id")))
        if text and item.get("type") in TEXT_OUTPUTS:
            return item | {"output": text}
        return BLOCKS.swap_media(item, trim.media)

    def with_annotation(self, item: JsonObject, text: str) -> JsonObject:
        key = "output" if item.get("type") in TEXT_OUTPUTS else "content" if kind_of(item) == "message" else None
        return item | {key: BLOCKS.appended(item.get(key), text)} if key and not goes_to_code(item) else item

    def without_reasoning(self, item: JsonObject) -> JsonObject | None:
        if item.get("type") == "reasoning":
            return None
        # By its id the provider would look for the reasoning that went with an item.
        is_linked = item.get("role") == "assistant" or "call_id" in item or item.get("type") == "tool_search_call"
        return content.without(item, "id") if is_linked and not kind_of(item).startswith("program") else item

    def message(self, role: str, texts: Sequence[str]) -> JsonObject:
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}

    def write(self, turns: Sequence[Turn], *, joins_user_turns: bool) -> list[tuple[int, JsonObject]]:
        return writer.write(turns)

    def offer(self, tools: Sequence[tuple[JsonObject, JsonObject]]) -> list[JsonObject]:
        """Strict is the default here, and would make every argument required."""
        return [{"type": "function", **label, "parameters": schema, "strict": False} for label, schema in tools]

    def without_marks(self, item: JsonObject) -> JsonObject:
        return BLOCKS.without_marks(item)

    def with_marks(
        self, head: JsonObject, stable: int, fields: Mapping[str, bytes], before: bytes, after: Sequence[bytes]
    ) -> JsonObject:
        return with_breakpoints(head, stable, fields, [before, *after])

    def read_answer(self, answer: JsonObject) -> Answer:
        usage = as_object(answer.get("usage"))
        total = as_count(usage.get("input_tokens"))
        details = as_object(usage.get("input_tokens_details"))
        read = as_count(details.get("cached_tokens"))
        counted = Usage(total, read, cache_writes(details), as_count(usage.get("output_tokens"))) if total else None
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
