"""OpenAI Chat Completions, and the many servers that speak it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from longthread.core.dialects import content
from longthread.core.dialects.chat.blocks import BLOCKS, ROLES, asked_cache_life, cache_writes, with_breakpoints
from longthread.core.dialects.chat.rounds import ChatRounds, opens_a_call
from longthread.core.dialects.chat.writer import write_turn
from longthread.core.dialects.dialect import Answer, CacheLife, Dialect, Usage, own_id
from longthread.core.folding.tail import Trim
from longthread.core.messages import Call, Message, Part, Reasoning
from longthread.core.turns import Turn
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text

_STREAMED_TEXTS = ("content", "reasoning_content", "reasoning", "refusal")
_REASONING_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary"}


class Chat(Dialect):
    name = "chat"
    route = re.compile(r"/chat/completions$")
    key = "messages"
    rounds = ChatRounds
    optional_roles = (b'"system"', b'"developer"')
    setup_fields = ("tools",)
    reply_limit_fields = ("max_completion_tokens", "max_tokens")
    opening_events = ("ping",)

    def cache_life(self, fields: Mapping[str, bytes], last_messages: bytes) -> CacheLife | None:
        return asked_cache_life(fields)

    def read(self, item: JsonObject) -> Message:
        if item.get("role") in ("tool", "function"):
            return Message("user", (BLOCKS.read_result(_result_id(item), item.get("content")),))
        role = ROLES.get(as_text(item.get("role")), "user")
        reasoning = as_text(item.get("reasoning_content") or item.get("reasoning"))
        parts: list[Part] = [*BLOCKS.read_content(item.get("content") or item.get("refusal"), role)]
        parts += map(_read_call, as_objects(item.get("tool_calls")))
        if legacy := as_object(item.get("function_call")):
            parts.append(_read_call({"id": legacy.get("name"), "function": legacy}))
        return Message(role, (Reasoning(reasoning), *parts) if reasoning else tuple(parts))

    def attachments(self, item: JsonObject) -> Iterator[content.Attachment]:
        return BLOCKS.attachments(item.get("content"))

    def trim(self, item: JsonObject, trim: Trim) -> JsonObject:
        if text := trim.results.get(_result_id(item)):
            return item | {"content": text}
        return BLOCKS.swap_media(item, trim.media)

    def with_annotation(self, item: JsonObject, text: str) -> JsonObject:
        return item | {"content": BLOCKS.appended(item.get("content"), text)}

    def without_reasoning(self, item: JsonObject) -> JsonObject | None:
        # Only the signed forms that gateways use. DeepSeek and Kimi refuse a call without its `reasoning_content`.
        return content.without(item, "reasoning_details", "thinking_blocks")

    def message(self, role: str, texts: Sequence[str]) -> JsonObject:
        return {"role": role, "content": [{"type": "text", "text": text} for text in texts]}

    def write(self, turns: Sequence[Turn], *, joins_user_turns: bool) -> list[tuple[int, JsonObject]]:
        return list(enumerate(map(write_turn, turns)))

    def offer(self, tools: Sequence[tuple[JsonObject, JsonObject]]) -> list[JsonObject]:
        return [{"type": "function", "function": label | {"parameters": schema}} for label, schema in tools]

    def without_marks(self, item: JsonObject) -> JsonObject:
        return BLOCKS.without_marks(item)

    def with_marks(
        self, head: JsonObject, stable: int, fields: Mapping[str, bytes], before: bytes, after: Sequence[bytes]
    ) -> JsonObject:
        return with_breakpoints(head, stable, fields, [before, *after])

    def read_answer(self, answer: JsonObject) -> Answer:
        replies = [as_object(choice.get("message")) for choice in as_objects(answer.get("choices"))[:1]]
        return Answer([reply for reply in replies if self.read(reply).parts], _usage(answer))

    def read_stream(self, events: list[JsonObject]) -> Answer:
        usage = next(filter(None, map(_usage, reversed(events))), None)
        choices = [choice for event in events for choice in as_objects(event.get("choices")) if not choice.get("index")]
        error = next((event for event in events if event.get("error")), None)
        if error or not any(choice.get("finish_reason") for choice in choices):
            return Answer(usage=usage, error=error)
        deltas = [as_object(choice.get("delta")) for choice in choices]
        reply: JsonObject = {"role": "assistant", "content": None}
        for key in _STREAMED_TEXTS:
            if text := "".join(as_text(delta.get(key)) for delta in deltas):
                reply[key] = text
        if details := _assemble_reasoning(deltas):
            reply["reasoning_details"] = details
        if calls := _assemble_calls(deltas):
            reply["tool_calls"] = calls
        return Answer([reply] * bool(self.read(reply).parts), usage)

    def own_answer(
        self, text: str, model: str, asked: JsonObject, now: float
    ) -> tuple[JsonObject, list[JsonObject | str]]:
        head = {"id": own_id("chatcmpl-"), "created": int(now), "model": model}
        usage = {"usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}
        reply, chunk = {"role": "assistant", "content": text}, head | {"object": "chat.completion.chunk"}
        whole = {"object": "chat.completion", "choices": [{"index": 0, "message": reply, "finish_reason": "stop"}]}
        return head | whole | usage, [
            chunk | {"choices": [{"index": 0, "delta": reply, "finish_reason": None}]},
            chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]} | usage,
            "[DONE]",
        ]


def _result_id(item: JsonObject) -> str:
    return as_text(item.get("name") if item.get("role") == "function" else item.get("tool_call_id"))


def _read_call(call: JsonObject) -> Call:
    tool = as_object(call.get("function") or call.get("custom"))
    arguments = content.read_arguments(tool.get("arguments") or tool.get("input"))
    return Call(as_text(call.get("id")), as_text(tool.get("name")), arguments)


def _assemble_reasoning(deltas: list[JsonObject]) -> list[JsonObject]:
    """A gateway's signed reasoning. A run of pieces of one type is one text, which its signature ends."""
    details: list[JsonObject] = []
    for piece in (piece for delta in deltas for piece in as_objects(delta.get("reasoning_details"))):
        last = details[-1] if details else {}
        key = _REASONING_TEXTS.get(as_text(piece.get("type")))
        if key and piece["type"] == last.get("type") and not last.get("signature"):
            text = as_text(last.get(key)) + as_text(piece.get(key))
            last |= {name: value for name, value in piece.items() if value} | {key: text}
        else:
            details.append(dict(piece))
    return details


def _assemble_calls(deltas: list[JsonObject]) -> list[JsonObject]:
    calls: list[JsonObject] = []
    open_calls: dict[int, JsonObject] = {}
    for piece in (piece for delta in deltas for piece in as_objects(delta.get("tool_calls"))):
        index, function = as_count(piece.get("index")), as_object(piece.get("function"))
        if opens_a_call(piece, open_calls.get(index)):
            open_calls[index] = {"id": piece.get("id"), "type": "function", "function": {"name": "", "arguments": ""}}
            calls.append(open_calls[index])
        if "extra_content" in piece:  # where Gemini puts its signature
            open_calls[index]["extra_content"] = piece["extra_content"]
        whole = open_calls[index]["function"]
        whole["name"] = whole["name"] or as_text(function.get("name"))
        whole["arguments"] += as_text(function.get("arguments"))
    return calls


def _usage(answer: JsonObject) -> Usage | None:
    usage = as_object(answer.get("usage"))
    details = as_object(usage.get("prompt_tokens_details"))
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    total = as_count(usage.get("prompt_tokens"))
    return (
        Usage(total, as_count(cached), cache_writes(details), as_count(usage.get("completion_tokens")))
        if total
        else None
    )
