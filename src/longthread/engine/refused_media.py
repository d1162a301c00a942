"""Which images and documents to leave out of a view after the provider has refused some."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from longthread.core.agents.voices import user_words
from longthread.core.folding.tail import Trim
from longthread.core.messages import Media
from longthread.core.text import placeholder
from longthread.engine.placement import Placement


class _Holder(NamedTuple):
    """A result, or the rest of a message, that has media."""

    ref: int
    call_id: str
    text: str
    media: list[Media]
    is_from_a_tool: bool


def media_trims(placement: Placement, first_step: int) -> Iterator[dict[int, Trim]]:
    """The fold's trims, extended in steps: without the older half, with only the newest, and then with no tool's.

    What the user has just attached always stays, so that they hear the provider's reason.
    """
    head = placement.path.head
    trims = placement.live.fold_for(head).fold.trims
    holders = list(_holders(placement, trims))

    def beyond(room: int) -> Iterator[_Holder]:
        for position, holder in enumerate(reversed(holders)):
            room -= len(holder.media)
            if room < 0 and (position or holder.ref != head):
                yield holder

    half = sum(len(holder.media) for holder in holders) // 2
    last = [holder for holder in holders if holder.is_from_a_tool or holder.ref != head]
    for dropped in filter(None, [list(beyond(half)), list(beyond(1)), last][first_step:]):
        yield _extended(trims, dropped, head)


def _extended(trims: dict[int, Trim], dropped: list[_Holder], head: int) -> dict[int, Trim]:
    trims = dict(trims)
    for ref, call_id, text, media, _ in dropped:
        # The model has just asked for the newest, and would ask again if it did not know why it is missing.
        gap = placeholder(media[0].kind + " that the provider refused" * (ref == head), ref)
        trim = trims.get(ref) or Trim()
        results = trim.results | {call_id: f"{text}\n{gap}"}
        trims[ref] = replace(trim, results=results) if call_id else replace(trim, media=gap)
    return trims


def _holders(placement: Placement, trims: dict[int, Trim]) -> Iterator[_Holder]:
    request, path = placement.request, placement.path
    through, follows_result = placement.live.fold_for(path.head).fold.through, False
    for index in range(path.index_after(through) if through else 0, len(path)):
        message, ref = request.dialect.read(request.item(index)), path.places[index]
        trim = trims.get(ref) or Trim()
        for result in message.results:
            if result.media and result.id not in trim.results:
                yield _Holder(ref, result.id, result.text, list(result.media), is_from_a_tool=True)
        if (media := [part for part in message.parts if isinstance(part, Media)]) and not trim.media:
            # Where a result cannot hold media, agents put it beside or after the result.
            yield _Holder(ref, "", "", media, (follows_result or bool(message.results)) and not user_words(message))
        follows_result = bool(message.results)
