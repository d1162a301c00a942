"""The record that describes one agent. It loads the agent's modules on first use, because `--help` reads it."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

if TYPE_CHECKING:
    from longthread.agents.headless import Headless
    from longthread.agents.install.plans import Planner
    from longthread.agents.launch import Recipe
    from longthread.agents.readers import Reader
    from longthread.agents.saved import Saved


class Agent(NamedTuple):
    """`agents/NAME/` must hold `launch.py` and `transcript.py`, and may hold `install`, `headless` and `memory`."""

    name: str  # of its program, and of its folder here
    npm_package: str
    resumes_with: tuple[str, ...]  # the options or subcommands by which it goes on with a session of its own
    ide_extension: str = ""  # a pattern for its folder among an editor's extensions
    desktop_apps: tuple[str, ...] = ()  # patterns inside the home folder or the root

    @property
    def launch(self) -> "Recipe":
        """How `longthread run` starts it."""
        return cast("Recipe", import_module(self._module("launch")).launch)

    @property
    def reader(self) -> "Reader":
        """How to find and read its transcripts."""
        return cast("Reader", import_module(self._module("transcript")))

    @property
    def is_installable(self) -> bool:
        return find_spec(self._module("install")) is not None

    @property
    def planner(self) -> "Planner":
        """What `longthread install` writes into its config."""
        return cast("Planner", import_module(self._module("install")))

    @property
    def runs_headless(self) -> bool:
        return find_spec(self._module("headless")) is not None

    @property
    def headless(self) -> "Headless":
        """How to use it as the background model."""
        return cast("Headless", import_module(self._module("headless")))

    def saved_memories(self, directory: Path) -> "list[Saved]":
        """What it has saved for itself about the project in this folder, and about its user."""
        return list(import_module(self._module("memory")).saved(directory)) if find_spec(self._module("memory")) else []

    def _module(self, part: str) -> str:
        return f"longthread.agents.{self.name}.{part}"


def config_folder(environment: Mapping[str, str], variable: str, default: str) -> Path:
    """The folder that `variable` names, or else `default` in the user's home."""
    return Path(environment.get(variable) or Path(environment.get("HOME") or Path.home(), default))
