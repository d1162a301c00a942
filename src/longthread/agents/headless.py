"""What every `agents/NAME/headless.py` takes and gives. It runs the agent as a bare model, around our proxy."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from longthread.agents.agent import config_folder
from longthread.config.background import Effort
from longthread.jsontext import JsonObject, as_count

SYSTEM_PROMPT = "You work unattended for a program. Follow the instructions at the top of the message exactly."


class Start(NamedTuple):
    model: str  # empty for the agent's usual model
    effort: Effort | None
    bypass: Callable[[str], str]  # turns a URL of our proxy into that of the provider behind it
    environment: dict[str, str]  # `prepare` may add to it
    output_limit: int
    scratch: Path

    def config_text(self, variable: str, usual_folder: str, name: str) -> str:
        path = config_folder(self.environment, variable, usual_folder) / name
        return path.read_text(encoding="utf-8-sig").strip() if path.exists() else ""


class Usage(Protocol):
    """The bill of one request, which the caller keeps."""

    input: int  # includes the next two
    read: int
    written: int
    output: int
    dollars: float | None


@dataclass
class Reply:
    usage: Usage
    text: str = ""
    error: str = ""
    complete: bool = False
    cut_off: bool = False

    def count(self, fresh: object, read: object, written: object, output: object, dollars: object = None) -> None:
        usage = self.usage
        usage.read, usage.written, usage.output = as_count(read), as_count(written), as_count(output)
        usage.input = as_count(fresh) + usage.read + usage.written or usage.input
        usage.dollars = float(dollars) if isinstance(dollars, int | float) and dollars >= 0 else None


class Headless(Protocol):
    """What `agents/NAME/headless.py` defines."""

    STREAMS: bool  # if not, its silence means nothing, and only the deadline holds
    STATES_COST: bool  # whether it reports what a request cost

    def prepare(self, start: Start) -> list[str]:
        """The agent's arguments. The prompt comes on its standard input."""

    def read(self, event: JsonObject, reply: Reply) -> None:
        """Take in one line of its output."""


def options(values: dict[str, str | None]) -> list[str]:
    return [word for option, value in values.items() if value for word in (option, value)]
