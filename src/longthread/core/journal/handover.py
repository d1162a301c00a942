"""A ticket by which one new session starts where another stopped. It travels in the agent's base URL."""

import re
from typing import NamedTuple

from longthread.core.refs import ref_name

_IN_URL = re.compile(r"~from-([0-9a-f]{1,40})-([0-9]{1,9})-([0-9a-f]{1,40})")


class Handover(NamedTuple):
    source: str
    ref: int
    heir: str  # the id that the new session will have. Once that exists, the ticket is used up.

    def __str__(self) -> str:
        return f"~from-{self.source}-{self.ref}-{self.heir}"


def handover_notice(ref: int) -> str:
    return (
        f"[longthread: up to {ref_name(ref)} this conversation ran in another agent, from which the user handed it "
        'over to you. There, "you" and "assistant" are that agent. Its tools, permissions and background work are not '
        "yours.]"
    )


def split_handover(place: str) -> tuple[str, Handover | None]:
    """The part of a base URL that names the checkout, without its ticket, and that ticket."""
    if not (found := _IN_URL.search(place)):
        return place, None
    return place.replace(found[0], "", 1), Handover(found[1], int(found[2]), found[3])
