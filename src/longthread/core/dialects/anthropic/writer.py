"""A transcript's turns as Anthropic's messages."""

from collections.abc import Iterator, Sequence

from longthread.core.dialects.content import written_content
from longthread.core.turns import Image, Reply, Result, Turn, User
from longthread.jsontext import JsonObject


def write(turns: Sequence[Turn], *, joins_user_turns: bool) -> list[tuple[int, JsonObject]]:
    items: list[tuple[int, JsonObject]] = []
    joined = (Result, User) if joins_user_turns else (Result,)
    for at, turn in enumerate(turns):
        blocks = list(_blocks(turn))
        if at and isinstance(turn, joined) and isinstance(turns[at - 1], joined):
            items[-1][1]["content"] += blocks
        else:
            items.append((at, {"role": "assistant" if isinstance(turn, Reply) else "user", "content": blocks}))
    return items


def _blocks(turn: Turn) -> Iterator[JsonObject]:
    content = written_content(turn, "text", _image)
    if isinstance(turn, Result):
        result = {"tool_use_id": turn.call_id, "content": content if turn.images else turn.text}
        yield {"type": "tool_result", **result, "is_error": turn.is_error}
        return
    yield from content
    for call in turn.calls if isinstance(turn, Reply) else ():
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}


def _image(image: Image) -> JsonObject:
    return {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}
