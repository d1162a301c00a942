"""The marker in the summary that we give a compacting agent, and how its next request is matched to the journal."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice, starmap, takewhile
from operator import eq
from typing import NamedTuple

from longthread.core.journal.tree import ROOT, Tree
from longthread.core.messages import Entry, Message
from longthread.core.refs import ref_name
from longthread.jsontext import JsonObject

_MARKER = re.compile(r"\[longthread: summary of session (\w{1,40}) up to m(\d{1,9})\]", re.ASCII)
_CANDIDATES = 50
_LONGEST_TAIL = 1_000  # messages
_SEQUEL = 60  # messages after the summary, which tell a kept reply from a later one like it

Load = Callable[[Sequence[int]], Iterable[Entry]]


class Marker(NamedTuple):
    session_id: str
    ref: int

    def __str__(self) -> str:
        return f"[longthread: summary of session {self.session_id} up to {ref_name(self.ref)}]"


class _Deed(NamedTuple):
    """What a reply has done, in a form that is the same in every dialect."""

    calls: list[tuple[str, JsonObject]]
    words: int  # their gist, if it calls no tool


def find_marker(text: str) -> Marker | None:
    return Marker(found[1], int(found[2])) if (found := _MARKER.search(text)) else None


def resume_point(tree: Tree, summarised_up_to: int, after_summary: Sequence[Message], load: Load) -> int:
    """The step to which the messages after a summary attach.

    Some agents keep their last messages after the summary. The journal already has those, so the step lies before them.
    """
    messages = [message for message in after_summary if message.gist()]
    if not any(message.role == "assistant" for message in messages):
        return summarised_up_to
    first, gists = messages[0], [message.gist() for message in messages]
    opening_reply = list(takewhile(lambda message: message.role == "assistant", messages))
    # Where a reply is several items, its first may be reasoning that the agent has turned into text.
    if len(opening_reply) > 1 and not first.calls and not any(tree.with_gist(gists[0])):
        del gists[0], opening_reply[0]
    before_repeats = [tree.parent(ref) for ref in islice(tree.with_gist(gists[0]), _CANDIDATES)]
    candidates = [summarised_up_to, *(ref for ref in before_repeats if ref != ROOT)]
    start = max(candidates, key=lambda start: tree.follow(start, gists)[0])
    matched, end = tree.follow(start, gists)
    # Gemini's calls and results have no ids of their own, so an old use of the same tool has the same gist.
    ids = [call.id for call in first.calls] + [result.id for result in first.results]
    has_ids = not any("#" in each for each in ids)
    if matched >= max(len(opening_reply), 1) and (has_ids or summarised_up_to in tree.lineage(end)):
        return start
    return (opening_reply and _by_content(tree, summarised_up_to, messages, load)) or summarised_up_to


def _by_content(tree: Tree, summarised_up_to: int, messages: Sequence[Message], load: Load) -> int:
    """Find the resume point by what each reply did, for a tail whose gists differ because its dialect changed."""
    new = [deed for _, deed in _deeds(starmap(Entry, enumerate(messages)))]
    old = list(_deeds(load(sorted(islice(tree.lineage(summarised_up_to), _LONGEST_TAIL)))))
    starts = [*(tree.parent(ref) for ref, _ in old), summarised_up_to]
    found = [(0, summarised_up_to)]
    for sequel in _sequels(tree, summarised_up_to):
        known = [deed for _, deed in (*old, *_deeds(load(sequel)))]
        for at, start in enumerate(starts):
            same = len(list(takewhile(bool, map(eq, known[at:], new))))
            # A tail reaches the summary, unless the last reply is asked for again or the user has gone back into it.
            if same and (at + same >= len(old) - 1 or not new[same - 1].calls):
                found.append((same, start))
    return max(found)[1]


def _deeds(entries: Iterable[Entry]) -> Iterator[tuple[int, _Deed]]:
    """Each reply, with its first ref."""
    for role, run in groupby(entries, key=lambda entry: entry.message.role):
        if role == "assistant":
            refs, reply = zip(*run, strict=True)
            calls = [(call.name, call.args) for message in reply for call in message.calls]
            yield refs[0], _Deed(calls, 0 if calls else reply[-1].gist())


def _sequels(tree: Tree, step: int) -> Iterator[list[int]]:
    """The first steps of each branch below `step`. If there is no such branch, one empty list."""
    open_ways = [[step]]
    while open_ways:
        way = open_ways.pop()
        if len(way) <= _SEQUEL and (children := list(tree.children(way[-1]))):
            open_ways += ([*way, child] for child in children)
        else:
            yield way[1:]
