"""Anthropic Messages."""

import re
from collections.abc import Sequence

from longthread.core.dialects import content
from longthread.core.dialects.dialect import Answer, Dialect, Usage, is_early_claude, own_id
from longthread.core.folding.tail import Trim
from longthread.core.messages import Call, Message, Part, Reasoning, Role
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text, loads

_REASONING = ("thinking", "redacted_thinking")
_MOST_MARKS = 4
_MARK = re.compile(rb'"cache_control"\s*:\s*(\{[^{}]*"ephemeral"[^{}]*\})')
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}


class Anthropic(Dialect):
    name = "anthropic"
    route = re.compile(r"(?:^|/v1)/messages$")
    key = "messages"
    setup_fields = ("tools", "system")
    reply_limit_fields = ("max_tokens",)
    opening_events = ("ping",)

    def read(self, item: JsonObject) -> Message:
        role: Role = item["role"] if item.get("role") in ("assistant", "system") else "user"
        parts = [part for block in content.blocks_of(item.get("content")) for part in _read_block(block, role)]
        if role == "system" and (settings := content.without(item, "role", "content", "clear_at")):
            parts.append(content.unknown(settings))
        return Message(role, tuple(parts))

    def trim(self, item: JsonObject, trim: Trim) -> JsonObject:
        def trimmed(block: JsonObject) -> JsonObject:
            text = trim.results.get(as_text(block.get("tool_use_id")))
            return block | {"content": text} if text and block.get("type") == "tool_result" else block

        return content.swap_media(content.map_blocks(item, trimmed), trim.media, "text")

    def with_annotation(self, item: JsonObject, text: str) -> JsonObject:
        blocks = content.blocks_of(item.get("content"))
        if not blocks or blocks[-1].get("type") != "tool_result":
            return item | {"content": content.appended(blocks, text, "text")}
        # Inside the result: text after one teaches the model to expect the user there, and to stop early.
        inner = blocks[-1].get("content")
        if any(block.get("type") == "tool_reference" for block in as_objects(inner)):
            return item  # such a result may hold nothing else
        return item | {"content": [*blocks[:-1], blocks[-1] | {"content": content.appended(inner, text, "text")}]}

    def without_reasoning(self, item: JsonObject) -> JsonObject | None:
        blocks = as_objects(item.get("content"))
        kept = [block for block in blocks if block.get("type") not in _REASONING]
        if len(kept) == len(blocks):
            return item
        return item | {"content": kept} if kept else None

    def message(self, role: str, texts: Sequence[str]) -> JsonObject:
        return {"role": role, "content": [{"type": "text", "text": text} for text in texts]}

    def join_instructions(self, items: list[JsonObject]) -> list[JsonObject]:
        """A system message has to stand between a user message and a reply, so there can be only one."""
        lasting = [item for item in items if item.get("clear_at", "never") == "never"]
        joined = {key: value for item in lasting for key, value in item.items()}
        blocks = [block for item in lasting for block in content.blocks_of(item.get("content"))]
        return [joined | {"content": blocks}] if lasting else []

    def binds_reasoning(self, model: str) -> bool:
        return not is_early_claude(model)

    def spare_cache_mark(self, before: Sequence[bytes], tail: Sequence[bytes], top_level: object) -> JsonObject | None:
        following = [mark for json in tail for mark in _MARK.findall(json)]
        used = len(following) + sum(len(_MARK.findall(json)) for json in before) + bool(top_level)
        # A copy of the next mark, since longer-lived marks have to come before shorter-lived ones.
        mark = as_object(loads(following[0]) if following else top_level)
        return mark if mark and used < _MOST_MARKS else None

    def read_answer(self, answer: JsonObject) -> Answer:
        blocks = as_objects(answer.get("content"))
        return Answer([{"role": "assistant", "content": blocks}] * bool(blocks), _usage(as_object(answer.get("usage"))))

    def read_stream(self, events: list[JsonObject]) -> Answer:
        blocks: dict[int, JsonObject] = {}
        deltas: dict[int, list[JsonObject]] = {}
        usage: JsonObject = {}
        for event in events:
            index = as_count(event.get("index"))
            match event.get("type"):
                case "message_start":
                    usage = as_object(as_object(event.get("message")).get("usage"))
                case "content_block_start":
                    blocks[index] = as_object(event.get("content_block"))
                case "content_block_delta":
                    deltas.setdefault(index, []).append(as_object(event.get("delta")))
                case "message_delta":
                    usage |= {key: value for key, value in as_object(event.get("usage")).items() if value}
                case "message_stop":
                    whole = [_assemble(block, deltas.get(index, [])) for index, block in blocks.items()]
                    return self.read_answer({"content": whole, "usage": usage})
                case "error":
                    return Answer(usage=_usage(usage), error=event)
        return Answer(usage=_usage(usage))

    def own_answer(
        self, text: str, model: str, asked: JsonObject, now: float
    ) -> tuple[JsonObject, list[JsonObject | str]]:
        usage, stop = {"input_tokens": 0, "output_tokens": 0}, {"stop_reason": "end_turn", "stop_sequence": None}
        message = {"id": own_id("msg_"), "type": "message", "role": "assistant", "model": model, "usage": usage}
        return message | stop | {"content": [{"type": "text", "text": text}]}, [
            {"type": "message_start", "message": message | dict.fromkeys(stop) | {"content": []}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]

    def error(self, status: int, message: str) -> JsonObject:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


def _read_block(block: JsonObject, role: Role) -> list[Part]:
    match block.get("type"):
        case "thinking" | "redacted_thinking":
            return [Reasoning(as_text(block.get("thinking") or block.get("data")))]
        case "tool_use":
            return [Call(as_text(block.get("id")), as_text(block.get("name")), as_object(block.get("input")))]
        case "tool_result":
            failed = bool(block.get("is_error"))
            return [content.read_result(block.get("tool_use_id"), block.get("content"), failed=failed)]
    return content.read_block(block, role)


def _assemble(block: JsonObject, deltas: list[JsonObject]) -> JsonObject:
    for key in ("text", "thinking", "signature", "content"):
        if added := "".join(as_text(delta.get(key)) for delta in deltas):
            block[key] = as_text(block.get(key)) + added
    if arguments := "".join(as_text(delta.get("partial_json")) for delta in deltas):
        block["input"] = content.read_arguments(arguments)
    if citations := [delta["citation"] for delta in deltas if "citation" in delta]:
        block["citations"] = citations
    return block


def _usage(usage: JsonObject) -> Usage | None:
    read, written = as_count(usage.get("cache_read_input_tokens")), as_count(usage.get("cache_creation_input_tokens"))
    total = as_count(usage.get("input_tokens")) + read + written
    return Usage(total, read, written, as_count(usage.get("output_tokens"))) if total else None
