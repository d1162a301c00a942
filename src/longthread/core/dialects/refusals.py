"""Recognising the provider's refusals that another view can cure."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Overflow:
    tokens: int | None = None  # the provider's count of the prompt
    window: int | None = None  # the most that it takes


@dataclass(frozen=True)
class TooManyBytes:
    pass


@dataclass(frozen=True)
class BrokenReasoning:
    pass


@dataclass(frozen=True)
class MissingReasoning:
    pass


@dataclass(frozen=True)
class Unexplained:
    """A bad request in words that we do not know. Lists of wordings are always behind, so it may be an overflow."""

    mentions_size: bool = False
    mentions_media: bool = False


Refusal = Overflow | TooManyBytes | BrokenReasoning | MissingReasoning | Unexplained

_STATUSES = (200, 400, 413, 422, 500)  # 200 for an error inside a stream; local servers use 500
_OVERFLOW = re.compile(
    r"(?:prompt|input) (?:is )?too (?:long|large|big)|context.(?:length|window|size|limit).{0,40}(?:exceed|overflow)"
    r"|(?:exceed|greater than|longer than).{0,60}"
    r"(?:context|token limit|max(?:imum)?\b.{0,30}(?:tokens|(?:input|model|prompt|sequence) length))"
    r"|token limit exceeded"
    r"|maximum (?:context|prompt) length|token count.{0,30}(?:exceeds|only supports)"
    r"|reduce the length of the messages|too many tokens",
    re.IGNORECASE,
)
_NOT_THE_PROMPT = re.compile(r"rate.limit|per minute|throttl|quota|output tokens for|deadline exceeded", re.IGNORECASE)
_FIGURES = [
    re.compile(wording, re.IGNORECASE)
    for wording in (
        r"(?P<tokens>\d{1,12}+) \+ (?P<reply>\d{1,12}+) > (?P<window>\d{1,12}+)",
        r"(?P<tokens>\d{1,12}+) tokens > (?P<window>\d{1,12}+)",
        r"length is (?P<window>\d{1,12}+).{0,400}?"
        r"\((?P<tokens>\d{1,12}+) in the messages, (?P<reply>\d{1,12}+) in the completion",
        r"length is (?P<window>\d{1,12}+).{0,400}?requested (?P<reply>\d{1,12}+) output tokens",
        r"length is (?P<window>\d{1,12}+)(?>.{0,400}?of text input).{0,400}?(?P<reply>\d{1,12}+) in the output",
        r"(?:context|prompt) length is (?:only )?(?P<window>\d{1,12}+)"
        r"(?:.{0,400}?(?:resulted in|contains|has) (?P<tokens>\d{1,12}+))?",
        r"count (?:of |\()(?P<tokens>\d{1,12}+)\)? exceeds the [a-z ]{1,80}\(?(?P<window>\d{1,12}+)",
        r"count exceeds the [a-z ]{1,80}\(?(?P<window>\d{1,12}+)",
        r"count is (?P<tokens>\d{1,12}+) but model only supports up to (?P<window>\d{1,12}+)",
        r"\((?P<tokens>\d{1,12}+) tokens\) (?:exceeds|is longer than) the [a-z' ]{1,80}\((?P<window>\d{1,12}+)",
        r"limit of (?P<window>\d{1,12}+) tokens(?:.{0,400}?resulted in (?P<tokens>\d{1,12}+))?",
        r'"n_prompt_tokens": ?(?P<tokens>\d{1,12}+), ?"n_ctx": ?(?P<window>\d{1,12}+)',
    )
]
_BROKEN_REASONING = re.compile(
    r"invalid .?(?:signature|data).? in .?(?:redacted_)?thinking"
    r"|(?:corrupted|invalid) thought.signature|thought.signature is not valid",
    re.IGNORECASE,
)
_MISSING_REASONING = re.compile(
    r"(?:thinking|reasoning).{0,80}(?:passed back|is missing|is required)"
    r"|(?:missing|without|expected).{0,30}(?:thinking|reasoning|thought.signature)",
    re.IGNORECASE,
)
# No other view is tried after these: leaving text out until a filter passes the rest would be evading it.
_POLICY = re.compile(
    r"polic(?:y|ies)|content.?filter|moderat|flagged|prohibit|safety|inappropriate|unsafe|sensitive|guardrail"
    r"|inspection|invalid_prompt|\brisk|blocked|violat(?!.{0,40}(?:size|length))",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(r"credit|billing|balance|api.?key", re.IGNORECASE)
_SIZE = re.compile(r"length|long|large|\bbig|size|token|limit|exceed|context", re.IGNORECASE)
_MEDIA = re.compile(r"image|\bpdfs?\b|\bdocuments?\b", re.IGNORECASE)
_SMALLEST_WINDOW, _LARGEST_WINDOW = 1_000, 100_000_000


def read_refusal(status: int, body: bytes) -> Refusal | None:
    if status not in _STATUSES:
        return None
    text = body[:8_000].decode(errors="replace").replace("\\u003e", ">")
    if _BROKEN_REASONING.search(text):
        return BrokenReasoning()
    if _MISSING_REASONING.search(text):
        return MissingReasoning()
    if _NOT_THE_PROMPT.search(text):
        return None
    if _OVERFLOW.search(text):
        return _overflow(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
    if _POLICY.search(text) or _ACCOUNT.search(text):
        return None
    if status == 413 or "payload size exceeds" in text:
        return TooManyBytes()
    return Unexplained(bool(_SIZE.search(text)), bool(_MEDIA.search(text))) if status in (400, 422) else None


def _overflow(text: str) -> Overflow:
    for wording in _FIGURES:
        if found := wording.search(text):
            figures = {name: int(digits[:12]) for name, digits in found.groupdict().items() if digits}
            window = figures["window"] - figures.get("reply", 0)
            if _SMALLEST_WINDOW <= window <= _LARGEST_WINDOW:
                return Overflow(figures.get("tokens"), window)
    return Overflow()
