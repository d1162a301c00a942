"""OpenAI Chat Completions."""

import json
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby

from longthread.core.turns import Call, Reply, Result, System, Tool, Turn, User
from longthread.evaluation.simulator.billing import Model, Usage
from longthread.evaluation.simulator.request import (
    Json,
    Native,
    Part,
    Refusal,
    Request,
    as_text,
    pdf_pages,
    pieces,
    tool_names,
)

PATH = "/v1/chat/completions"
CALL_PREFIX = "call_"
CACHES_BY_MARKS = False

CREATED = 1_800_000_000


def parse(body: Json, model: Model) -> Request:
    if not body["messages"]:
        raise Refusal("Invalid 'messages': empty array.", code="empty_array")
    tools = body.get("tools") or []
    parts = [Part("tools", "system", as_text(tool), tool) for tool in tools]
    for index, message in enumerate(body["messages"]):
        parts += by_block(list(_parts(message, index)), message, model)
    _check_pairs(body["messages"])
    history = list(dropwhile(lambda message: message["role"] == "system", body["messages"]))
    if not model.takes_system_messages(body["model"]) and any(message["role"] == "system" for message in history):
        raise Refusal("System message must be at the beginning.")  # the words of Qwen's chat template
    if model.demands_reasoning and any(
        each.get("tool_calls") and not each.get("reasoning_content") for each in history
    ):
        raise Refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
    return Request("chat", body, parts, tool_names(tools))


def _parts(message: Json, index: int) -> Iterator[Part]:
    role, content, calls = message["role"], message.get("content"), message.get("tool_calls")
    if role not in ("system", "developer", "user", "assistant", "tool"):
        raise Refusal(f"Invalid value for 'messages[{index}].role': '{role}'.", code="invalid_value")
    if calls == [] or content == [] or (content is None and not calls):
        raise Refusal(f"Invalid 'messages[{index}]': expected content or tool calls, but got nothing.")
    blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    images = [block["image_url"] for block in blocks if block["type"] == "image_url"]
    if images and role != "user":
        raise Refusal(f"Invalid 'messages[{index}]'. Image URLs are only allowed for messages with role 'user'.")
    if reasoning := message.get("reasoning_content"):
        yield Part("reasoning", role, reasoning, reasoning)
    call_id = message["tool_call_id"] if role == "tool" else ""
    yield Part("result" if call_id else "text", role, text, (call_id, text, images), call_id, images=len(images))
    for block in blocks:
        if block["type"] == "file":
            yield Part("document", role, "", block, pages=pdf_pages(block["file"].get("file_data", "")))
        elif block["type"] not in ("text", "image_url"):
            yield Part("other", role, as_text(block), block)
    for call in calls or []:
        yield Part("call", role, call["function"]["arguments"], call, call["id"], call["function"]["name"])


def by_block(parts: list[Part], message: Json, model: Model) -> list[Part]:
    """Where the cache goes by breakpoints, each text block of a plain message is a part, and may carry one."""
    content = message.get("content")
    blocks: list[Json] = [{"text": content}] if isinstance(content, str) else content or []
    is_plain = [part.kind for part in parts] == ["text"] and blocks and all("text" in block for block in blocks)
    if not (model.caches_at_breakpoints and is_plain):
        return parts
    marks = ((block.get("prompt_cache_breakpoint") or {}).get("mode") for block in blocks)
    texts = (block["text"] for block in blocks)
    return [Part("text", parts[0].role, text, text, mark=mark) for text, mark in zip(texts, marks, strict=True)]


def _check_pairs(messages: list[Json]) -> None:
    seen: set[str] = set()
    waiting: set[str] = set()
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                raise Refusal("Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.")
            waiting.remove(message["tool_call_id"])
        elif waiting:
            raise Refusal(
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                f"'tool_call_id'. These had no response: {', '.join(sorted(waiting))}"
            )
        for call in message.get("tool_calls") or []:
            if call["id"] in seen:
                raise Refusal(f"Duplicate value for 'tool_call_id': {call['id']}. Ids must be unique.")
            seen.add(call["id"])
            waiting.add(call["id"])


def overflow(tokens: int, window: int) -> Refusal:
    return Refusal(
        f"This model's maximum context length is {window} tokens. However, your messages resulted in {tokens} tokens. "
        "Please reduce the length of the messages.",
        code="context_length_exceeded",
    )


def too_many_images(most: int) -> Refusal:
    return Refusal(f"Exceeded maximum number of images ({most}) allowed in the request.")


def error(refusal: Refusal) -> Json:
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    return {"error": {"message": refusal.message, "type": kind, "param": None, "code": refusal.code}}


def sign(request: Request, reply: Reply) -> str:
    return ""  # reasoning travels as plain text here


def answer(request: Request, reply: Reply, usage: Usage, serial: str) -> Json:
    finish = "tool_calls" if reply.calls else "stop"
    return {
        "id": f"chatcmpl-{serial}",
        "object": "chat.completion",
        "created": CREATED,
        "model": request.model,
        "choices": [{"index": 0, "message": _write_turn(reply), "logprobs": None, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": usage.tokens,
            "completion_tokens": usage.output,
            "total_tokens": usage.tokens + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        },
    }


def events(request: Request, answer: Json) -> Iterator[Json | str]:
    head = {key: answer[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    (choice,) = answer["choices"]
    for delta in _deltas(choice["message"]):
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if (request.json.get("stream_options") or {}).get("include_usage"):
        yield head | {"choices": [], "usage": answer["usage"]}
    yield "[DONE]"


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant", "content": None if message["content"] is None else ""}
    for key in ("reasoning_content", "content"):
        yield from ({key: piece} for piece in pieces(message.get(key) or ""))
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        for piece in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def write(system: str, tools: Sequence[Tool], turns: Sequence[Turn], stream: bool) -> Json:
    messages = [_write_turn(System(system))] if system else []
    for _, group in groupby(turns, type):
        run = list(group)
        for turn in run:
            messages += turn.items if isinstance(turn, Native) and turn.dialect == "chat" else [_write_turn(turn)]
        # A tool message cannot hold an image, so agents send those in a user message after the results.
        if images := tuple(image for turn in run if isinstance(turn, Result) for image in turn.images):
            messages.append(_write_turn(User("Attached image(s) from tool result:", images)))
    body: Json = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    if tools:
        functions = ({"name": tool.name, "description": tool.description, "parameters": tool.schema} for tool in tools)
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    return body | {"messages": messages}


def _write_turn(turn: Turn) -> Json:
    match turn:
        case User():
            images = [{"type": "image_url", "image_url": {"url": image.url}} for image in turn.images]
            return {"role": "user", "content": [{"type": "text", "text": turn.text}, *images] if images else turn.text}
        case System():
            return {"role": "system", "content": turn.text}
        case Result():
            return {"role": "tool", "tool_call_id": turn.call_id, "content": turn.text}
        case Reply():
            message: Json = {"role": "assistant", "content": turn.text or (None if turn.calls else "")}
            if turn.reasoning:
                message["reasoning_content"] = turn.reasoning
            if turn.calls:
                message["tool_calls"] = [
                    {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.json}}
                    for call in turn.calls
                ]
            return message


def read(answer: Json) -> Reply:
    message = answer["choices"][0]["message"]
    calls = tuple(
        Call(call["function"]["name"], json.loads(call["function"]["arguments"]), call["id"])
        for call in message.get("tool_calls", [])
    )
    return Reply(message["content"] or "", calls, message.get("reasoning_content", ""))


def join(events: list[Json]) -> Json:
    deltas = [choice["delta"] for event in events for choice in event["choices"]]
    calls: list[Json] = []
    for call in (call for delta in deltas for call in delta.get("tool_calls", [])):
        if "id" in call:
            calls.append(call)
        else:
            calls[call["index"]]["function"]["arguments"] += call["function"]["arguments"]
    texts = {key: "".join(delta.get(key) or "" for delta in deltas) for key in ("content", "reasoning_content")}
    return {"choices": [{"message": texts | {"tool_calls": calls}}]}
