"""The form of a primer: a question, its answer, and the code under it."""

from collections.abc import Iterable

from longthread.background.dreamer.evidence import Evidence
from longthread.background.llm import Refusal
from longthread.core.text import encode
from longthread.knowledge.code.index import Place
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.anchors import anchor_at, joined
from longthread.redaction import redact
from longthread.store.memories import Anchor

_LONGEST = 700  # bytes, so that it fits in a hint
_QUESTION, _ANSWER = "Q: ", " A: "


def primer_text(question: str, answer: str) -> str:
    if not (question.strip() and answer.strip()):
        raise Refusal("A primer needs both a question and an answer.")
    text = f"{_QUESTION}{question.strip()}{_ANSWER}{answer.strip()}"
    if (size := len(encode(text))) > _LONGEST:
        raise Refusal(f"Question and answer have {size:,} bytes, and the limit is {_LONGEST}. Shorten them.")
    return text


def with_answer(text: str, answer: str) -> str:
    """A primer's text with a new answer. A primer that the user wrote may have no question."""
    question, has_one, _ = text.removeprefix(_QUESTION).partition(_ANSWER)
    return primer_text(question, answer) if has_one else answer


def anchors_of(tree: WorkingTree, evidence: Iterable[Evidence]) -> tuple[Anchor, ...]:
    """The smallest definition around each quote, or else its file."""
    places = []
    for each in evidence:
        around = {name: len(text) for name, text in tree.symbols(each.path).items() if each.is_in(redact(text))}
        places.append(Place(each.path, min(around, key=around.__getitem__, default="")))
    return joined(filter(None, (anchor_at(tree, place) for place in places)), ())
