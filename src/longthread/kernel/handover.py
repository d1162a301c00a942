"""Our answer to an agent's own compaction, and the way back from it into the journal."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from longthread.kernel.alignment import Trace
from longthread.kernel.refs import ref_name
from longthread.kernel.tree import ROOT, Tree

_MARKER = re.compile(r"\[longthread: summary of session (\w{1,40}) up to m(\d{1,9})\]", re.ASCII)
_CANDIDATES = 50


class Marker(NamedTuple):
    session_id: str
    ref: int

    def __str__(self) -> str:
        return f"[longthread: summary of session {self.session_id} up to {ref_name(self.ref)}]"


def find_marker(text: str) -> Marker | None:
    return Marker(found[1], int(found[2])) if (found := _MARKER.search(text)) else None


def resume_point(tree: Tree, summarised_up_to: int, after_summary: Sequence[Trace]) -> int:
    """The step from which the messages after a summary go on.

    Some agents keep their last messages behind the summary. The journal has those, so the point lies before them.
    """
    traces = [trace for trace in after_summary if trace.gist]
    if not any(trace.is_reply for trace in traces):
        return summarised_up_to
    # Where a reply is several items, its first may be reasoning that the agent has turned into text.
    if len(traces) > 1 and traces[0].is_reply and traces[1].is_reply and not any(tree.with_gist(traces[0].gist)):
        del traces[0]
    gists = [trace.gist for trace in traces]
    before_repeats = [tree.parent(ref) for ref in islice(tree.with_gist(gists[0]), _CANDIDATES)]
    candidates = [summarised_up_to, *(ref for ref in before_repeats if ref != ROOT)]
    return max(candidates, key=lambda start: tree.follow(start, gists)[0])
