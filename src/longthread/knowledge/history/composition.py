"""What a view is made of."""

import re
from collections import Counter
from collections.abc import Iterator

from longthread.core.dialects import DIALECTS
from longthread.core.messages import Call, Message, Reasoning, Result, Text, part_tokens
from longthread.core.text import count_tokens, tokens_in
from longthread.jsontext import as_objects, dumps, loads
from longthread.knowledge.history.opening_context import OPENING_TAG
from longthread.store.views import StoredView

_FILE = re.compile(r"<longthread-file path=(?:[^<]++|<(?!/?longthread-file))*+</longthread-file>", re.DOTALL)


def composition(view: StoredView) -> dict[str, float]:
    """Each kind of content with its estimated share of the tokens, in the order in which they first come."""
    dialect, body = DIALECTS[view.dialect], loads(view.json)
    tokens: Counter[str] = Counter()
    for name in filter(body.get, dialect.setup_fields):
        tokens["setup"] += tokens_in(len(dumps(body[name])))
    for message in map(dialect.read, as_objects(body.get(dialect.key))):
        for kind, size in _kinds(message):
            tokens[kind] += size
    return {kind: size / tokens.total() for kind, size in tokens.items() if size}


def _kinds(message: Message) -> Iterator[tuple[str, int]]:
    for part in message.parts:
        size = part_tokens(part)
        text = part.text if isinstance(part, Text) and message.role == "user" else ""
        if message.role == "system":
            yield "setup", size
        elif text.lstrip().startswith(OPENING_TAG):
            yield "memory", size
        elif text.startswith(("<longthread-history>", "<longthread-block ")):
            yield "blocks", size
        elif text.endswith("</longthread-history>"):
            files = sum(map(count_tokens, _FILE.findall(text)))
            yield "files", files
            yield "blocks", max(size - files, 0)
        elif isinstance(part, Call | Result):
            yield "tools", size
        else:
            yield "reasoning" if isinstance(part, Reasoning) else "talk", size
