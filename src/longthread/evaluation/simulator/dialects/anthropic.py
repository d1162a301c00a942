"""Anthropic Messages."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import groupby, takewhile

from longthread.core.turns import Call, Image, Reply, Result, System, Tool, Turn, User
from longthread.evaluation.simulator.billing import Model, Usage
from longthread.evaluation.simulator.request import (
    Json,
    Native,
    Part,
    Refusal,
    Request,
    as_text,
    chain,
    digest,
    pdf_pages,
    pieces,
    tool_names,
)

PATH = "/v1/messages"
CALL_PREFIX = "toolu_"
CACHES_BY_MARKS = True

MAX_MARKS = 4
_CALL_ID = re.compile(r"[a-zA-Z0-9_-]+")
_BILLING_HEADER = "x-anthropic-billing-header:"
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_ERROR_TYPES = {404: "not_found_error", 413: "request_too_large", 500: "api_error"}


def parse(body: Json, model: Model) -> Request:
    if not body["messages"]:
        raise Refusal("messages: at least one message is required")
    tools = body.get("tools") or []
    # anthropic SDK, `BetaToolParam.defer_loading`: such a tool is no part of the prompt until a reference loads it.
    deferred = [tool["name"] for tool in tools if tool.get("defer_loading")]
    shown = [tool for tool in tools if not tool.get("defer_loading")]
    parts = [Part("tools", "system", as_text(_unmarked(tool)), _unmarked(tool), mark=_mark(tool)) for tool in shown]
    system = _blocks(body.get("system") or [])
    if system and system[0]["text"].startswith(_BILLING_HEADER):
        system = system[1:]  # read by the provider's gateway, never by the model
    parts += [_part(block, "system", -1) for block in system]
    parts.append(
        Part("settings", "system", "", [body.get(key) for key in ("tool_choice", "thinking", "output_config")])
    )
    messages = [_message(message, index) for index, message in enumerate(body["messages"])]
    _check_pairs([message for message in messages if message])
    history = [part for message in messages for part in message]
    _check_server_tools(history)
    _check_quirks(body, messages, model)
    added = (part.source[1]["tool"] for part in history if part.source[1]["type"] == "tool_addition")
    defined = [tool["definition"] for tool in added if "definition" in tool]
    loaded = [name for part in history for name in _loaded_by(part.source[1])]
    if missing := [name for name in loaded if name not in tool_names(tools + defined)]:
        raise Refusal(f"Tool reference '{missing[0]}' not found in available tools")
    # Anthropic's compaction guide: what comes before the last compaction block is ignored.
    summaries = [at for at, part in enumerate(history) if _is_summary(part.source[1])]
    parts += history[summaries[-1] if summaries else 0 :]

    marks = sum(part.mark is not None for part in parts) + (_mark(body) is not None)
    if marks > MAX_MARKS:
        raise Refusal(f"A maximum of {MAX_MARKS} blocks with cache_control may be provided. Found {marks}.")
    parts[-1].mark = parts[-1].mark or _mark(body)
    request = Request("anthropic", body, parts, tool_names(tools), unloaded=sorted(set(deferred) - set(loaded)))
    binding = (body.get("thinking") or {}).get("block_binding") or {}
    if model.binds_reasoning and not model.demands_reasoning and (invalid := _first_invalid(request)):
        if binding.get("prefix_mismatch_behavior") != "drop_block":
            raise Refusal(
                f"messages.{invalid.source[0]}: Invalid `signature` in `thinking` block. "
                "The block is bound to a different conversation."
            )
        request = _without_reasoning_from(invalid, request)
    request.needs_beta = _BINDING_BETA if binding else ""
    return request


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _mark(block: Json) -> str | None:
    control = block.get("cache_control")
    return control.get("ttl", "5m") if control else None


def _unmarked(block: Json) -> Json:
    return {key: value for key, value in block.items() if key != "cache_control"} if "cache_control" in block else block


def _message(message: Json, index: int) -> list[Part]:
    if message["role"] not in ("user", "assistant", "system"):
        raise Refusal(f"messages.{index}.role: Input should be 'user', 'assistant' or 'system'")
    # After its compaction, Claude Code sends a system message that holds only a setting.
    if not message["content"] and not (message["role"] == "system" and "output_config" in message):
        raise Refusal(f"messages.{index}: all messages must have non-empty content")
    return [_part(block, message["role"], index) for block in _blocks(message["content"])]


def _part(block: Json, role: str, index: int) -> Part:
    mark, block = _mark(block), _unmarked(block)
    source = (index, block)
    match block["type"]:
        case "text":
            if not block["text"].strip():
                raise Refusal(f"messages.{index}: text content blocks must contain non-whitespace text")
            return Part("text", role, block["text"], source, mark=mark)
        case "image":
            return Part("image", role, "", source, images=1, mark=mark)
        case "document" if block["source"]["type"] == "base64":
            return Part("document", role, "", source, mark=mark, pages=pdf_pages(block["source"]["data"]))
        case "tool_use":
            if not _CALL_ID.fullmatch(block["id"]):
                raise Refusal(f"messages.{index}.tool_use.id: String should match pattern '^{_CALL_ID.pattern}$'")
            return Part("call", role, as_text(block["input"]), source, block["id"], block["name"], mark=mark)
        case "tool_result":
            inner = [_part(item, role, index) for item in _blocks(block["content"])] if _has_content(block) else []
            kinds = {part.source[1]["type"] for part in inner}
            # Anthropic's guides to search results and tool search: either kind of block stands alone in a result.
            if len(kinds) > 1 and (alone := kinds & {"search_result", "tool_reference"}):
                raise Refusal(f"messages.{index}: `{alone.pop()}` blocks cannot be mixed with other blocks in a result")
            source = (index, block | {"content": [part.source[1] for part in inner]})
            text = "\n".join(part.text for part in inner if part.text)
            mark = mark or next((part.mark for part in inner if part.mark), None)
            images, pages = sum(part.images for part in inner), sum(part.pages for part in inner)
            return Part("result", role, text, source, block["tool_use_id"], "", images, mark, pages)
        case "thinking" | "redacted_thinking":
            if mark:
                raise Refusal(f"messages.{index}.thinking.cache_control: Extra inputs are not permitted")
            return Part("reasoning", role, block.get("thinking", ""), source)
    return Part("other", role, as_text(block), source, mark=mark)


def _has_content(result: Json) -> bool:
    content = result.get("content")
    return bool(content.strip() if isinstance(content, str) else content)


def _check_pairs(messages: list[list[Part]]) -> None:
    seen: set[str] = set()
    waiting: list[str] = []
    running: set[str] = set()  # anthropic SDK, `BetaToolResultBlockParam.status`: later messages may send more results
    # The provider reads neighbouring messages of one role as one turn.
    turns = [
        [part for message in group for part in message] for _, group in groupby(messages, lambda parts: parts[0].role)
    ]
    for index, parts in enumerate([*turns, []]):
        first = takewhile(lambda part: (part.kind, part.role) == ("result", "user"), parts)
        opening = {part.call_id for part in first}
        if missing := [call_id for call_id in waiting if call_id not in opening]:
            raise Refusal(
                f"messages.{index - 1}: `tool_use` ids were found without `tool_result` blocks immediately after: "
                + ", ".join(missing)
            )
        running.update(waiting)
        for result in (part for part in parts if part.kind == "result"):
            if result.call_id not in running:
                raise Refusal(
                    f"messages.{index}: unexpected `tool_use_id` found in `tool_result` blocks: {result.call_id}"
                )
            if result.source[1].get("status") != "running":
                running.remove(result.call_id)
        waiting = [part.call_id for part in parts if part.kind == "call"]
        for call_id in waiting:
            if call_id in seen:
                raise Refusal(f"messages.{index}: `tool_use` ids must be unique")
            seen.add(call_id)


def _check_server_tools(history: list[Part]) -> None:
    """A server tool's result may come in a later message, and its code may call our tools (anthropic SDK, `Caller`)."""
    used: set[str] = set()
    for index, block in (part.source for part in history):
        if block["type"] in ("server_tool_use", "mcp_tool_use"):
            used.add(block["id"])
        needed = block["tool_use_id"] if block["type"].endswith("_tool_result") else None
        if (needed := needed or (block.get("caller") or {}).get("tool_id")) and needed not in used:
            raise Refusal(f"messages.{index}: `{block['type']}` has no `server_tool_use` block before it: {needed}")
    # Anthropic's guide to programmatic tool calling: while code waits, the user's message holds only results.
    last = [part for part in history if part.source[0] == history[-1].source[0]]
    by_code = {part.call_id for part in history if (part.source[1].get("caller") or {}).get("tool_id")}
    if any(part.kind == "result" and part.call_id in by_code for part in last) and last[-1].kind != "result":
        raise Refusal("When responding to programmatic tool calls, only `tool_result` blocks are allowed.")


def _check_quirks(body: Json, messages: list[list[Part]], model: Model) -> None:
    if not model.takes_system_messages(body["model"]) and any(each["role"] == "system" for each in body["messages"]):
        raise Refusal("role 'system' is not supported on this model")
    kinds = ({part.kind for part in parts} for parts in messages)
    if model.demands_reasoning and any("call" in each and "reasoning" not in each for each in kinds):
        raise Refusal("The `content[].thinking` in the thinking mode must be passed back to the API.")
    # anthropic SDK, the `compaction` parameter: the signed block that it gives is sent first in `messages`.
    history = [part.source[1] for parts in messages for part in parts]
    if any(_is_summary(block) and block.get("signature") for block in history[1:]):
        raise Refusal("A signed `compaction` block must be the first block of `messages`.")


def _is_summary(block: Json) -> bool:
    return block["type"] == "compaction" and bool(block.get("content"))


def _loaded_by(block: Json) -> list[str]:
    if block["type"] == "tool_addition" and block["tool"]["type"] == "tool_reference":
        return [block["tool"]["name"]]
    if block["type"] == "tool_search_tool_result":
        return [reference["tool_name"] for reference in block["content"].get("tool_references", [])]
    inner = block["content"] if block["type"] == "tool_result" else []
    return [reference["tool_name"] for reference in inner if reference["type"] == "tool_reference"]


def _seal(prefix: bytes, reasoning: str) -> str:
    return chain(prefix, digest(reasoning)).hex()


def _bindings(request: Request) -> Iterator[tuple[Part | None, bytes, str]]:
    """Each block of reasoning, then None for the next one, with the prefix and the earlier block that it follows."""
    prefix, previous = b"", ""
    for part, link in zip(request.parts, request.digests, strict=True):
        if part.kind == "reasoning":
            yield part, prefix, previous
            previous = _signature(part)[0]
        elif part.kind != "settings":
            prefix = chain(prefix, link)
    yield None, prefix, previous


def _signature(part: Part) -> tuple[str, str]:
    _, block = part.source
    seal, _, follows = (block.get("signature") or block.get("data", "")).partition(".")
    return seal, follows


def _first_invalid(request: Request) -> Part | None:
    for part, prefix, previous in _bindings(request):
        if part:
            seal, follows = _signature(part)
            if seal != _seal(prefix, part.text) or previous not in ("", follows):
                return part
    return None


def _without_reasoning_from(invalid: Part, request: Request) -> Request:
    """One invalid block voids every later one."""
    start = request.parts.index(invalid)
    parts = [part for at, part in enumerate(request.parts) if at < start or part.kind != "reasoning"]
    return replace(request, parts=parts, dropped_reasoning=len(request.parts) - len(parts))


def sign(request: Request, reply: Reply) -> str:
    """`SEAL.PREVIOUS`: the seal covers all before the block except reasoning, and the rest names the block before it.

    So the oldest blocks may be dropped, but a gap fails, and so does putting a block back.
    """
    if not reply.reasoning:
        return ""
    *_, (_, prefix, previous) = _bindings(request)
    return f"{_seal(prefix, reply.reasoning)}.{previous}"


def overflow(tokens: int, window: int) -> Refusal:
    return Refusal(f"prompt is too long: {tokens} tokens > {window} maximum")


def too_many_images(most: int) -> Refusal:
    return Refusal(
        "messages.1.content.1.image.source.base64.data: At least one of the image dimensions exceed max allowed size "
        "for many-image requests: 2000 pixels"
    )


def error(refusal: Refusal) -> Json:
    kind = _ERROR_TYPES.get(refusal.status, "invalid_request_error")
    details = {"details": {"error_code": refusal.code}} if refusal.code else {}
    return {"type": "error", "error": {"type": kind, "message": refusal.message, **details}}


def answer(request: Request, reply: Reply, usage: Usage, serial: str) -> Json:
    return {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": _reply_blocks(reply),
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.uncached,
            "cache_creation_input_tokens": usage.cache_write,
            "cache_read_input_tokens": usage.cache_read,
            "output_tokens": usage.output,
        },
    }


def in_passes(answer: Json, passes: int) -> Json:
    """Each later pass reads the whole prompt from the cache. The totals are the sum of all passes."""
    first = answer["usage"]
    prompt = sum(first.values()) - first["output_tokens"]
    each = [first, *[dict.fromkeys(first, 0) | {"cache_read_input_tokens": prompt}] * (passes - 1)]
    totals = {key: sum(usage[key] for usage in each) for key in first}
    return answer | {"usage": totals | {"iterations": [{"type": "message", **usage} for usage in each]}}


def events(request: Request, answer: Json) -> Iterator[Json | str]:
    opening = {"content": [], "stop_reason": None, "usage": answer["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": answer | opening}
    yield {"type": "ping"}
    for index, block in enumerate(answer["content"]):
        empty, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": answer["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": answer["usage"]["output_tokens"]},
    }
    yield {"type": "message_stop"}


def _split(block: Json) -> tuple[Json, list[Json]]:
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
    if block["type"] == "tool_use":
        return {"input": {}}, [
            {"type": "input_json_delta", "partial_json": piece} for piece in pieces(as_text(block["input"]))
        ]
    deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(block["thinking"])]
    return {"thinking": "", "signature": ""}, [*deltas, {"type": "signature_delta", "signature": block["signature"]}]


def write(system: str, tools: Sequence[Tool], turns: Sequence[Turn], stream: bool) -> Json:
    mark = {"cache_control": {"type": "ephemeral"}}
    messages: list[Json] = []
    for are_results, group in groupby(turns, lambda turn: isinstance(turn, Result)):
        written = [message for turn in group for message in _write_messages(turn) if message["content"]]
        if are_results:
            written = [{"role": "user", "content": [message["content"][0] for message in written]}]
        messages += written
    if messages:
        messages[-1]["content"][-1] |= mark
    # As Claude Code does: a lone text is a list of blocks only while it carries the mark.
    for message in messages[:-1]:
        if message["role"] != "assistant" and [block["type"] for block in message["content"]] == ["text"]:
            message["content"] = message["content"][0]["text"]
    body: Json = {"max_tokens": 4096, "stream": stream}
    if system:
        body["system"] = [{"type": "text", "text": system} | mark]
    if tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in tools
        ]
    return body | {"messages": messages}


def _write_messages(turn: Turn) -> list[Json]:
    if isinstance(turn, Native) and turn.dialect == "anthropic":
        return deepcopy(list(turn.items))  # a cache mark is about to be put on one
    return [_write_turn(turn)]


def _write_turn(turn: Turn) -> Json:
    match turn:
        case User():
            return {"role": "user", "content": _content(turn.text, turn.images)}
        case System():
            return {"role": "system", "content": _content(turn.text)}
        case Reply():
            return {"role": "assistant", "content": _reply_blocks(turn)}
        case Result():
            content = _content(turn.text, turn.images) if turn.images else turn.text
            block = {"type": "tool_result", "tool_use_id": turn.call_id, "content": content}
            return {"role": "user", "content": [block | ({"is_error": True} if turn.is_error else {})]}


def _content(text: str, images: Sequence[Image] = ()) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": text}] if text.strip() else []
    sources = ({"type": "base64", "media_type": image.media_type, "data": image.data} for image in images)
    return blocks + [{"type": "image", "source": source} for source in sources]


def _reply_blocks(reply: Reply) -> list[Json]:
    thinking = (
        [{"type": "thinking", "thinking": reply.reasoning, "signature": reply.signature}] if reply.signature else []
    )
    calls = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.input} for call in reply.calls]
    return [*thinking, *_content(reply.text), *calls]


def read(answer: Json) -> Reply:
    def joined(key: str) -> str:
        return "".join(block.get(key, "") for block in answer["content"])

    calls = (
        Call(block["name"], block["input"], block["id"]) for block in answer["content"] if block["type"] == "tool_use"
    )
    return Reply(joined("text"), tuple(calls), joined("thinking"), joined("signature"))


def join(events: list[Json]) -> Json:
    blocks = [event["content_block"] for event in events if event["type"] == "content_block_start"]
    for event in events:
        if event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            block |= {key: block.get(key, "") + piece for key, piece in event["delta"].items() if key != "type"}
    for block in blocks:
        if "partial_json" in block:
            block["input"] = json.loads(block.pop("partial_json"))
    return {"content": blocks}
