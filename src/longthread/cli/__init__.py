"""The command line. Commands parse, call and print; they import what they call when they run."""

import errno
from importlib import import_module
from keyword import iskeyword

import click

from longthread.errors import UserError

_COMMANDS = {
    "run": "run",
    "setup": "setup",
    "install": "install",
    "uninstall": "install",
    "status": "status",
    "dashboard": "dashboard",
    "search": "search",
    "index": "search",
    "brief": "brief",
    "sessions": "journal",
    "expand": "journal",
    "export": "journal",
    "import": "importing",
    "forget": "forget",
    "record": "record",
    "project": "project",
    "view": "controls",
    "fold": "controls",
    "pin": "controls",
    "unpin": "controls",
    "pause": "controls",
    "resume": "controls",
    "blocks": "blocks",
    "rebuild": "blocks",
    "memory": "memory",
    "note": "notes",
    "mcp": "tools",
    "tool": "tools",
    "dream": "dream",
    "runs": "runs",
    "doctor": "doctor",
    "backup": "data",
    "restore": "data",
    "migrate": "migrate",
    "prune": "data",
    "config": "config",
    "completion": "config",
    "service": "service",
    "team": "team",
    "worker": "team",
    "url": "daemon",
    "serve": "daemon",
    "stop": "daemon",
    "replay": "replay",
    "eval": "evaluate",
    "demo": "demo",
}

_WRITABLE = "Make it writable. If it is in longthread's data folder, LONGTHREAD_HOME can name another."
_ADVICE: dict[int | None, str] = {
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), _WRITABLE),
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "Free some space."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        function = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        command: click.Command = getattr(import_module(f"longthread.cli.{_COMMANDS[cmd_name]}"), function)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as fault:
            raise click.ClickException(str(fault)) from None
        except MemoryError:
            raise click.ClickException("Ran out of memory. Free some, and run the command again.") from None
        except OSError as fault:
            if not (advice := _ADVICE.get(fault.errno)):
                raise
            raise click.ClickException(f"Cannot use {fault.filename or 'a file'}: {fault.strerror}. {advice}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="longthread")
def main() -> None:
    """Keep a coding agent's session alive for months. Start with `longthread run claude`."""
