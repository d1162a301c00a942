"""The tools as a request offers them to the model, in each dialect's shape."""

from longthread.core.dialects import DIALECTS
from longthread.engine.tools.table import TOOLS
from longthread.jsontext import JsonObject


def tools_in(dialect: str) -> list[JsonObject]:
    """Entries for a request's `tools`. They are part of the cached prefix, so they never vary."""
    tools = [({"name": tool.name, "description": tool.description}, tool.portable_schema()) for tool in TOOLS]
    return DIALECTS[dialect].offer(tools)
