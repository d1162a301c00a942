"""`<private>…</private>`: text that stays in the session in which it was written."""

import re

PRIVATE = "[private]"

_TAG = re.compile(r"<(/?)private>", re.IGNORECASE)


def without_private(text: str, *, pairs_only: bool = False) -> str:
    """Replace each private part with a mark. Parts may nest.

    A tag without its partner hides the text up to the end, or back to the start: it was forgotten, or cut off.
    `pairs_only` is for a tool's output, where a lone tag means something else. The logs of macOS are full of them.
    """
    opened: list[int] = []
    hidden: list[tuple[int, int]] = []
    for tag in _TAG.finditer(text):
        if text[tag.start() - 1 : tag.start()] == text[tag.end() : tag.end() + 1] == "`" and not opened:
            continue  # it is being talked about
        if not tag[1]:
            opened.append(tag.start())
        elif opened or not pairs_only:
            hidden.append((opened.pop() if opened else 0, tag.end()))
    if opened and not pairs_only:
        hidden.append((opened[0], len(text)))
    pieces, done = [], 0
    for start, end in sorted(hidden):
        if start >= done:
            pieces += [text[done:start], PRIVATE]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
