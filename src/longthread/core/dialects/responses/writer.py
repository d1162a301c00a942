"""A transcript's turns as Responses items."""

from collections.abc import Iterator, Sequence

from longthread.core.dialects.content import written_content
from longthread.core.turns import Call, Image, Reply, Result, Turn
from longthread.jsontext import JsonObject


def write(turns: Sequence[Turn]) -> list[tuple[int, JsonObject]]:
    calls = (call for turn in turns if isinstance(turn, Reply) for call in turn.calls)
    custom = {call.id for call in calls if isinstance(call.arguments, str)}
    return [(at, item) for at, turn in enumerate(turns) for item in _items(turn, custom)]


def _items(turn: Turn, custom: set[str]) -> Iterator[JsonObject]:
    """`custom` holds the calls that take free text, whose results have a type of their own."""
    content = written_content(turn, "output_text" if isinstance(turn, Reply) else "input_text", _image)
    if isinstance(turn, Reply):
        if content:
            yield {"type": "message", "role": "assistant", "content": content}
        yield from map(_call, turn.calls)
    elif isinstance(turn, Result):
        kind = "custom_tool_call_output" if turn.call_id in custom else "function_call_output"
        yield {"type": kind, "call_id": turn.call_id, "output": content if turn.images else turn.text}
    else:
        yield {"type": "message", "role": "user", "content": content}


def _call(call: Call) -> JsonObject:
    item = {"call_id": call.id, "name": call.name} | ({"namespace": call.namespace} if call.namespace else {})
    if isinstance(call.arguments, str):
        return {"type": "custom_tool_call", **item, "input": call.arguments}
    return {"type": "function_call", **item, "arguments": call.json}


def _image(image: Image) -> JsonObject:
    return {"type": "input_image", "image_url": image.url, "detail": "auto"}
