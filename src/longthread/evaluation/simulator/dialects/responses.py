"""OpenAI Responses."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from longthread.core.turns import Call, Image, Reply, Result, System, Tool, Turn, User
from longthread.evaluation.simulator.billing import Model, Usage
from longthread.evaluation.simulator.dialects import chat
from longthread.evaluation.simulator.request import (
    Json,
    Native,
    Part,
    Refusal,
    Request,
    as_text,
    digest,
    pdf_pages,
    pieces,
    tool_names,
)

PATH = "/v1/responses"
CALL_PREFIX = "call_"
CACHES_BY_MARKS = False

# For each kind of call: the field that holds its input, and the name of the events that stream it.
_CALLS = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
_LOADING = ("additional_tools", "tool_search_output")
_SEAL = "sealed:"  # stands for the encryption of a compaction item, which only the provider can make

error, too_many_images = chat.error, chat.too_many_images


def parse(body: Json, model: Model) -> Request:
    given = body["input"]
    items: list[Json] = [{"role": "user", "content": given}] if isinstance(given, str) else given
    if not items:
        raise Refusal("Invalid 'input': empty array.", code="empty_array")
    tools = list(body.get("tools") or [])
    parts = [Part("tools", "system", as_text(tool), tool) for tool in tools if not tool.get("defer_loading")]
    if instructions := body.get("instructions"):
        parts.append(Part("text", "system", instructions, instructions))
    history = [part for item in items for part in chat.by_block([_part(item)], item, model)]
    if repeated := [name for name, count in Counter(item.get("id") for item in items).items() if name and count > 1]:
        raise Refusal(f"Duplicate item found with id {repeated[0]}. Ids must be unique.")
    if not body.get("previous_response_id"):  # otherwise the calls are in a history that only the provider holds
        _check_pairs(items)
    _check_reasoning(history, stored=body.get("store") is not False)
    # openai SDK, `ResponseToolSearchOutputItemParam`: a deferred tool is loaded by the item that holds its definition.
    added = [tool for item in items if item.get("type") in _LOADING for tool in item["tools"]]
    deferred = tool_names(tool for tool in tools if tool.get("defer_loading"))
    # openai SDK, `ResponseConfigurationUpdateItemParam`: each setting stays until a later update changes it.
    settings = [body, *(item for item in items if item.get("type") == "configuration_update")]
    efforts = [effort for each in settings if (effort := (each.get("reasoning") or {}).get("effort"))]
    return Request(
        "responses",
        body,
        parts + history,
        tool_names(tools + added),
        unloaded=[name for name in deferred if name not in tool_names(added)],
        effort=efforts[-1] if efforts else None,
    )


def _part(item: Json) -> Part:
    kind = item.get("type", "message")
    if kind == "message":
        if item["role"] not in ("system", "developer", "user", "assistant"):
            raise Refusal(f"Invalid value for 'role': '{item['role']}'.", code="invalid_value")
        text, images = _read_content(item["content"], "output_text" if item["role"] == "assistant" else "input_text")
        blocks = [] if isinstance(item["content"], str) else item["content"]
        pages = sum(pdf_pages(block.get("file_data", "")) for block in blocks if block["type"] == "input_file")
        return Part("text", item["role"], text, (text, images, pages), images=len(images), pages=pages)
    if kind in _CALLS:
        text = item[_CALLS[kind][0]]
        return Part("call", "assistant", text, (item["call_id"], item["name"], text), item["call_id"], item["name"])
    if kind.removesuffix("_output") in _CALLS:
        text, images = _read_content(item["output"], "input_text")
        return Part("result", "tool", text, (item["call_id"], text, images), item["call_id"], images=len(images))
    if kind == "reasoning":
        return Part("reasoning", "assistant", "".join(block["text"] for block in item["summary"]), item)
    if kind == "compaction":
        if not item["encrypted_content"].startswith(_SEAL):
            raise Refusal("The encrypted content could not be verified.", code="invalid_encrypted_content")
        return Part("text", "user", item["encrypted_content"].removeprefix(_SEAL), item["encrypted_content"])
    if kind == "additional_tools":
        return Part("tools", "system", as_text(item["tools"]), item["tools"])
    return Part("other", "assistant" if kind.endswith(("_call", "program")) else "tool", as_text(item), item)


def _read_content(content: str | list[Json], text_type: str) -> tuple[str, list[Json]]:
    if isinstance(content, str):
        return content, []
    texts = [block for block in content if "text" in block]
    if wrong := [block["type"] for block in texts if block["type"] != text_type]:
        raise Refusal(f"Invalid value: '{wrong[0]}'. Supported here: '{text_type}'.", code="invalid_value")
    return "\n".join(block["text"] for block in texts), [block for block in content if block["type"] == "input_image"]


def _check_pairs(items: list[Json]) -> None:
    """An `async` call (openai SDK) may wait for its outputs. A custom one may have several, as Codex's `exec` has."""
    calls: dict[str, Json] = {}
    answered: set[str] = set()
    for item in (item for item in items if item.get("call_id")):
        call_id, call = item["call_id"], calls.get(item["call_id"])
        if (program := (item.get("caller") or {}).get("caller_id")) and program not in calls:
            raise Refusal(f"No program found with call_id {program}.")
        if not item["type"].endswith("_output"):
            if call:
                raise Refusal(f"Duplicate call_id {call_id}. Ids must be unique.")
            calls[call_id] = item
        elif call and (call_id not in answered or call.get("async") or call["type"] == "custom_tool_call"):
            answered.add(call_id)
        else:
            raise Refusal(f"No tool call found for function call output with call_id {call_id}.")
    for call_id, call in calls.items():
        if call_id not in answered and call["type"] in _CALLS and not call.get("async"):
            raise Refusal(f"No tool output found for function call {call_id}.")


def _check_reasoning(history: list[Part], stored: bool) -> None:
    for part, following in pairwise([*history, Part("other", "end", "", None)]):
        if part.kind != "reasoning":
            continue
        name = part.source.get("id")
        # Codex hangs up after the reasoning when a subagent's report comes in.
        interrupted = following.kind == "other" and (following.source or {}).get("type") == "agent_message"
        if following.role != "assistant" and not interrupted:
            raise Refusal(f"Item '{name}' of type 'reasoning' was provided without its required following item.")
        if not stored and not part.source.get("encrypted_content"):
            raise Refusal(f"Item with id '{name}' not found. Items are not persisted when `store` is false.", 404)


def overflow(tokens: int, window: int) -> Refusal:
    """Unlike the other dialects, this one does not say what the window is."""
    return Refusal(
        "Your input exceeds the context window of this model. Please adjust your input and try again.",
        code="context_length_exceeded",
    )


def sign(request: Request, reply: Reply) -> str:
    return digest(b"".join(request.digests).hex(), reply.reasoning).hex() if reply.reasoning else ""


def answer(request: Request, reply: Reply, usage: Usage, serial: str) -> Json:
    prefixes = {"message": "msg", "function_call": "fc", "custom_tool_call": "ctc"}
    output = [
        item | {"id": f"{prefixes[item['type']]}_{serial}_{index}", "status": "completed"} if "id" not in item else item
        for index, item in enumerate(_reply_items(reply))
    ]
    if request.parts[-1].kind == "other" and request.parts[-1].source["type"] == "compaction_trigger":
        output = [{"type": "compaction", "id": f"cmp_{serial}", "encrypted_content": _SEAL + reply.text}]
    return {
        "id": f"resp_{serial}",
        "object": "response",
        "created_at": chat.CREATED,
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": request.model,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.tokens,
            "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.tokens + usage.output,
        },
    }


def compacted(request: Request, reply: Reply, answer: Json) -> Json:
    """openai SDK, `CompactedResponse`: the user's messages, then one item that stands for the rest."""
    said = [part.text for part in request.parts if (part.kind, part.role) == ("text", "user")]
    kept = [{"type": "message", "role": "user", "content": _content(text)} for text in said]
    items: list[Json] = [*kept, {"type": "compaction", "encrypted_content": _SEAL + reply.text}]
    output = [item | {"id": f"cmp_{answer['id']}_{index}"} for index, item in enumerate(items)]
    return {key: answer[key] for key in ("id", "created_at", "usage")} | {
        "object": "response.compaction",
        "output": output,
    }


def events(request: Request, answer: Json) -> Iterator[Json | str]:
    opening: Json = answer | {"status": "in_progress", "output": [], "usage": None}
    stream: list[Json] = [{"type": kind, "response": opening} for kind in ("response.created", "response.in_progress")]
    for index, item in enumerate(answer["output"]):
        empty, inner = _split(item)
        stream.append({"type": "response.output_item.added", "output_index": index, "item": item | empty})
        stream += [event | {"output_index": index, "item_id": item["id"]} for event in inner]
        stream.append({"type": "response.output_item.done", "output_index": index, "item": item})
    stream.append({"type": "response.completed", "response": answer})
    return (event | {"sequence_number": number} for number, event in enumerate(stream))


def _split(item: Json) -> tuple[Json, list[Json]]:
    if item["type"] in _CALLS:
        key, name = _CALLS[item["type"]]
        deltas = [{"type": f"{name}.delta", "delta": piece} for piece in pieces(item[key])]
        return {key: "", "status": "in_progress"}, [
            *deltas,
            {"type": f"{name}.done", key: item[key], "name": item["name"]},
        ]
    if item["type"] == "compaction":
        return {}, []
    if item["type"] == "reasoning":
        inner = _text_events(item["summary"][0], "reasoning_summary_part", "reasoning_summary_text")
        return {"summary": []}, [event | {"summary_index": 0} for event in inner]
    inner = _text_events(item["content"][0], "content_part", "output_text")
    return {"content": [], "status": "in_progress"}, [event | {"content_index": 0, "logprobs": []} for event in inner]


def _text_events(block: Json, part: str, text: str) -> list[Json]:
    return [
        {"type": f"response.{part}.added", "part": block | {"text": ""}},
        *({"type": f"response.{text}.delta", "delta": piece} for piece in pieces(block["text"])),
        {"type": f"response.{text}.done", "text": block["text"]},
        {"type": f"response.{part}.done", "part": block},
    ]


def write(system: str, tools: Sequence[Tool], turns: Sequence[Turn], stream: bool) -> Json:
    items: list[Json] = []
    custom: set[str] = set()
    for turn in turns:
        match turn:
            case Native(dialect="responses"):
                items += turn.items
            case User():
                items.append({"type": "message", "role": "user", "content": _content(turn.text, turn.images)})
            case System():
                items.append({"type": "message", "role": "developer", "content": _content(turn.text)})
            case Reply():
                items += _reply_items(turn)
                custom.update(call.id for call in turn.calls if isinstance(call.arguments, str))
            case Result():
                kind = "custom_tool_call_output" if turn.call_id in custom else "function_call_output"
                output = _content(turn.text, turn.images) if turn.images else turn.text
                items.append({"type": kind, "call_id": turn.call_id, "output": output})
    body: Json = {"stream": stream, "store": False, "include": ["reasoning.encrypted_content"]}
    if system:
        body["instructions"] = system
    if tools:
        body["tools"] = [
            {"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in tools
        ]
    return body | {"input": items}


def _content(text: str, images: Sequence[Image] = ()) -> list[Json]:
    return [
        {"type": "input_text", "text": text},
        *({"type": "input_image", "image_url": image.url} for image in images),
    ]


def _reply_items(reply: Reply) -> list[Json]:
    items: list[Json] = []
    if reply.signature:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        items.append(
            {
                "type": "reasoning",
                "id": f"rs_{reply.signature}",
                "summary": summary,
                "encrypted_content": reply.signature,
            }
        )
    if reply.text or not reply.calls:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "role": "assistant", "content": content})
    for call in reply.calls:
        head = {"call_id": call.id, "name": call.name} | ({"namespace": call.namespace} if call.namespace else {})
        if isinstance(call.arguments, str):
            items.append({"type": "custom_tool_call", **head, "input": call.arguments})
        else:
            items.append({"type": "function_call", **head, "arguments": call.json})
    return items


def read(answer: Json) -> Reply:
    items = answer["output"]
    calls = tuple(
        Call(
            item["name"],
            item["input"] if "input" in item else json.loads(item["arguments"]),
            item["call_id"],
            item.get("namespace", ""),
        )
        for item in items
        if item["type"] in _CALLS
    )
    text, reasoning = (
        "".join(block["text"] for item in items for block in item.get(key, [])) for key in ("content", "summary")
    )
    return Reply(text, calls, reasoning, "".join(item.get("encrypted_content", "") for item in items))


def join(events: list[Json]) -> Json:
    return {"output": [event["item"] for event in events if event["type"] == "response.output_item.done"]}
