"""What an agent tells its model about files, apart from the results of file tools."""

import re
from collections.abc import Iterator

from longthread.core.actions import Doubt
from longthread.core.messages import Context, Message, Result, Text
from longthread.core.tool_calls.shell_changes import changes_of
from longthread.core.tool_calls.shell_syntax import Script

_CHANGED = re.compile(r"Note: ([^\n]{1,500}?) (?:changed on disk since|was modified, either)")
_CHANGED_BY_COMMAND = re.compile(r"\[This command modified \d+ files? you've previously read: ([^\n]{1,5000})")
_MORE = re.compile(r" and \d+ more")
_USERS_COMMAND = re.compile(r"\s*(?:<bash-input>|<user_shell_command>\s*<command>|Ran `)")
_END_OF_COMMAND = re.compile(r"</bash-input>|</command>|`\n")
_UNCHANGED = re.compile(
    r"Wasted call . file unchanged|File unchanged since|<system-reminder>This file is already in your context"
)
_MOST_NOTICES = 200  # in one text


def outside_changes(message: Message) -> Iterator[Doubt]:
    """Files that the user, a linter or a command has changed. A forged notice only costs a second read."""
    for part in message.parts if message.role != "assistant" else ():
        if isinstance(part, Text | Context | Result):
            yield from _reported(part.text)
        if isinstance(part, Text | Context) and (opening := _USERS_COMMAND.match(part.text)):
            script = Script(_END_OF_COMMAND.split(part.text[opening.end() :], maxsplit=1)[0])
            yield from (Doubt(change.path) for command in script.commands for change in changes_of(command))


def refers_to_earlier_read(result: Result) -> bool:
    """Claude Code does not repeat a file that has not changed since the model read it."""
    return bool(_UNCHANGED.match(result.text))


def _reported(text: str) -> list[Doubt]:
    paths = _CHANGED.findall(text) if "changed on disk since" in text or "was modified, either" in text else []
    if listed := _CHANGED_BY_COMMAND.search(text):
        names = _MORE.split(listed[1].partition(". Call ")[0])[0].split(", ")
        paths += [name if name.startswith("/") else "*/" + name.rpartition("../")[2] for name in names]
    return [*map(Doubt, paths)] if len(paths) <= _MOST_NOTICES else [Doubt("*")]
