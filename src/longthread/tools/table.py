"""The tools. A new one is one module and one entry here."""

from typing import Any

from longthread.errors import UserError
from longthread.jsontext import JsonObject
from longthread.store.database import Database
from longthread.tools.binding import Invocation, bind
from longthread.tools.brief import BRIEF
from longthread.tools.expand import EXPAND
from longthread.tools.memory import MEMORY, NOTE
from longthread.tools.search import SEARCH
from longthread.tools.shrink import COMPRESS, REDUCE
from longthread.tools.status import STATUS
from longthread.tools.tool import Output, Tool

TOOLS: tuple[Tool[Any], ...] = (EXPAND, SEARCH, BRIEF, COMPRESS, REDUCE, STATUS, MEMORY, NOTE)


def definitions() -> list[JsonObject]:
    return [{"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema()} for tool in TOOLS]


def call_tool(database: Database, project_id: int, invocation: Invocation) -> Output:
    tool = next((tool for tool in TOOLS if tool.name == invocation.name), None)
    if not tool:
        raise UserError(f"There is no tool {invocation.name[:40]!r}. Use {', '.join(tool.name for tool in TOOLS)}.")
    arguments = tool.parse(invocation.arguments)
    return tool.run(bind(database, project_id, invocation), arguments)
