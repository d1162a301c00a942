"""Keeping pins when a history comes back in a shape that cannot be matched, and so becomes a new branch.

That happens with a change of dialect, since each parts a reply and its results into messages in its own way.
"""

from collections.abc import Iterable, Sequence

from longthread.kernel.messages import Entry, Media
from longthread.kernel.wishes import Wish
from longthread.proxy.live import LiveSession
from longthread.store.wishes import add_wish


def carry_pins_over(live: LiveSession, head: int, added: Sequence[Entry]) -> None:
    """From the branch used last to that of `head`, as far as the user has said the same on both."""
    pins = [wish for wish in live.wishes if wish.kind == "pin"]
    if not pins or not any(live.tree.is_reply(ref) for ref, _ in added):
        return  # a rewind brings no reply that we have not seen
    here = {pin.text for pin in live.on_branch(head, pins)}
    missing = [pin for pin in live.on_branch(live.tip, pins) if pin.text not in here]
    if not missing:
        return
    old, new = live.tree.branch(live.tip), live.tree.branch(head)
    parted = max(set(old).intersection(new), default=0)
    old, new = ([step for step in steps if step > parted] for steps in (old, new))
    said_before, said_now = _user_words(live.entries(old)), _user_words([*live.entries(new), *added])
    for pin in missing:
        before = [words for ref, words in said_before.items() if ref <= pin.at]
        if before == list(said_now.values())[: len(before)]:
            at = [new[0], *said_now][len(before)]
            number = add_wish(live.database, live.id, "pin", at, first=pin.first, last=pin.last, text=pin.text)
            live.wishes.append(Wish(number, "pin", at, pin.first, pin.last, pin.text))


def _user_words(entries: Iterable[Entry]) -> dict[int, str]:
    words, after_results = {}, False
    for ref, message in entries:
        # Where a result cannot hold an image, the agent sends that after it, under a caption of its own.
        is_caption = after_results and any(isinstance(part, Media) for part in message.parts)
        if message.role == "user" and message.text and not is_caption:
            words[ref] = "".join(message.text.split())
        after_results = bool(message.results)
    return words
