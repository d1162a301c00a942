"""Measuring and shortening text. Whatever is shortened shows its gap."""

import re

from longthread.kernel.refs import ref_name

BYTES_PER_TOKEN = 3.3

_OUR_MARKUP = re.compile(r"<(?=\s*/?\s*longthread)", re.IGNORECASE)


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
    """The text if it fits in about `tokens`; otherwise its start and end, around a placeholder."""
    size = count_tokens(text)
    if size <= tokens:
        return text
    keep = len(text) * max(tokens - 24, 0) // size
    start, end = text[: keep * 2 // 3], text[len(text) - keep // 3 :]
    # Half a line can read as a different statement, so cut between lines where one is near.
    if (newline := start.rfind("\n")) > len(start) // 2:
        start = start[:newline]
    if 0 <= (newline := end.find("\n")) < len(end) // 2:
        end = end[newline + 1 :]
    gap = placeholder(f"{len(text) - len(start) - len(end):,} characters", ref)
    return "\n".join(filter(None, (start, gap, end)))


def one_line(text: str, length: int) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[:length].rstrip() + " […]"


def defuse(text: str) -> str:
    """Keep quoted text from opening or closing our tags, and so from speaking in another's voice."""
    return _OUR_MARKUP.sub("&lt;", text)
