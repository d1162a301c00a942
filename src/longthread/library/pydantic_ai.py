"""The `ctx_*` tools for a pydantic-ai agent. Its requests go through `Session.async_http_client`."""

from typing import Any

from pydantic_ai import BinaryContent, FunctionToolset, RunContext, Tool
from pydantic_ai.exceptions import ToolFailed

from longthread.errors import UserError
from longthread.library.session import Session

__all__ = ["toolset"]


def toolset(session: Session) -> FunctionToolset[Any]:
    """For an agent's `toolsets`."""
    return FunctionToolset([_tool(session, each["function"]) for each in session.tools("chat")], id="longthread")


def _tool(session: Session, definition: dict[str, Any]) -> Tool[Any]:
    # Not async, so that pydantic-ai runs it in a thread.
    def call(context: RunContext[Any], /, **arguments: Any) -> str | list[str | BinaryContent]:
        try:
            result = session.call_tool(definition["name"], arguments, context.tool_call_id)
        except UserError as fault:  # a failure of ours must not end the run
            raise ToolFailed(str(fault)) from None
        if result.is_error:
            raise ToolFailed(result.text)
        return [result.text, *map(BinaryContent.from_data_uri, result.images)] if result.images else result.text

    tool = Tool.from_schema(
        call, definition["name"], definition["description"], definition["parameters"], takes_ctx=True
    )
    tool.strict = False  # strict mode would make every argument required
    return tool
