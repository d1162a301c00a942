"""Finding the sentences in which a user forbids something, or allows it again.

They outlast the rest of a message because Claude Code's auto mode judges each call against the view. The wordings are
English. A false match costs a few tokens.
"""

import re

_SENTENCE = re.compile(r"\S(?:[^.!?\n]|[.!?](?=\S))*+[.!?]?")
_RESTRICTS = re.compile(
    r"\b(?:never|do not|don['\u2019]?t(?! (?:know|think|see|understand|have|get)\b)|(?:must|may|should|shall) not"
    r"|(?:must|should)n['\u2019]t|not allowed|forbidden|off.limits|read.only|hands off|hold off|stay (?:out|away|off)"
    r"|under no circumstances|(?:ask|check with|tell) me (?:first|before)|ask (?:first|before)|(?:until|unless) I"
    r"|without (?:my|asking|checking)|wait for (?:me|my)|only (?:touch|change|edit|modify|use|work|push|commit)"
    r"|you (?:may|can now|are (?:now )?(?:allowed|free))|(?:ok|okay|fine) to)\b|^no [\w-]+ing\b",
    re.IGNORECASE,
)
_LONGEST_SENTENCE = 400  # characters; a longer one is pasted data
_MOST = 12  # of one message, which may be a pasted manual
_GAP = "[…]"


def restrictions_in(text: str) -> list[re.Match[str]]:
    found = [
        each for each in _SENTENCE.finditer(text) if len(each[0]) <= _LONGEST_SENTENCE and _RESTRICTS.search(each[0])
    ]
    return found if len(found) <= _MOST else found[: _MOST // 2] + found[-_MOST // 2 :]


def excerpt(text: str, opening: int, ending: int) -> str:
    """The restrictions, and the sentences within so many characters of either end. Each cut is marked."""
    wanted = {each.start() for each in restrictions_in(text)}
    pieces, end = [], 0
    for sentence in _SENTENCE.finditer(text):
        if sentence.start() in wanted or sentence.end() <= opening or sentence.start() >= len(text) - ending:
            between = text[end : sentence.start()]
            is_marked = sentence[0].startswith(_GAP)  # by an earlier excerpt
            pieces += [("\n" if is_marked else f"\n{_GAP}\n") if between.strip() else between, sentence[0]]
            end = sentence.end()
    if text[end:].strip() and not "".join(pieces).endswith(_GAP):
        pieces.append(f"\n{_GAP}")
    return "".join(pieces).strip()
