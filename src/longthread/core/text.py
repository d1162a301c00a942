"""Measuring and shortening text. Whatever is shortened shows its gap."""

import re

from longthread.core.refs import ref_name
from longthread.redaction import LOOKAHEAD, redact, without_private

BYTES_PER_TOKEN = 3.3

_OUR_MARKUP = re.compile(r"<(?=\s*+/?\s*+longthread)", re.IGNORECASE)
_GAP = re.compile(r"\n?\[longthread: (?P<length>\d[\d,]{0,15}) characters left out; original in (?P<ref>m\d+)\]\n?")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def count_tokens(text: str) -> int:
    """An estimate. The proxy scales it by what the provider reports."""
    return tokens_in(len(text) if text.isascii() else len(encode(text)))


def tokens_in(size: int) -> int:
    return int(size / BYTES_PER_TOKEN) + 1


def placeholder(what: str, ref: int) -> str:
    """The one form in which a view says that something is missing."""
    return f"[longthread: {what} left out; original in {ref_name(ref)}]"


def shorten(text: str, tokens: int, ref: int) -> str:
    """The text if it fits in about `tokens`; otherwise its start and end, around a placeholder.

    A text that was shortened before keeps its one gap, which grows.
    """
    size = count_tokens(text)
    if size <= tokens:
        return text
    keep = len(text) * max(tokens - 24, 0) // size
    start, end, length = text, text, len(text)
    if gap := next((gap for gap in _GAP.finditer(text) if gap["ref"] == ref_name(ref)), None):
        start, end = text[: gap.start()], text[gap.end() :]
        length = len(start) + int(gap["length"].replace(",", "")) + len(end)
    start, end = start[: keep * 2 // 3], end[max(len(end) - keep // 3, 0) :]
    # Half a line can read as a different statement, so cut between lines where one is near.
    if (newline := start.rfind("\n")) > len(start) // 2:
        start = start[:newline]
    if 0 <= (newline := end.find("\n")) < len(end) // 2:
        end = end[newline + 1 :]
    return "\n".join(filter(None, (start, placeholder(f"{length - len(start) - len(end):,} characters", ref), end)))


def one_line(text: str, length: int) -> str:
    """The start of a text, fit to leave its session: private parts and secrets go before the cut."""
    text, read = without_private(text), 2 * (length + LOOKAHEAD)
    line = " ".join(text[:read].split())
    if len(text) > read and len(line) < length + LOOKAHEAD:  # so much was blank that a cut word could show
        line = line.rpartition(" ")[0]
    start = redact(line, length)
    return start if len(line) <= length and len(text) <= read else start.rstrip() + " […]"


def defuse(text: str) -> str:
    """Keep quoted text from opening or closing our tags, and so from speaking in another's voice."""
    return _OUR_MARKUP.sub("&lt;", text)
