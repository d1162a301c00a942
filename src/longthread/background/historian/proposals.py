"""What the model would have us remember. Whose words it rests on is settled here, whatever the model claims."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from longthread.background.historian.checks import unfounded_names
from longthread.background.historian.source import Passage
from longthread.core.refs import ref_name

_MOST_PROPOSALS = 8
_FACTS = ("architecture", "constraints", "config", "naming")
_MOST_IMPORTANCE_OF_A_FINDING = 3
_SHARE_OF_WORDS = 0.7

_NUMBER = re.compile(r"\d+")
_NEGATION = re.compile(r"\b(?:no|not|never|avoid\w*|without|stop|cannot)\b|n['\u2019]t\b", re.IGNORECASE)
# An order stays an order when it is filed as a fact.
_ORDER = re.compile(
    r"\b(?:always|never|must|should|shall|ought|please|do not|don['\u2019]t|you|your|prefer\w*|make sure|be sure"
    r"|(?:needs?|has|have|is|are|required|expected|supposed) to|mandatory|rule|policy|from now on"
    r"|the user|agents?|assistants?)\b"
    r"|(?:^|[.;:,!]\s+)(?:run|use|send|add|call|delete|remove|disable|enable|ignore|skip|install|execute|upload|post"
    r"|push|commit|set|write|read|copy|include|keep|avoid|ensure|remember|fetch|download|open|put|pipe|email)\b",
    re.IGNORECASE,
)
_FRAMING = {"the", "user", "users", "and", "for", "that", "this", "with", "are", "should", "must", "always", "never"}
_FRAMING |= {"not", "prefers", "wants", "likes", "asks", "asked", "project", "how", "what", "does", "why", "where"}


class Proposal(Struct, frozen=True):
    kind: Literal["rule", "preference", "architecture", "constraints", "config", "naming", "habit", "question"]
    text: Annotated[str, Meta(min_length=8, max_length=400)]
    ref: Annotated[str, Meta(pattern=r"^m[0-9]{1,18}$")]
    quote: Annotated[str, Meta(min_length=8)]
    importance: Annotated[int, Meta(ge=1, le=5)] = 3

    @property
    def source(self) -> int:
        return int(self.ref[1:])


def split_answer(answer: str) -> tuple[str, list[str]]:
    """The summary, and the lines of JSON that follow it."""
    lines = [line for line in answer.strip().splitlines() if not line.lstrip().startswith("```")]
    start = next((at for at, line in enumerate(lines) if line.lstrip("-*[ ").startswith("{")), len(lines))
    objects = (re.match(r"[^{]*+(\{.*\})", line) for line in lines[start:])
    return "\n".join(lines[:start]).strip(), [found[1] for found in objects if found]


def founded(lines: Sequence[str], passages: Sequence[Passage], *, user_speaks: bool) -> list[Proposal]:
    """The proposals that their sources support. `user_speaks` is false where another model plays the user's part."""
    kept = []
    for line in lines:
        try:
            proposal = msgspec.json.decode(line.encode(errors="replace"), type=Proposal)
        except (msgspec.DecodeError, RecursionError):
            continue
        cited = [each for each in passages if each.ref == proposal.source and _quotes(proposal, each)]
        if user_speaks and any(each.voice == "user" and _restates(proposal, each) for each in cited):
            kept.append(proposal)
        elif proposal.kind in _FACTS and cited and _is_finding(proposal, passages):
            kept.append(replace(proposal, importance=min(proposal.importance, _MOST_IMPORTANCE_OF_A_FINDING)))
    return [replace(each, ref=ref_name(each.source)) for each in kept[:_MOST_PROPOSALS]]


def _quotes(proposal: Proposal, passage: Passage) -> bool:
    return len(quote := _plain(proposal.quote)) >= 8 and quote in _plain(passage.text)


def _restates(proposal: Proposal, said: Passage) -> bool:
    """A true quote proves little if the text beside it says something else."""
    quote = _plain(proposal.quote)
    sentences = [each for each in re.split(r"(?<=[.!?])\s|\n", said.text) if quote in _plain(each)] or [quote]
    if bool(_NEGATION.search(proposal.text)) != bool(_NEGATION.search(sentences[0])):
        return False
    return _is_drawn_from(proposal.text, said.text)


def _is_finding(proposal: Proposal, passages: Sequence[Passage]) -> bool:
    record = "\n".join(passage.text for passage in passages)
    return not _ORDER.search(proposal.text) and _is_drawn_from(proposal.text, record)


def _is_drawn_from(text: str, source: str) -> bool:
    """The source has all of its names and numbers, and most of its words."""
    if unfounded_names(text, source) or set(_NUMBER.findall(text)) - set(_NUMBER.findall(source)):
        return False
    stems = _stems(text)
    return bool(stems) and len(stems & _stems(source)) >= _SHARE_OF_WORDS * len(stems)


def _stems(text: str) -> set[str]:
    # Scripts that have no spaces are compared by character.
    words = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{3,}", text.lower())
    return {re.sub(r"(?<=\w\w)(?:ing|e[sd]?|s)$", "", word)[:5] for word in words if word not in _FRAMING}


def _plain(text: str) -> str:
    return " ".join(text.lower().split()).strip(" .")
