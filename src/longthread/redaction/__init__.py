"""The one place where text is made safe to leave its session.

- `shareable` is for anything that was said in a session and goes elsewhere: to the index, a memory, another session
  or a background model.
- `redact` is for text that has no private parts, such as files, logs and errors.

Call them on the whole text and cut afterwards, because half a secret is not recognised. `core.text.one_line` does both.
The journal, `expand` and what a view quotes in full are exact. The lines of a digest are redacted.
"""

from longthread.redaction.private import PRIVATE, without_private
from longthread.redaction.rules import find_secrets

__all__ = ["LOOKAHEAD", "PRIVATE", "REDACTED", "may_span_lines", "redact", "shareable", "without_private"]

REDACTED = "[redacted]"
LOOKAHEAD = 300  # characters past a cut that are enough to recognise a secret which begins before it


def shareable(text: str, *, pairs_only: bool = False) -> str:
    """The text without its private parts, and with its secrets redacted. Give `pairs_only` for a tool's output."""
    return redact(without_private(text, pairs_only=pairs_only))


def redact(text: str, length: int | None = None) -> str:
    """Replace whatever has a secret's form or a secret's name. A bare hash or id stays.

    With `length`, give only that many characters of the original. A secret that the cut runs through is still replaced.
    """
    length = len(text) if length is None else length
    pieces, done = [], 0
    for start, end in sorted(find_secrets(text[: length + LOOKAHEAD])):
        if done <= start < length:
            pieces += [text[done:start], REDACTED]
        done = max(done, end) if start < length else done
    return "".join([*pieces, text[done:length]])


def may_span_lines(text: str) -> bool:
    """False if each line of the text can be redacted without the others."""
    return "PRIVATE KEY" in text or "\\\n" in text
