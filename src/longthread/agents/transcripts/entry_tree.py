"""Transcripts whose entries name their parents. A rewind leaves a branch behind, and a file can have several roots."""

from collections.abc import Callable, Iterator

from longthread.agents.transcripts.jsonl import Line
from longthread.jsontext import JsonObject

_NONE = -1


def branches(
    lines: list[Line],
    id_key: str,
    parent_of: Callable[[JsonObject], object],
    is_reply: Callable[[JsonObject], bool],
    may_end: Callable[[JsonObject], bool],
) -> Iterator[tuple[list[Line], list[Line]]]:
    """Each as the lines that it shares with earlier ones, from their last reply on, and its own. Newest first.

    The first leads from a root to the newest entry, which is where the agent would resume. A root's parent is None.
    """
    position: dict[str, int] = {}
    parents = []
    for index, (_, entry) in enumerate(lines):
        parent = parent_of(entry)
        # In a file without links, or where the parent's line is damaged, an entry follows the one above it.
        parents.append(_NONE if parent is None else position.get(str(parent), index - 1))
        position[str(entry.get(id_key))] = index
    seen = {_NONE}
    for index in reversed(range(len(lines))):
        if index in seen or not may_end(lines[index].entry):
            continue
        own, shared = [], list[Line]()
        while index not in seen:
            seen.add(index)
            own.append(lines[index])
            index = parents[index]
        while index != _NONE and not (shared and is_reply(shared[-1].entry)):
            shared.append(lines[index])
            index = parents[index]
        yield shared[::-1], own[::-1]
