"""The passages that hold a term. Where there are too many, the newest."""

import re

import msgspec

from longthread.search.index import Index

_MOST_TRIGRAMS = 12


def with_word(index: Index, word: str, most: int) -> list[int]:
    return _ids(index, "SELECT rowid FROM words(?) ORDER BY rowid DESC LIMIT ?", _quoted(word), most)


def with_substring(index: Index, literal: str, most: int) -> list[int]:
    """Trigrams only narrow the field, since their index keeps no positions. `most` bounds the texts that are read."""
    last = len(literal) - 3
    starts = {*range(0, last, max(1, last // _MOST_TRIGRAMS)), last}
    trigrams = " ".join(_quoted(literal[at : at + 3]) for at in starts)
    query = r"""
        SELECT id AS rowid FROM passages
        WHERE id IN (SELECT rowid FROM trigrams(?) ORDER BY rowid DESC LIMIT ?) AND text LIKE ? ESCAPE '\'
    """
    return _ids(index, query, trigrams, most, "%" + re.sub(r"[%_\\]", r"\\\g<0>", literal) + "%")


def _ids(index: Index, query: str, *values: object) -> list[int]:
    # One string is several times quicker to hand over than a row for each id.
    (joined,) = index.execute(f"SELECT group_concat(rowid) FROM ({query})", values).fetchone()
    return msgspec.json.decode(f"[{joined or ''}]", type=list[int])


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
