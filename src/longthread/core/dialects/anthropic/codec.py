"""Anthropic Messages."""

import re
from collections.abc import Iterator, Mapping, Sequence

from longthread.core.dialects import content
from longthread.core.dialects.anthropic import clouds, writer
from longthread.core.dialects.anthropic.blocks import BLOCKS, REASONING, loaded_tools, read_block, takes_no_text
from longthread.core.dialects.anthropic.rounds import AnthropicRounds
from longthread.core.dialects.deferred import without_deferred
from longthread.core.dialects.dialect import Answer, CacheLife, Dialect, Usage, is_early_claude, own_id
from longthread.core.folding.tail import Trim
from longthread.core.messages import Message, Role
from longthread.core.turns import Turn
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text, loads

_BILLING_LINE = re.compile(rb'x-anthropic-billing-header:[^"]*')
_HOUR_MARK = re.compile(rb'"ttl"\s*:\s*"1h"')
_DEMANDS_REASONING = re.compile(r"deepseek|kimi", re.IGNORECASE)
_MOST_MARKS = 4
_MARK = re.compile(rb'"cache_control"\s*:\s*(\{[^{}]*"ephemeral"[^{}]*\})')
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}


class Anthropic(Dialect):
    name = "anthropic"
    route = re.compile(rf"(?:^|/v1)/messages$|{clouds.ROUTE.pattern}")
    count_route = re.compile(r"(?:^|/v1)/messages/count_tokens$|/anthropic/models/count-tokens(?::|%3[Aa])rawPredict$")
    key = "messages"
    rounds = AnthropicRounds
    optional_roles = (b'"system"',)
    setup_fields = ("tools", "system")
    prompt_fields = ("system",)
    reply_limit_fields = ("max_tokens",)
    opening_events = ("ping",)

    def read_path(self, path: str) -> JsonObject:
        return clouds.read_path(path)

    def cache_life(self, fields: Mapping[str, bytes], last_messages: bytes) -> CacheLife | None:
        """The mark on the newest messages counts, since that is the one which covers the history."""
        is_long = _HOUR_MARK.search(last_messages) or _HOUR_MARK.search(fields.get("cache_control", b""))
        return CacheLife(3_600, write_price=2.0) if is_long else None

    def setup_as_cached(self, fields: Mapping[str, bytes]) -> bytes:
        return without_deferred(fields.get("tools", b"")) + self.without_noise(fields.get("system", b""))

    def without_noise(self, json: bytes) -> bytes:
        return _BILLING_LINE.sub(b"", json, count=1)

    def asks_for_history(self, fields: Mapping[str, bytes], agent: str) -> tuple[int, JsonObject] | None:
        if b'"continue"' not in fields.get("thread", b""):
            return None
        # Anthropic's SDKs always recover from a lost thread, but from an unsupported one only in their tool runner.
        is_sdk = agent.removeprefix("Async").startswith("Anthropic")
        status, code = (404, "thread_not_found") if is_sdk else (400, "thread_unsupported_request")
        error = self.error(status, "longthread cannot see the history of a thread. Send all of it with each request.")
        return status, error | {"error": error["error"] | {"details": {"error_code": code}}}

    def read(self, item: JsonObject) -> Message:
        role: Role = item["role"] if item.get("role") in ("assistant", "system") else "user"
        parts = [part for block in content.blocks_of(item.get("content")) for part in read_block(block, role)]
        if role == "system" and (settings := content.without(item, "role", "content", "clear_at")):
            parts.append(content.unknown(settings))
        return Message(role, tuple(parts))

    def attachments(self, item: JsonObject) -> Iterator[content.Attachment]:
        return BLOCKS.attachments(item.get("content"))

    def with_results_quoted(self, item: JsonObject, quotes: Mapping[str, str]) -> JsonObject:
        blocks: list[JsonObject] = []
        last = {as_text(block.get("tool_use_id")): at for at, block in enumerate(self.blocks(item))}
        for at, block in enumerate(self.blocks(item)):
            if (call_id := as_text(block.get("tool_use_id"))) not in quotes:
                blocks.append(block)
                continue
            blocks += filter(BLOCKS.attachment, as_objects(block.get("content")))
            if at == last[call_id]:  # one quote holds all the results of its call
                blocks.append(BLOCKS.text(quotes[call_id], block))
        # The results that remain have to open the message.
        return self.with_blocks(item, sorted(blocks, key=lambda block: block.get("type") != "tool_result"))

    def trim(self, item: JsonObject, trim: Trim) -> JsonObject:
        def trimmed(block: JsonObject) -> JsonObject:
            text = trim.results.get(as_text(block.get("tool_use_id")))
            can_go = block.get("type") == "tool_result" and not loaded_tools(block.get("content"))
            return block | {"content": text} if text and can_go else block

        return BLOCKS.swap_media(content.map_blocks(item, trimmed), trim.media)

    def with_annotation(self, item: JsonObject, text: str) -> JsonObject:
        blocks = content.blocks_of(item.get("content"))
        if not blocks or blocks[-1].get("type") != "tool_result":
            return item | {"content": BLOCKS.appended(blocks, text)}
        if takes_no_text(blocks[-1]):
            return item
        # Inside the result: text after one teaches the model to expect the user there, and to stop early.
        inner = BLOCKS.appended(blocks[-1].get("content"), text)
        return item | {"content": [*blocks[:-1], blocks[-1] | {"content": inner}]}

    def without_reasoning(self, item: JsonObject) -> JsonObject | None:
        blocks = as_objects(item.get("content"))
        kept = [block for block in blocks if block.get("type") not in REASONING]
        if len(kept) == len(blocks):
            return item
        return item | {"content": kept} if kept else None

    def message(self, role: str, texts: Sequence[str]) -> JsonObject:
        return {"role": role, "content": [{"type": "text", "text": text} for text in texts]}

    def write(self, turns: Sequence[Turn], *, joins_user_turns: bool) -> list[tuple[int, JsonObject]]:
        return writer.write(turns, joins_user_turns=joins_user_turns)

    def offer(self, tools: Sequence[tuple[JsonObject, JsonObject]]) -> list[JsonObject]:
        return [label | {"input_schema": schema} for label, schema in tools]

    def join_instructions(self, items: list[JsonObject]) -> list[JsonObject]:
        """A system message has to stand between a user message and a reply, so there can be only one."""
        lasting = [item for item in items if item.get("clear_at", "never") == "never"]
        joined = {key: value for item in lasting for key, value in item.items()}
        blocks = [block for item in lasting for block in content.blocks_of(item.get("content"))]
        return [joined | {"content": blocks}] if lasting else []

    def binds_reasoning(self, model: str) -> bool:
        return not (is_early_claude(model) or _DEMANDS_REASONING.search(model))

    def without_marks(self, item: JsonObject) -> JsonObject:
        return BLOCKS.without_marks(item)

    def with_marks(
        self, head: JsonObject, stable: int, fields: Mapping[str, bytes], before: bytes, after: Sequence[bytes]
    ) -> JsonObject:
        top_level = loads(fields.get("cache_control", b"null"))
        following = [mark for json in after for mark in _MARK.findall(json)]
        used = len(following) + sum(len(_MARK.findall(json)) for json in (*fields.values(), before)) + bool(top_level)
        # A copy of the next mark, since longer-lived marks have to come before shorter-lived ones.
        mark = as_object(loads(following[0]) if following else top_level)
        if not mark or used >= _MOST_MARKS:
            return head
        blocks = list(self.blocks(head))
        blocks[stable - 1] = blocks[stable - 1] | {"cache_control": mark}
        return self.with_blocks(head, blocks)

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
    """With server tools the top-level figures are a sum. The first pass of the model is the one that read the view."""
    listed = as_objects(usage.get("iterations"))
    first = next((each for each in listed if each.get("type") in ("message", "fallback_message")), None)
    counted = _pass(first) if first else None
    if not counted:
        return _pass(usage)
    return counted._replace(other_passes=tuple(filter(None, (_pass(each) for each in listed if each is not first))))


def _pass(usage: JsonObject) -> Usage | None:
    read, written = as_count(usage.get("cache_read_input_tokens")), as_count(usage.get("cache_creation_input_tokens"))
    total = as_count(usage.get("input_tokens")) + read + written
    return Usage(total, read, written, as_count(usage.get("output_tokens"))) if total else None
