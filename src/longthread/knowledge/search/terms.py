"""Reading a query. No character in it is an operator."""

import re
import unicodedata
from typing import NamedTuple

from longthread.store.packing import storable

_LONGEST_QUERY = 2_000  # characters
_LONGEST_LITERAL = 200
_MOST_WORDS, _MOST_LITERALS = 24, 6

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"  # Thai, kana, Han, Hangul
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_CAMEL_CASE = re.compile(r"(?<![A-Za-z])[A-Za-z]{0,40}[a-z][A-Z][a-z][A-Za-z]*")
_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\u2000-\u206f\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f]+")
_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_QUOTED = re.compile(r'"([^"\n]{3,})"|`([^`\n]{3,})`')
_TOKEN = re.compile(r"[\w./\\:@#-]+", re.ASCII)
_LOOKS_LIKE_CODE = re.compile(r"_|\w[./\\]\w|::|^--\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]{3}")
_STOP_WORDS = """
    a about all also am an and any are as at be been being but by can could d did do does for from had has have he her
    him his how i if in into is it its just ll m me my of on or our please re s she should so some t than that the their
    them then there these they this those to us ve was we were what when where which who whom why will with would you
    your
"""
_STOP = frozenset(_STOP_WORDS.split())


class Terms(NamedTuple):
    words: list[str]  # matched by their stems
    literals: list[str]  # matched as substrings: what is quoted or looks like code
    whole: str  # the query as one substring; empty if it is too long to be one


def read_terms(query: str) -> Terms:
    query = storable(query[:_LONGEST_QUERY]).strip()
    words = _PUNCTUATION.split(_UNSPACED_RUN.sub(" ", query).lower())
    words += [" ".join(pair) for run in _UNSPACED_RUN.findall(query) for pair in _pairs(run)]
    words = list(dict.fromkeys(word for word in words if any(map(str.isalnum, word))))
    tokens = (token.rstrip(".:") for token in _TOKEN.findall(query))
    literals = [*map("".join, _QUOTED.findall(query)), *filter(_LOOKS_LIKE_CODE.search, tokens)]
    return Terms(
        words=([word for word in words if word not in _STOP] or words)[:_MOST_WORDS],
        literals=list(dict.fromkeys(filter(_is_searchable, literals)))[:_MOST_LITERALS],
        whole=query if _is_searchable(query) else "",
    )


def spell_out(text: str) -> str:
    """Text for the word index: `retryDelay` is also two words, and each character of an unspaced script is one."""
    parts = [_HUMP.sub(" ", name) for name in _CAMEL_CASE.findall(text)] if _HUMP.search(text) else []
    spaced = text if text.isascii() else _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
    return " ".join([spaced, *parts])


def apart(text: str) -> str:
    """With spaces around each run of an unspaced script, so that a name inside a sentence stands alone."""
    return text if text.isascii() else _UNSPACED_RUN.sub(r" \g<0> ", text)


def bare_words(text: str) -> str:
    """For PostgreSQL, which would keep accents, take a path for one word, and skip what looks like a tag."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
    return " ".join(_WORD.findall(text.lower()))


def like_pattern(literal: str) -> str:
    return "%" + re.sub(r"[%_\\]", r"\\\g<0>", literal) + "%"


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(max(len(run) - 1, 1))]


def _is_searchable(literal: str) -> bool:
    return 3 <= len(literal) <= _LONGEST_LITERAL
