"""A transcript's turns as Chat Completions messages."""

from longthread.core.dialects.content import written_content
from longthread.core.turns import Reply, Result, Turn
from longthread.jsontext import JsonObject


def write_turn(turn: Turn) -> JsonObject:
    if isinstance(turn, Reply):
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.json}}
            for call in turn.calls
        ]
        return {"role": "assistant", "content": turn.text or None} | ({"tool_calls": calls} if calls else {})
    if isinstance(turn, Result):  # this API has no images in results
        return {"role": "tool", "tool_call_id": turn.call_id, "content": turn.text}
    content = written_content(turn, "text", lambda image: {"type": "image_url", "image_url": {"url": image.url}})
    return {"role": "user", "content": content}
