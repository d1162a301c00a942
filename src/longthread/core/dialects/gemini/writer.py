"""A transcript's turns as Gemini's contents."""

from collections.abc import Sequence

from longthread.core.turns import Reply, Result, Turn, User
from longthread.jsontext import JsonObject


def write(turns: Sequence[Turn]) -> list[tuple[int, JsonObject]]:
    items: list[tuple[int, JsonObject]] = []
    names: dict[str, str] = {}  # a result repeats the name of its tool
    for at, turn in enumerate(turns):
        if isinstance(turn, Reply):
            names |= {call.id: call.name for call in turn.calls}
        role, parts = "model" if isinstance(turn, Reply) else "user", _parts(turn, names)
        if items and items[-1][1]["role"] == role:
            items[-1][1]["parts"] += parts
        else:
            items.append((at, {"role": role, "parts": parts}))
    return items


def _parts(turn: Turn, names: dict[str, str]) -> list[JsonObject]:
    texts = [{"text": turn.text}] if turn.text.strip() else []
    if isinstance(turn, Reply):
        calls = [{"functionCall": {"id": call.id, "name": call.name, "args": call.input}} for call in turn.calls]
        return [*texts, *calls]
    images = turn.images if isinstance(turn, User | Result) else ()
    media = [{"inlineData": {"mimeType": image.media_type, "data": image.data}} for image in images]
    if isinstance(turn, Result):
        result = {"id": turn.call_id, "response": {"error" if turn.is_error else "output": turn.text}}
        return [{"functionResponse": result | ({"parts": media} if media else {}) | {"name": names[turn.call_id]}}]
    return [*texts, *media]
