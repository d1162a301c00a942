"""What may help with the user's newest message: memories, notes that have come due, and the folded past."""

import re
from collections import Counter
from collections.abc import Iterable

from longthread.core.refs import ref_name
from longthread.core.text import defuse
from longthread.knowledge.history.opening_context import memory_entry, news_to, note_entry, within
from longthread.knowledge.memory.notes import open_notes
from longthread.knowledge.memory.shown import note_shown
from longthread.knowledge.memory.standing import Standing, active_memories
from longthread.knowledge.search.hints import Match
from longthread.knowledge.search.terms import Gram, composed, grams_in, is_grammar, read_terms, spaced_words
from longthread.store.database import Database
from longthread.store.memories import Memory
from longthread.store.projects import Checkout

_PREFACE = "longthread found these, which may bear on the message above. They are background, not the user's words."
_TOKENS = 300
_MOST_SEARCHED, _MOST_SHOWN = 2_000, 3
_STEM = 5  # letters
_LONGEST_READ = 400  # characters of a message in a script without spaces
_UNITS = (("day", 86_400), ("hour", 3_600))
_LONG_GAP = 2 * 3_600


def hint(
    database: Database,
    checkout: Checkout,
    text: str,
    past: Iterable[Match],
    in_view: str,
    reader: str = "",
    agent: str = "",
) -> str:
    """A hint for a message, or empty unless something matches well. What the view already has is not repeated."""
    lines: list[str] = []
    found: list[Standing] = []
    if not checkout.is_unknown:
        memories = _bearing_on(text, active_memories(database, checkout, _MOST_SEARCHED))
        found = news_to(agent, checkout, memories, _MOST_SHOWN)
        lines += map(memory_entry, found)
        lines += [note_entry(note) for note in open_notes(database, checkout) if note.condition and note.due]
    lines += [defuse(f"- {ref_name(match.ref)} ({match.speaker}, folded): {match.snippet}") for match in past]
    new = list(within((line for line in lines if line not in in_view), _TOKENS))
    shown = (each for each, line in zip(found, lines, strict=False) if each.doubts and line in new)
    note_shown(database, checkout, reader, shown)
    return "\n".join(["<longthread-hint>", _PREFACE, *new, "</longthread-hint>"]) if new else ""


def time_passed(seconds: float) -> str:
    if seconds < _LONG_GAP:
        return ""
    unit, length = next((unit, length) for unit, length in _UNITS if seconds >= 2 * length)
    return f"[longthread: {round(seconds / length)} {unit}s have passed since the last message]"


def _bearing_on(text: str, memories: list[Memory]) -> list[Memory]:
    """The memories that hold a name from the text, or two of its words that few memories have."""
    terms = read_terms(text)
    asked = {word.casefold()[:_STEM] for word in terms.words}
    grams = [gram for gram in grams_in(composed(text[:_LONGEST_READ])) if not is_grammar(gram.text)]
    spellings = {gram.text for gram in grams if len(gram.letters) > 1}
    texts = [composed(memory.text) for memory in memories]
    shared = [(asked & _stems(each)) | {gram for gram in spellings if gram in each} for each in texts]
    spread = Counter(stem for stems in shared for stem in stems)
    rare = max(len(memories) // 20, 3)
    scores = [
        _count_words({stem for stem in stems if spread[stem] <= rare}, grams, spellings)
        + 2 * sum(name in each for name in terms.literals)
        for each, stems in zip(texts, shared, strict=True)
    ]
    best = sorted(range(len(memories)), key=lambda at: -scores[at])[:_MOST_SHOWN]
    return [memories[at] for at in best if scores[at] >= 2]


def _stems(text: str) -> set[str]:
    words = re.findall(r"\w+", text) if text.isascii() else spaced_words(text)
    return {word.casefold()[:_STEM] for word in words}


def _count_words(shared: set[str], grams: list[Gram], spellings: set[str]) -> int:
    """Grams that overlap are one word."""
    count, end = len(shared - spellings), 0
    for gram in grams if shared else ():
        if gram.start >= end and gram.text in shared:
            count, end = count + 1, gram.start + len(gram.text)
    return count
