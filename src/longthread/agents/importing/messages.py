"""A transcript as the messages that its agent sends, so that the session can go on through the proxy.

They need not be exact: the aligner stays on a branch while the user's words and the ids of the calls agree. Reasoning
is left out, since a provider takes it back only with a signature that is valid for the request.
"""

from collections.abc import Callable
from typing import NamedTuple

from longthread.agents.readers import Event, Transcript
from longthread.agents.transcripts.transcript import NO_RESULT
from longthread.core.turns import Call, Image, Reply, Result, Turn, User
from longthread.jsontext import JsonObject


class Item(NamedTuple):
    time: float
    message: JsonObject


def write_messages(transcript: Transcript) -> list[Item]:
    write, items = _WRITERS[transcript.dialect], list[Item]()
    previous = None
    for time, turn in _settled(transcript.events):
        messages = write(turn)
        if transcript.dialect == "anthropic" and _share_message(previous, turn, transcript.joins_user_turns):
            items[-1].message["content"] += messages[0]["content"]
        elif transcript.dialect == "gemini" and items and items[-1].message["role"] == messages[0]["role"]:
            items[-1].message["parts"] += messages[0]["parts"]
        else:
            items += [Item(time, message) for message in messages]
        previous = turn
    _match_custom_calls([item.message for item in items])
    _name_results([part for item in items for part in item.message.get("parts", ())])
    return items


def _match_custom_calls(messages: list[JsonObject]) -> None:
    """In Responses, the result of a call that takes free text has a type of its own."""
    custom = {message["call_id"] for message in messages if message.get("type") == "custom_tool_call"}
    for message in messages:
        if message.get("type") == "function_call_output" and message["call_id"] in custom:
            message["type"] = "custom_tool_call_output"


def _name_results(parts: list[JsonObject]) -> None:
    """In Gemini, a result repeats the name of its tool."""
    names = {}
    for part in parts:
        if call := part.get("functionCall"):
            names[call["id"]] = call["name"]
        elif result := part.get("functionResponse"):
            result["name"] = names[result["id"]]


def _settled(events: list[Event]) -> list[Event]:
    """Without the results of a last round that is still running."""
    end = len(events)
    while end and isinstance(events[end - 1].turn, Result):
        end -= 1
    return events[:end] if any(turn.text == NO_RESULT for _, turn in events[end:]) else events


def _share_message(first: Turn | None, second: Turn, joins_user_turns: bool) -> bool:
    kinds = (Result, User) if joins_user_turns else (Result,)
    return isinstance(first, kinds) and isinstance(second, kinds)


def _anthropic(turn: Turn) -> list[JsonObject]:
    def image(picture: Image) -> JsonObject:
        return {"type": "image", "source": {"type": "base64", "media_type": picture.media_type, "data": picture.data}}

    content = _content(turn, "text", image)
    if isinstance(turn, Reply):
        calls = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.input} for call in turn.calls]
        return [{"role": "assistant", "content": [*content, *calls]}]
    if isinstance(turn, Result):
        result = {"tool_use_id": turn.call_id, "content": content if turn.images else turn.text}
        content = [{"type": "tool_result", **result, "is_error": turn.is_error}]
    return [{"role": "user", "content": content}]


def _chat(turn: Turn) -> list[JsonObject]:
    if isinstance(turn, Reply):
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.json}}
            for call in turn.calls
        ]
        return [{"role": "assistant", "content": turn.text or None} | ({"tool_calls": calls} if calls else {})]
    if isinstance(turn, Result):  # this API has no images in results
        return [{"role": "tool", "tool_call_id": turn.call_id, "content": turn.text}]
    content = _content(turn, "text", lambda picture: {"type": "image_url", "image_url": {"url": picture.url}})
    return [{"role": "user", "content": content}]


def _responses(turn: Turn) -> list[JsonObject]:
    def image(picture: Image) -> JsonObject:
        return {"type": "input_image", "image_url": picture.url, "detail": "auto"}

    if isinstance(turn, Reply):
        said = {"type": "message", "role": "assistant", "content": _content(turn, "output_text", image)}
        return [*([said] if said["content"] else []), *map(_responses_call, turn.calls)]
    content = _content(turn, "input_text", image)
    if isinstance(turn, Result):
        return [
            {"type": "function_call_output", "call_id": turn.call_id, "output": content if turn.images else turn.text}
        ]
    return [{"type": "message", "role": "user", "content": content}]


def _responses_call(call: Call) -> JsonObject:
    item = {"call_id": call.id, "name": call.name} | ({"namespace": call.namespace} if call.namespace else {})
    if isinstance(call.arguments, str):
        return {"type": "custom_tool_call", **item, "input": call.arguments}
    return {"type": "function_call", **item, "arguments": call.json}


def _gemini(turn: Turn) -> list[JsonObject]:
    texts = [{"text": turn.text}] if turn.text.strip() else []
    if isinstance(turn, Reply):
        calls = [{"functionCall": {"id": call.id, "name": call.name, "args": call.input}} for call in turn.calls]
        return [{"role": "model", "parts": [*texts, *calls]}]
    images = turn.images if isinstance(turn, User | Result) else ()
    media = [{"inlineData": {"mimeType": image.media_type, "data": image.data}} for image in images]
    if isinstance(turn, Result):
        result = {"id": turn.call_id, "response": {"error" if turn.is_error else "output": turn.text}}
        return [{"role": "user", "parts": [{"functionResponse": result | ({"parts": media} if media else {})}]}]
    return [{"role": "user", "parts": [*texts, *media]}]


def _content(turn: Turn, text_type: str, image: Callable[[Image], JsonObject]) -> list[JsonObject]:
    images = turn.images if isinstance(turn, User | Result) else ()
    return [*([{"type": text_type, "text": turn.text}] if turn.text.strip() else []), *map(image, images)]


_WRITERS = {"anthropic": _anthropic, "chat": _chat, "responses": _responses, "gemini": _gemini}
