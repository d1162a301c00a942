"""The API dialects. A new one is a folder with a subclass of `Dialect`, and an entry here."""

from longthread.core.dialects.anthropic.codec import Anthropic
from longthread.core.dialects.chat.codec import Chat
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.gemini.codec import Gemini
from longthread.core.dialects.responses.codec import Responses

DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (Anthropic(), Chat(), Responses(), Gemini())}


def dialect_for(path: str) -> Dialect | None:
    """The dialect of a path below a provider's URL, if it is one that carries a conversation."""
    for dialect in DIALECTS.values():
        if any(route and route.search(path) for route in (dialect.route, dialect.count_route, dialect.compact_route)):
            return dialect
    return None
