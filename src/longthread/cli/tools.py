"""mcp and tool."""

import json
import sys
from typing import TYPE_CHECKING, Any

import click

from longthread.cli.output import print_exactly, print_json
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.engine.tools.binding import Invocation
    from longthread.engine.tools.tool import Output


@click.command()
def mcp() -> None:
    """Serve the context tools over MCP, on stdio."""
    import asyncio

    from longthread.engine.tools.server import make_server, serve_stdio

    asyncio.run(serve_stdio(make_server(_call)))


@click.command()
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="Print the tools' definitions as JSON.")
@click.option("--hint", default="", help="The agent's own id for the session.")
@click.option("--call-id", default="", help="The id that the model gave the call.")
def tool(name: str | None, listing: bool, hint: str, call_id: str) -> None:
    """Call a context tool, for an agent without MCP.

    The arguments are a JSON object on standard input.
    """
    from longthread.engine.tools.binding import Invocation
    from longthread.engine.tools.table import definitions

    if listing:
        print_json(definitions())
    elif name:
        print_exactly([_call(Invocation(name, read_json_object(), hint, call_id)).text])
    else:
        raise click.UsageError("Name a tool, or give --list.")


def read_json_object() -> dict[str, Any]:
    """From standard input. No input counts as an empty object."""
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        value = json.loads(data.decode("utf-8-sig").strip() or "{}")
    except (ValueError, RecursionError) as fault:
        raise UserError(f"Standard input is not JSON ({fault}). Give one JSON object.") from None
    if not isinstance(value, dict):
        raise UserError("Standard input is JSON, but not an object. Give one JSON object.")
    return value


def _call(invocation: "Invocation") -> "Output":
    """The store is opened for each call: a server can outlive an upgrade, and must start even if the store cannot."""
    from longthread.cli.workspace import open_workspace
    from longthread.engine.tools.table import call_tool

    with open_workspace() as workspace:
        return call_tool(workspace.database, workspace.checkout.project_id, invocation)
