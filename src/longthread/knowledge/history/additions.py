"""What longthread adds to a request, apart from the text of a fold."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass

from longthread.core import own_tools
from longthread.core.dialects import DIALECTS
from longthread.core.messages import plain_text
from longthread.core.text import count_tokens, tokens_in
from longthread.jsontext import as_objects, as_text, dumps, loads
from longthread.store.views import StoredView

_MEMORY = re.compile(
    r"<longthread-(?:memory|recent-work)>(?:(?!</?longthread-(?:memory|recent-work)>).)*+"
    r"</longthread-(?:memory|recent-work)>",
    re.DOTALL,
)
_HINT = re.compile(
    r"<longthread-hint>(?:(?!<longthread-hint>).)*?</longthread-hint>"
    r"|\[longthread: (?:if work in|\d+ \w+ have passed) [^\[\]]*+\]",
    re.DOTALL,
)
_REF = re.compile(r"\[longthread: ref m\d+\]")


@dataclass(frozen=True)
class Additions:
    """In estimated tokens."""

    tools: int = 0
    memory: int = 0
    hints: int = 0
    refs: int = 0

    @property
    def total(self) -> int:
        return sum(astuple(self))

    def describe(self) -> str:
        return (
            f"about {self.total:,} tokens: tools {self.tools:,}, memory {self.memory:,}, hints {self.hints:,}, "
            f"refs {self.refs:,}"
        )


def additions_in(view: StoredView) -> Additions:
    dialect, body = DIALECTS[view.dialect], loads(view.json)
    items = [(item, dialect.read(item)) for item in as_objects(body.get(dialect.key))]
    text = "\n".join(plain_text(message) for _, message in items if message.role == "user")
    setup = [body.get("tools"), *(item for item, message in items if message.role == "system")]
    return Additions(sum(_tool_sizes(setup)), _tokens(_MEMORY, text), hint_tokens(text), _tokens(_REF, text))


def openings_in(text: str) -> list[str]:
    """The project's memory and the recent work."""
    return _MEMORY.findall(text)


def hint_tokens(text: str) -> int:
    """The tokens of the hints, the notes on time passed and the nudges to compress."""
    return _tokens(_HINT, text)


def _tokens(pattern: re.Pattern[str], text: str) -> int:
    return sum(map(count_tokens, pattern.findall(text)))


def _tool_sizes(value: object) -> Iterator[int]:
    """Each dialect nests its tools in its own way, and each agent puts its own prefix on their names."""
    if isinstance(value, dict) and own_tools.is_among(as_text(value.get("name"))):
        yield tokens_in(len(dumps(value)))
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _tool_sizes(child)
