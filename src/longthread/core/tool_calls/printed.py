"""A result that is no read of a known part of a file: its bare text, and whether that may come from files."""

import posixpath
import re
from typing import NamedTuple

from longthread.core.messages import Call, Result, arguments_text
from longthread.core.tool_calls.outcome import codex_outcome
from longthread.core.tool_calls.shell import command_of
from longthread.core.tool_calls.shell_reads import files_read
from longthread.jsontext import as_text

_SHOWS_FILES = re.compile(r"(?<![|\w-])(?<!\| )(?:cat|sed|head|tail|nl|awk|[ef]?grep|rg|diff|blame)\b")
_SEARCH_TOOL = re.compile(r"grep|search_?file|read", re.IGNORECASE)


class Printed(NamedTuple):
    call: str
    text: str
    quotes_files: bool
    folder: str
    files: list[str]  # if the text is nothing but lines of files: those files


def printed(call: Call, result: Result) -> Printed:
    command, outcome = command_of(call.args), codex_outcome(result.text)
    what = command or f"{call.name} {arguments_text(call)}"
    quotes_files = bool(_SHOWS_FILES.search(what) or _SEARCH_TOOL.search(call.name))
    folder = next((text for key in ("workdir", "dir_path", "cwd") if (text := as_text(call.args.get(key)))), "")
    files = [posixpath.join(folder, path) for path in files_read(command)] if quotes_files else []
    text = outcome.text if outcome.finished or result.text.startswith("Chunk ID") else result.text
    return Printed(what, text.strip("\n"), quotes_files, folder, files)
