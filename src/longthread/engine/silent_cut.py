"""Noticing a server that cuts a long prompt and reports no error, as Ollama does. Only its token counts show it."""

import re
from collections.abc import Iterable

from longthread.store.requests import RequestRecord

# These refuse what does not fit. Their counts also stall when they clear old output because the agent asked them to.
_HOSTED = re.compile(r"claude|gemini|gpt-\d")
_SMALLEST_WINDOW = 1_000
_REQUESTS = 3


def window_of_silent_cut(requests: Iterable[RequestRecord], model: str) -> int | None:
    """The server's window, if its count has stopped near its highest while the view went on growing."""
    if _HOSTED.search(model):
        return None
    measured = [each for each in requests if each.measured and each.model == model and each.view_estimate]
    if len(measured) < _REQUESTS:
        return None
    first, *later = measured[-_REQUESTS:]
    last, peak = later[-1], max(each.input for each in measured)
    if peak < _SMALLEST_WINDOW or first.fold != last.fold:
        return None
    ratio = min(max(each.input / each.view_estimate for each in measured), 1.0)  # of a prompt that was counted whole
    growth = (last.view_estimate - first.view_estimate) * ratio
    has_stalled = growth > peak / 50 and last.input - first.input < growth / 4
    # A server that counts only the tokens missing from its cache gives small counts, far below the peak.
    is_short = all(peak / 2 <= each.input < each.view_estimate * ratio * 0.9 for each in later)
    return peak if has_stalled and is_short else None
