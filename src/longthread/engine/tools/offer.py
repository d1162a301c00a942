"""The tools as a request offers them to the model, in each dialect's shape."""

from collections.abc import Callable

from longthread.engine.tools.table import TOOLS
from longthread.jsontext import JsonObject


def tools_in(dialect: str) -> list[JsonObject]:
    """Entries for a request's `tools`. They are part of the cached prefix, so they never vary."""
    shape = _SHAPES[dialect]
    return shape([({"name": tool.name, "description": tool.description}, tool.portable_schema()) for tool in TOOLS])


_SHAPES: dict[str, Callable[[list[tuple[JsonObject, JsonObject]]], list[JsonObject]]] = {
    "anthropic": lambda tools: [label | {"input_schema": schema} for label, schema in tools],
    "chat": lambda tools: [{"type": "function", "function": label | {"parameters": schema}} for label, schema in tools],
    # Strict is the default here, and would make every argument required.
    "responses": lambda tools: [
        {"type": "function", **label, "parameters": schema, "strict": False} for label, schema in tools
    ],
    "gemini": lambda tools: [
        {"functionDeclarations": [label | {"parametersJsonSchema": schema} for label, schema in tools]}
    ],
}
