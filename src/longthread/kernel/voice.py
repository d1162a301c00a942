"""Telling the user's words from what an agent adds to a user message."""

import re

from longthread.kernel.messages import Context, Text

_AGENT_TAGS = (
    "system-reminder",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
    "task-notification",
    "environment_context",
    "user_instructions",
    "user_shell_command",
    "subagent_notification",
    "turn_aborted",
)
_OPENING_TAG = re.compile(rf"\s*<({'|'.join(_AGENT_TAGS)})(?:\s[^>]*)?>")
_AGENT_HEADINGS = ("# AGENTS.md instructions",)
_NOTICE = re.compile(r"\s*(?:\[Truncated: PARTIAL view|Note: [^\n]+ changed on disk since)")
_STANDING = re.compile(
    r"# AGENTS\.md instructions|<(?:environment_context|user_instructions)>|# claudeMd|Contents of \S*(?:CLAUDE|AGENTS)[\w.]*\.md"
)


def is_standing(context: str) -> bool:
    """Whether the agent's text gives project rules or the environment, which last beyond its turn."""
    return bool(_STANDING.search(context[:1_000]))


def is_notice(text: str) -> bool:
    """Whether a system message only reports on a tool's result, and so is stale once that has left."""
    return bool(_NOTICE.match(text))


def split_voices(text: str) -> list[Text | Context]:
    """Peel the agent's tagged sections off the front of a text block.

    A section runs to the last closing tag of its name, so a tool's output inside it cannot close it early.
    """
    if text.startswith(_AGENT_HEADINGS):
        return [Context(text)]
    parts: list[Text | Context] = []
    while opening := _OPENING_TAG.match(text):
        section, closing, text_after = text.rpartition(f"</{opening[1]}>")
        if not closing:
            break
        parts.append(Context(section + closing))
        text = text_after
    return [*parts, Text(text)] if text.strip() else parts
