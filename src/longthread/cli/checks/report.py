"""A report for a bug tracker. It is made of what is known to be safe, and then redacted as well."""

import getpass
import platform
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from longthread.cli.checks.checkup import Checked
from longthread.cli.checks.findings import LEVELS
from longthread.config.home import Home
from longthread.errors import UserError
from longthread.redaction import REDACTED, redact

LIMIT = 60_000  # characters; GitHub takes 65,536, and the user has something to say too
_LONGEST_LINE, _FRAME_ROOM = 1_000, 200
_LOG_TAIL, _MOST_PLACES = 1 << 20, 30
_PACKAGE = Path(__file__).parents[2]
_PLACE = re.compile(r'^ *File ".*/longthread/([a-z_/]{1,80}\.py)", line (\d{1,4}), in (\w+)$', re.MULTILINE)


def write_report(home: Home, results: Iterable[Checked]) -> str:
    """What does not fit is cut from the end, where the least important lines are."""
    text = _without_secrets("\n".join(map(_printable, _lines(home, results))), home)
    lines = [line[:_LONGEST_LINE] for line in text.split("\n")]
    kept, room = [], LIMIT - _FRAME_ROOM
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    if left_out := len(lines) - len(kept):
        kept.append(f"[{left_out:,} more lines were left out]")
    # In a fence no path is read as markup. No line starts with a path, so none can close it.
    return "\n".join(["### longthread doctor", "", "```text", *kept, "```"])


def anonymise(text: str, user: str, folder: str) -> str:
    """Only whole words and whole parts of a path: the user `user` leaves `githubusercontent` alone."""
    if folder := folder.rstrip("/\\"):
        text = re.sub(rf"(?<![\w.-]){re.escape(folder)}(?![\w-]|\.\w)", "~", text)
    if user:
        text = re.sub(rf"(?<![^\W_]){re.escape(user)}(?![^\W_])", "<USER>", text, flags=re.IGNORECASE)
    return text


def _lines(home: Home, results: Iterable[Checked]) -> Iterator[str]:
    system = f"SQLite {sqlite3.sqlite_version}, {platform.system()} {platform.machine()}"
    yield f"longthread {version('longthread')}, Python {platform.python_version()}, {system}"
    yield ""
    for check, finding, fixed, _ in sorted(results, key=lambda result: LEVELS.index(result.finding.level)):
        yield f"{'fixed' if fixed else finding.level} ({check}): {finding.summary}"
        if finding.fix and not fixed:
            yield f"- Fix: {finding.fix}"
    if places := _places_in_log(home.log):
        yield from ("", "Places in the log's tracebacks:")
        yield from (f"- {place} ({count:,})" for place, count in places.most_common(_MOST_PLACES))


def _places_in_log(log: Path) -> Counter[str]:
    """A log line may quote anything, so only names that are also in our own source get through."""
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - _LOG_TAIL, 0))
            found = Counter(_PLACE.findall(file.read().decode(errors="replace")))
    except OSError:
        return Counter()
    modules = {path.relative_to(_PACKAGE).as_posix(): path for path in _PACKAGE.rglob("*.py")}
    return Counter(
        {
            f"{module}:{line} in {function}": count
            for (module, line, function), count in found.items()
            if module in modules and f"def {function}(" in modules[module].read_text(encoding="utf-8")
        }
    )


def _without_secrets(text: str, home: Home) -> str:
    with suppress(UserError, OSError):
        text = text.replace(home.token(), REDACTED).replace(home.dashboard_token(), REDACTED)
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = ""
    return anonymise(redact(text), user, str(Path.home()))


def _printable(line: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in line)
