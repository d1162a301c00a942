"""Text of ours that rides on a new message. It is stored with the message, and so is the same in every view."""

from longthread.kernel.head import render_pin
from longthread.kernel.messages import Entry
from longthread.kernel.refs import Span, ref_name
from longthread.proxy.live import LiveSession

_MESSAGES_BETWEEN_NUDGES = 150
_WORTH_A_SUMMARY = 30  # messages


def write_riders(live: LiveSession, unanswered: list[Entry], *, has_tools: bool) -> dict[int, str]:
    """Only messages that no reply follows yet can take one: a change before a reply breaks its signature."""
    if not unanswered:
        return {}
    lines = {ref: [f"[longthread: ref {ref_name(ref)}]"] * has_tools for ref, _ in unanswered}
    newest = unanswered[-1]
    last = live.last_request(newest.ref)
    new_pins = [wish for wish in live.wishes if wish.kind == "pin" and (not last or wish.at >= last.head)]
    lines[newest.ref] += [render_pin(pin.text) for pin in live.on_branch(newest.ref, new_pins)]
    if has_tools:
        lines[newest.ref] += _nudge(live, newest)
    return {ref: "\n".join(texts) for ref, texts in lines.items() if texts}


def _nudge(live: LiveSession, newest: Entry) -> list[str]:
    if newest.message.results or newest.ref - live.last_nudge < _MESSAGES_BETWEEN_NUDGES or live.is_paused:
        return []
    in_view = live.tree.branch(newest.ref, after=live.fold_for(newest.ref).fold.through)[:-1]
    if len(in_view) < _WORTH_A_SUMMARY:
        return []
    live.last_nudge = newest.ref
    span = Span(in_view[0], in_view[-1])
    return [f"[longthread: if work in {span} is finished, ctx_compress can keep your own summary of it. Optional.]"]
