"""The command line. Commands parse, call and print; they import what they call when they run."""

import errno
from importlib import import_module
from keyword import iskeyword

import click

from longthread.errors import UserError

# By task, as `--help` lists them. Each command names its module.
_GROUPS = {
    "Every day": {
        "run": "run",
        "status": "status",
        "search": "search",
        "memory": "memory",
        "pin": "controls",
        "dashboard": "dashboard",
        "sessions": "journal",
        "doctor": "doctor",
    },
    "Set up": {
        "setup": "setup",
        "install": "install",
        "uninstall": "install",
        "import": "importing",
        "config": "config",
        "service": "service",
        "completion": "config",
    },
    "Steer a session": {
        "view": "controls",
        "fold": "controls",
        "unpin": "controls",
        "pause": "controls",
        "resume": "controls",
        "expand": "journal",
        "blocks": "blocks",
    },
    "Memory and background work": {
        "note": "notes",
        "brief": "brief",
        "index": "search",
        "dream": "dream",
        "runs": "runs",
        "rebuild": "blocks",
    },
    "Privacy and your data": {
        "record": "record",
        "project": "project",
        "forget": "forget",
        "export": "journal",
        "backup": "data",
        "restore": "data",
        "prune": "data",
    },
    "Measure": {"replay": "replay", "eval": "evaluate", "demo": "demo"},
    "Teams": {"team": "team", "migrate": "migrate", "worker": "team"},
    "The daemon and the tools": {"url": "daemon", "serve": "daemon", "stop": "daemon", "mcp": "tools", "tool": "tools"},
}
_COMMANDS = {name: module for group in _GROUPS.values() for name, module in group.items()}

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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Click suggests only the commands that it has loaded."""
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0], _COMMANDS, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for title, names in _GROUPS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            summaries = (command.get_short_help_str(formatter.width - width - 4) for command in commands)
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in zip(names, summaries, strict=True)])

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


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="longthread")
@click.pass_context
def main(context: click.Context) -> None:
    """Keep a coding agent's session alive for months. Start with `longthread run claude`.

    With no command, it shows this project's state and the next step.
    """
    if not context.invoked_subcommand:
        from longthread.cli.overview import print_overview

        print_overview()
