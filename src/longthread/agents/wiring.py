"""How an agent reaches longthread's tools and commands. Shared by `run` and by a permanent install."""

import json
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from longthread.agents.config_files import Table

SERVER = "longthread"
SLASH_COMMANDS = {
    "fold": "Fold the history at the next request",
    "pin": "Keep the given text in view, word for word",
    "unpin": "Remove a pin",
    "view": "Save exactly what the model sees to a file",
    "pause": "Make no new folds unless the window demands one",
    "resume": "Fold again after a pause",
    "status": "Show this session's view, cache and folds",
    "dream": "Start an upkeep task, or list the tasks",
}
# What decides where longthread's folders are. Codex starts its MCP servers with almost no environment.
_FOLDER_VARIABLES = ("LONGTHREAD_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


@dataclass(frozen=True)
class Wiring:
    folders: dict[str, str]

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        return cls({name: environment[name] for name in _FOLDER_VARIABLES if environment.get(name)})

    @property
    def command(self) -> list[str]:
        """This installation, whatever the agent's PATH is. -P keeps the project's files off the import path."""
        return [sys.executable, "-P", "-m", "longthread"]

    @property
    def slash_command(self) -> list[str]:
        return [sys.executable, "-P", "-m", "longthread.agents.slash"]

    @property
    def mcp_server(self) -> Table:
        """In the keys that Claude Code and Codex share."""
        program, *options = self.command
        return {"command": program, "args": [*options, "mcp"], "env": self.folders}

    @property
    def script_variables(self) -> dict[str, str]:
        """What scripts/controls.mjs needs in its environment."""
        controls = {"command": self.command, "slashCommand": self.slash_command, "slashCommands": SLASH_COMMANDS}
        return {"LONGTHREAD_CONTROLS": json.dumps(controls)}

    def shell_line(self, argv: list[str]) -> str:
        """For a POSIX shell. On Windows that is Git Bash, which wants forward slashes in a program's path."""
        variables = (f"{name}={shlex.quote(value)}" for name, value in self.folders.items())
        return " ".join([*variables, shlex.join([PurePath(argv[0]).as_posix(), *argv[1:]])])
