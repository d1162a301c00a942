"""The tools. A new one is one module and one entry here."""

from typing import Any

from longthread.engine.tools.binding import Invocation, bind
from longthread.engine.tools.brief import BRIEF
from longthread.engine.tools.expand import EXPAND
from longthread.engine.tools.memory import MEMORY, NOTE
from longthread.engine.tools.search import SEARCH
from longthread.engine.tools.shrink import COMPRESS, REDUCE
from longthread.engine.tools.status import STATUS
from longthread.engine.tools.tool import Output, Tool
from longthread.errors import UserError
from longthread.jsontext import JsonObject
from longthread.knowledge.history.branch import Branch
from longthread.store.database import Database

TOOLS: tuple[Tool[Any], ...] = (EXPAND, SEARCH, BRIEF, COMPRESS, REDUCE, STATUS, MEMORY, NOTE)


def definitions() -> list[JsonObject]:
    return [{"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema()} for tool in TOOLS]


def call_tool(database: Database, project_id: int, invocation: Invocation) -> Output:
    tool = _find(invocation.name)
    arguments = tool.parse(invocation.arguments)
    return tool.run(bind(database, project_id, invocation), arguments)


def run_tool(branch: Branch, name: str, arguments: JsonObject) -> Output:
    """For a caller whose place is known. A call that the model got wrong gives an output that tells it so."""
    try:
        tool = _find(name)
        return tool.run(branch, tool.parse(arguments))
    except UserError as fault:
        return Output(str(fault), is_error=True)


def _find(name: str) -> Tool[Any]:
    tool = next((tool for tool in TOOLS if tool.name == name), None)
    if not tool:
        raise UserError(f"There is no tool {name[:40]!r}. Use {', '.join(tool.name for tool in TOOLS)}.")
    return tool
