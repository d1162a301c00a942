"""Endless, seeded conversations in Anthropic's dialect. Their text is the source of Python's standard library."""

import re
import sysconfig
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path
from random import Random

from longthread.jsontext import JsonObject

_FILES_IN_PLAY = 12


def coding(seed: str) -> Iterator[JsonObject]:
    """A request, a few rounds of reads, edits and commands, an answer; and again. About 1 KB a message."""
    random, calls = Random(seed), count()
    names = random.choices(list(_sources()), k=_FILES_IN_PLAY)
    while True:
        names = [*names[1:], random.choice(list(_sources()))]
        yield _message("user", _prose(random, 3))
        for _ in range(random.randint(3, 15)):
            name = random.choice(names)
            tool = random.choices([_read, _edit, _grep], weights=[5, 2, 2])[0]
            call, result = tool(random, f"/project/{name}", _sources()[name])
            call_id = f"toolu_{random.getrandbits(64):016x}{next(calls):08}"
            yield _message("assistant", _prose(random, 1), {"type": "tool_use", "id": call_id, **call})
            yield _message("user", {"type": "tool_result", "tool_use_id": call_id, "content": result})
        yield _message("assistant", _prose(random, 5))


def chat(seed: str) -> Iterator[JsonObject]:
    """Two sentences a message, and no tools."""
    random = Random(seed)
    while True:
        yield _message("user", _prose(random, 2))
        yield _message("assistant", _prose(random, 2))


def text_size(message: JsonObject) -> int:
    """The bytes of its words, arguments and results, without ids or JSON."""
    return sum(
        len(str(text).encode())
        for block in message["content"]
        for text in (block.get("text", ""), block.get("content", ""), *block.get("input", {}).values())
    )


def _message(role: str, *blocks: JsonObject) -> JsonObject:
    return {"role": role, "content": list(blocks)}


def _prose(random: Random, sentences: int) -> JsonObject:
    return {"type": "text", "text": " ".join(random.choices(_sentences(), k=sentences))}


def _read(random: Random, path: str, lines: list[str]) -> tuple[JsonObject, str]:
    start, limit = random.randrange(len(lines) - 100), random.randint(20, 100)
    shown = "\n".join(f"{n + 1:6}\t{lines[n]}" for n in range(start, start + limit))
    return {"name": "Read", "input": {"file_path": path, "offset": start + 1, "limit": limit}}, shown


def _edit(random: Random, path: str, lines: list[str]) -> tuple[JsonObject, str]:
    start = random.randrange(len(lines) - 6)
    old = "\n".join(lines[start : start + 6])
    change = {"file_path": path, "old_string": old, "new_string": f"# {random.choice(_sentences())}\n{old}"}
    return {"name": "Edit", "input": change}, f"The file {path} has been updated."


def _grep(random: Random, path: str, lines: list[str]) -> tuple[JsonObject, str]:
    found = "\n".join(f"{path}:{n + 1}:{lines[n]}" for n in sorted(random.sample(range(len(lines)), 8)))
    return {"name": "Bash", "input": {"command": f"git grep -n name_{random.randrange(10_000)}"}}, found


@cache
def _sources() -> dict[str, list[str]]:
    library = Path(sysconfig.get_path("stdlib"))
    paths = sorted(path for path in [*library.glob("*.py"), *library.glob("*/*.py")] if path.parent.name != "test")
    files = {str(path.relative_to(library)): path.read_text(errors="replace").splitlines() for path in paths}
    return {name: lines for name, lines in files.items() if len(lines) > 200}


@cache
def _sentences() -> list[str]:
    """Those of the comments and docstrings."""
    text = " ".join(line.strip(" #") for lines in _sources().values() for line in lines)
    return sorted(set(re.findall(r"\b[A-Z][a-z]+ [a-z][\w ,'-]{30,160}\.(?= )", text)))
