"""The tools over MCP."""

import asyncio
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from longthread.engine.tools.binding import Invocation
from longthread.engine.tools.table import TOOLS
from longthread.engine.tools.tool import Output
from longthread.errors import UserError
from longthread.jsontext import as_object, as_text


def make_server(call: Callable[[Invocation], Output]) -> Server[Any]:
    async def list_tools(_context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.input_schema(),
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
                    ),
                )
                for tool in TOOLS
            ]
        )

    async def call_tool(
        _context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        meta = as_object(params.meta)
        hint, call_id = as_text(meta.get("threadId")), as_text(meta.get("claudecode/toolUseId"))
        try:
            output = await asyncio.to_thread(call, Invocation(params.name, params.arguments or {}, hint, call_id))
        except UserError as fault:
            return types.CallToolResult(content=[_text(str(fault))], is_error=True)
        images = (types.ImageContent(data=image.data, mime_type=image.media_type) for image in output.images)
        return types.CallToolResult(content=[_text(output.text), *images])

    return Server("longthread", version=version("longthread"), on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _text(text: str) -> types.TextContent:
    # The SDK cannot write half of a surrogate pair, and journals do hold some.
    return types.TextContent(text=text.encode(errors="backslashreplace").decode())
