"""What a request's headers say about who is calling, and why."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from longthread.jsontext import as_object, loads

# The first row with a header present counts. Where an agent has two, the second names a subagent.
_SESSION_HEADERS = (
    ("x-longthread-session",),
    ("x-claude-code-session-id", "x-claude-code-agent-id"),
    ("thread-id",),
    ("x-opencode-session-id",),
    ("x-session-affinity",),
    ("session-id",),
    ("session_id",),
    ("x-session-id",),
)
_CLASS_HEADERS = ("x-longthread-request-class", "x-claude-code-request-class")

_SUBAGENT_HEADERS = (
    "x-claude-code-agent-id",
    "x-openai-subagent",
    "x-codex-parent-thread-id",
    "x-parent-session-id",
    "x-longthread-subagent",
)
_MAIN_HEADERS = ("x-claude-code-session-id", "thread-id", "x-opencode-session-id", "x-longthread-request-class")
_TITLES = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI", "opencode": "OpenCode"}

Role = Literal["main", "subagent", "script"]  # main: a coding agent, or a script that asks to be treated as one


class Purpose(Enum):
    TURN = "turn"
    COMPACTION = "compaction"
    SIDE = "side"  # a title, a question on the side: no step of the conversation
    PROVIDER_COMPACTION = "provider compaction"  # the history alone, with no question, for the provider to shorten


# A class that we do not know counts as a turn: to pass a real turn through unfolded could overflow.
_PURPOSES = {"compaction": Purpose.COMPACTION, "auxiliary": Purpose.SIDE}


@dataclass(frozen=True)
class Caller:
    hint: str = ""
    agent: str = ""
    purpose: Purpose = Purpose.TURN
    asks_for_long_window: bool = False
    role: Role = "script"


def read_caller(headers: Mapping[str, str]) -> Caller:
    """The mapping must ignore case."""
    names = next((row for row in _SESSION_HEADERS if any(map(headers.get, row))), ())
    hint = "/".join(filter(None, map(headers.get, names)))
    agent = re.split(r"[^\w.-]", headers.get("user-agent", ""), maxsplit=1, flags=re.ASCII)[0][:40]
    long_window = "context-1m" in headers.get("anthropic-beta", "")
    return Caller(
        hint.encode(errors="backslashreplace").decode(), agent, _purpose(headers), long_window, _role(headers, agent)
    )


def agent_name(user_agent: str) -> str:
    """Our name for the coding agent whose `User-Agent` starts so. Empty for any other."""
    return next((name for name in _TITLES if user_agent.lower().startswith(name)), "")


def agent_title(user_agent: str) -> str:
    return _TITLES.get(agent_name(user_agent), "another agent")


def _role(headers: Mapping[str, str], agent: str) -> Role:
    is_labelled = headers.get("x-longthread-request-class")  # by our scripts, which name a subagent SESSION/AGENT
    if any(map(headers.get, _SUBAGENT_HEADERS)) or (is_labelled and "/" in headers.get("x-longthread-session", "")):
        return "subagent"
    if asked := headers.get("x-longthread-recent-work"):
        return "main" if asked.lower() in ("1", "true", "yes", "on") else "script"
    return "main" if agent_name(agent) or any(map(headers.get, _MAIN_HEADERS)) else "script"


def _purpose(headers: Mapping[str, str]) -> Purpose:
    stated = next(filter(None, map(headers.get, _CLASS_HEADERS)), "")
    if metadata := headers.get("x-codex-turn-metadata"):
        try:
            turn = as_object(loads(metadata))
        except (ValueError, RecursionError):
            turn = {}
        stated = "auxiliary" if turn.get("thread_source") == "thread_title" else str(turn.get("request_kind"))
    return _PURPOSES.get(stated, Purpose.TURN)
