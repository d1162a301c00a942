"""What every launch recipe takes and gives."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longthread.agents.agent import config_folder
from longthread.agents.wiring import Wiring

SCRIPTS = Path(__file__).parent / "scripts"


@dataclass(frozen=True)
class Invocation:
    """How the user would have started the agent, and the ways to reach the proxy instead."""

    program: str
    arguments: Sequence[str]
    environment: Mapping[str, str]
    directory: Path
    url_for: Callable[[str], str]
    """Gives the proxy's URL for an upstream base URL."""
    url_command: Sequence[str]
    """The same as a command, for agents that choose their upstream as they run. The upstream is its last argument."""
    scratch: Path
    """A folder of ours for files that the agent has to read."""
    own_compaction: bool = False
    """Leave the agent's own compaction and pruning as the user has them. Set it whenever the proxy will not fold."""
    terminal: str = ""
    """The path of the user's terminal, if there is one."""

    def config_folder(self, variable: str, default: str) -> Path:
        return config_folder(self.environment, variable, default)

    @property
    def wiring(self) -> Wiring:
        return Wiring.from_environment(self.environment)

    @property
    def script_variables(self) -> dict[str, str]:
        """What our scripts need in their environment."""
        return {
            "LONGTHREAD_URL_COMMAND": json.dumps(list(self.url_command)),
            "LONGTHREAD_OWN_COMPACTION": "1" if self.own_compaction else "",
            **self.wiring.script_variables,
        }


@dataclass(frozen=True)
class Launch:
    """The agent's arguments, the variables to add to its environment, and private files to write first."""

    arguments: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[Path, str] = field(default_factory=dict)
    notice: str = ""
    """Shown to the user before the agent starts."""


Recipe = Callable[[Invocation], Launch]
