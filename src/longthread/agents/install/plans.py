"""What every `agents/NAME/install.py` takes and gives. A plan says what each of the agent's files must hold."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from longthread.agents.config_files import Table
from longthread.agents.install.changes import Wanted
from longthread.agents.launch import SCRIPTS
from longthread.agents.wiring import Wiring

Environment = Mapping[str, str]
Plan = dict[Path, Wanted]

WAKE = [sys.executable, "-P", "-m", "longthread.daemon.wake"]
_LOADER = Path(__file__).with_name("loader.js")


@dataclass(frozen=True)
class Site:
    folder: Path
    environment: Environment
    read: Callable[[Path], Table]
    """A config as it would be without an earlier install."""
    url_for: Callable[[str], str]
    own_compaction: bool = False
    """As in `Invocation`."""

    @property
    def wiring(self) -> Wiring:
        return Wiring.from_environment(self.environment)


class Planner(Protocol):
    """What `agents/NAME/install.py` defines."""

    def folder(self, environment: Environment) -> Path:
        """Where the agent keeps its config."""

    def plan(self, site: Site) -> Plan: ...


def loader(site: Site, script: str) -> str:
    """A plugin file that loads one of our scripts from this installation, so an upgrade needs no new install."""
    url_command = {"LONGTHREAD_URL_COMMAND": json.dumps([*WAKE, "url"])}
    variables = site.wiring.folders | site.wiring.script_variables | url_command
    settings = json.dumps({"script": (SCRIPTS / script).as_uri(), "variables": variables}, indent=2)
    return _LOADER.read_text(encoding="utf-8").replace("SETTINGS", settings)
