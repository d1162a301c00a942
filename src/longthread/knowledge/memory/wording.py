"""What text may be remembered, and when two texts say the same."""

import re
import unicodedata

from longthread.errors import UserError
from longthread.git import digest
from longthread.redaction import PRIVATE, shareable
from longthread.store.packing import storable

LONGEST = 2_000  # characters

# A section that was cut short runs to the end. After a backtick, a tag is only being talked about.
_INJECTED = re.compile(
    r"(?<!`)(?:<(longthread-[\w-]+)(?:\s[^<>]*)?(?<!/)>.*?(?:</\1\s*>|\Z)|</?longthread-[^<>]*>"
    r"|\[longthread:(?:[^\[\]]|\[[^\[\]]*\])*\]?)",
    re.DOTALL | re.IGNORECASE,
)
_WORD = re.compile(r"`([^`]+)`|([^\s`]+)")
_ARTICLES = {"a", "an", "the"}


def without_injected(text: str) -> str:
    """The text less all that we put before a model. Line numbers stay as they were."""
    return _INJECTED.sub(lambda found: "\n" * found[0].count("\n"), text)


def clean(text: str) -> str:
    """One redacted line, fit to be kept."""
    own = without_injected(storable(text).replace("\ufeff", ""))
    line = " ".join(filter(None, map(str.strip, shareable(own).splitlines())))
    if line == PRIVATE:
        raise UserError("All of the text is inside <private>, and that is never kept. Take the tags away to keep it.")
    if not line:
        injected = "That text came from longthread itself, and is not learned again. Say it in your own words."
        raise UserError(injected if text.strip("\ufeff \t\r\n") else "The text is empty. Say what is to be kept.")
    if len(line) > LONGEST:
        raise UserError(f"The text has {len(line):,} characters, and the limit is {LONGEST:,}. Keep to one fact.")
    return line


def fingerprint(text: str) -> str:
    """The same for texts that differ only in spacing, capitals, articles, quotes and the punctuation between words.

    Every other word counts, in its order: a near match may differ in just the number or the "not" that matters.
    """
    text = unicodedata.normalize("NFC", text).replace("\u2019", "'")
    words = [code or _plain(word, first=not n) for n, (code, word) in enumerate(_WORD.findall(text))]
    return digest(" ".join(filter(None, words)) or text)


def _plain(word: str, *, first: bool) -> str:
    word = word.rstrip(".,;:!").strip('"\u201c\u201d').rstrip(".,;:!")
    is_prose = word.replace("'", "").isalpha() and word[1:] == word[1:].lower() and (first or len(word) > 1)
    word = word.lower() if is_prose else word  # DEBUG, userId and the A of "plan A" keep their case
    return "" if word in _ARTICLES else word.replace("don't", "do not")
