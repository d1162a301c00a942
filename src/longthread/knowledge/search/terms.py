"""Reading a query. No character in it is an operator."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from longthread.store.packing import storable

_LONGEST_QUERY = 2_000  # characters
_LONGEST_LITERAL = 200
_MOST_WORDS, _MOST_GRAMS, _MOST_LITERALS = 24, 48, 6

_SYLLABIC = "\u3005\u3040-\u309f\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"  # hiragana, Han, Hangul
_ALPHABETIC = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u30a0-\u30ff"  # Thai, Lao, Burmese, Khmer, katakana
_UNSPACED_RUN = re.compile(f"[{_SYLLABIC}{_ALPHABETIC}]+")
_SCRIPT_RUN = re.compile(f"([{_SYLLABIC}]+)|[{_ALPHABETIC}]+")
_LETTER = re.compile(r"\w\W*")  # with its marks
# Particles, pronouns and endings in Chinese, Japanese and Korean.
_GRAMMAR = re.compile(
    "[的了吗嗎呢吧请請我你是这這那をはがのにへと]|^[\u3040-\u309f]+$|什么|怎么|可以|一下|一个|[니세어해]요|[습합입]니|니다"
)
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


class Gram(NamedTuple):
    """What stands for a word where there are no spaces: two syllables, or three letters."""

    start: int
    letters: list[str]

    @property
    def text(self) -> str:
        return "".join(self.letters)


class Terms(NamedTuple):
    words: list[str]  # matched by their stems
    literals: list[str]  # matched as substrings: what is quoted or looks like code
    whole: str  # the query as one substring; empty if it is too long to be one


def read_terms(query: str) -> Terms:
    query = composed(storable(query[:_LONGEST_QUERY])).strip()
    words = list(dict.fromkeys(spaced_words(query)))
    grams = list(dict.fromkeys(" ".join(gram.letters) for gram in grams_in(query)))
    telling = [word for word in words if word not in _STOP][:_MOST_WORDS]
    telling += [gram for gram in grams if not is_grammar(gram.replace(" ", ""))][:_MOST_GRAMS]
    tokens = (token.rstrip(".:") for token in _TOKEN.findall(query))
    literals = [*map("".join, _QUOTED.findall(query)), *filter(_LOOKS_LIKE_CODE.search, tokens)]
    return Terms(
        words=telling or [*words, *grams][:_MOST_WORDS],
        literals=list(dict.fromkeys(filter(_is_searchable, literals)))[:_MOST_LITERALS],
        whole=query if _is_searchable(query) else "",
    )


def composed(text: str) -> str:
    """The text in the one normal form that we compare. macOS file names and some keyboards use the other."""
    return unicodedata.normalize("NFC", text)


def spaced_words(text: str) -> list[str]:
    """The text's words in lower case, leaving out scripts that have no spaces."""
    return [word for word in _PUNCTUATION.split(without_unspaced(text).lower()) if any(map(str.isalnum, word))]


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED_RUN.match(word))


def without_unspaced(text: str) -> str:
    return _UNSPACED_RUN.sub(" ", text)


def grams_in(text: str) -> Iterator[Gram]:
    """Overlapping runs of characters from unspaced scripts, in which nothing tells where a word starts."""
    for run in _SCRIPT_RUN.finditer(text):
        letters, size = list(_LETTER.finditer(run[0])), 2 if run[1] else 3
        for at, first in enumerate(letters[: max(len(letters) - size + 1, 1)]):
            yield Gram(run.start() + first.start(), [letter[0] for letter in letters[at : at + size]])


def is_grammar(gram: str) -> bool:
    return bool(_GRAMMAR.search(gram))


def spell_out(text: str) -> str:
    """Text for the word index: `retryDelay` is also two words, and each character of an unspaced script is one."""
    parts = [_HUMP.sub(" ", name) for name in _CAMEL_CASE.findall(text)] if _HUMP.search(text) else []
    spaced = text if text.isascii() else _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
    return " ".join([spaced, *parts])


def apart(text: str) -> str:
    """Put spaces around each run of an unspaced script, so that a name inside a sentence stands alone."""
    return text if text.isascii() else _UNSPACED_RUN.sub(r" \g<0> ", text)


def bare_words(text: str) -> str:
    """Plain words for PostgreSQL, which would keep accents, take a path for one word, and skip apparent tags."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
    return " ".join(_WORD.findall(text.lower()))


def like_pattern(literal: str) -> str:
    return "%" + re.sub(r"[%_\\]", r"\\\g<0>", literal) + "%"


def _is_searchable(literal: str) -> bool:
    return 3 <= len(literal) <= _LONGEST_LITERAL
