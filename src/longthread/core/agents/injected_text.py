"""Splitting the tagged sections that agents add off a user message.

Stored hashes rest on this split, so changing it parts running sessions from their journal. Anything new that an agent
injects goes into that agent's file, which voices.py applies to the parts.
"""

import re

from longthread.core.messages import Context, Text

_AGENT_TAGS = (
    "system-reminder",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "command-name",
    "command-message",
    "command-args",
    "user-prompt-submit-hook",
    "ide_opened_file",
    "ide_selection",
    "skill",
    "bash-input",
    "bash-stdout",
    "bash-stderr",
    "task-notification",
    "environment_context",
    "user_instructions",
    "user_shell_command",
    "subagent_notification",
    "turn_aborted",
    "session_context",
    "loaded_context",
    "hook_context",
)
_OPENING_TAG = re.compile(rf"\s*<({'|'.join(_AGENT_TAGS)}|file(?= name=))(?:\s[^>]*)?>")
_AGENT_HEADING = re.compile(
    r"# AGENTS\.md instructions|Called the Read tool with the following input: \{|<path>[^\n]*</path>\n<type>"
    r"|\[Request interrupted by user[ a-z]*\]\s*\Z"
    # The caption of images that the API does not take inside a result.
    r"|Attached (?:image|image\(s\)|media) from (?:the |computer )?tool result(?:\(s\) above)?:\s*\Z"
)
_REMINDER, _END_OF_REMINDER = "<system-reminder>", "</system-reminder>"
_USER_SENT = r"The user sent (?:a new message while you were working|the following message):\n"
_INTERJECTION = re.compile(rf"\s*{_REMINDER}\n{_USER_SENT}")
_BARE_INTERJECTION = re.compile(rf"\s*+(?:{_REMINDER}\n)?{_USER_SENT}")
_AFTER_INTERJECTION = re.compile(
    r"\n\n(?:This is how Claude Code surfaces|IMPORTANT: After completing your|Please address this message)"
)
_NOTICE = re.compile(
    rf"\s*(?:{_REMINDER}\s*)?(?:\[Truncated: PARTIAL view|Note: [^\n]+ (?:changed on disk since|was modified, either))"
)
_ATTACHMENT = re.compile(
    rf"\s*(?:{_REMINDER}\s*(?:Result of calling|\[SYSTEM NOTIFICATION)|<(?:file|path|bash-|local-)|--- Content from)"
)
_STANDING = re.compile(
    r"# AGENTS\.md instructions|<(?:(?:environment|session|loaded)_context|user_instructions)>|\A\s*<skill\b|# claudeMd"
    r"|Contents of [^\n]{0,1000}(?:CLAUDE|AGENTS)[\w.]{0,40}\.md|Codebase and user instructions"
    r"|Attribution for git commits"
)
_BETWEEN_REMINDERS = re.compile(rf"{_END_OF_REMINDER}\s*(?!{_REMINDER})\S")


class Interjection(Text, frozen=True):
    """What the user typed while the agent was working."""


def interjection(text: str) -> str:
    """The user's words, if the text is a notice that passes them on."""
    opening = _BARE_INTERJECTION.match(text)
    return _AFTER_INTERJECTION.split(text[opening.end() :].partition(_END_OF_REMINDER)[0])[0].strip() if opening else ""


def is_standing(context: str) -> bool:
    """Whether the agent's text gives project rules, a skill or the environment, which last beyond its turn.

    So does text between two reminders. It may be the user's, or a tool's that has closed the tag, so it stays as it
    came and gets nobody's voice.
    """
    if _ATTACHMENT.match(context):
        return False
    return bool(_STANDING.search(context[:1_000]) or _BETWEEN_REMINDERS.search(context))


def is_notice(text: str) -> bool:
    """Whether a system message only reports on a tool's result, and so is stale once that has left."""
    return bool(_NOTICE.match(text))


def split_voices(text: str) -> list[Text | Context]:
    """Peel the agent's tagged sections off both ends of a text block.

    A section runs to the last closing tag of its name, so a tool's output inside it cannot close it early.
    """
    if _AGENT_HEADING.match(text):
        return [Context(text)]
    parts: list[Text | Context] = []
    while opening := _OPENING_TAG.match(text):
        section, closing, text_after = text.rpartition(f"</{opening[1]}>")
        if not closing:
            break
        parts += _section(section, closing)
        text = text_after
    trailing: list[Text | Context] = []
    if text.rstrip().endswith(_END_OF_REMINDER) and (start := text.find(f"\n{_REMINDER}")) >= 0:
        text, trailing = text[:start], [Context(text[start:])]
    return [*parts, *[Text(text)] * bool(text.strip()), *trailing]


def _section(section: str, closing: str) -> list[Text | Context]:
    """What the user typed while the agent was working comes wrapped in a reminder, and is still theirs."""
    opening = _INTERJECTION.match(section)
    if not opening:
        return [Context(section + closing)]
    words, closed, rest = section[opening.end() :].partition(_END_OF_REMINDER)
    others = [Context(rest + closing)] if closed else []
    return [Interjection(_AFTER_INTERJECTION.split(words)[0].strip()), *others]
