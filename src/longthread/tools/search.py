"""ctx_search."""

from typing import Annotated

from msgspec import Meta

from longthread.errors import UserError
from longthread.kernel.refs import Span, parse_ref, ref_name
from longthread.kernel.text import defuse
from longthread.recall.branch import Branch
from longthread.recall.query import Query
from longthread.recall.scan import Hit, scan
from longthread.recall.status import counted
from longthread.tools.tool import Arguments, Output, Tool

_HITS = 10


class SearchArguments(Arguments):
    query: str
    before: Annotated[str, Meta(description="Only older than this ref")] = ""


def _search(branch: Branch, arguments: SearchArguments) -> Output:
    refs = branch.steps
    if arguments.before:
        if not isinstance(limit := parse_ref(arguments.before), Span):
            raise UserError("`before` takes a message, such as m42.")
        refs = branch.within(Span(1, limit.first - 1))
    found = scan(branch.database, branch.session.id, refs, Query(arguments.query), _HITS)
    if found.hits:
        lines = [f"Found in {counted(found.matching, 'message')}; the best follow. ctx_expand gives the whole text."]
    else:
        lines = ["No message matches. Try fewer or other words."]
    lines += map(_line, found.hits)
    if found.stopped_at:
        lines.append(f'Older messages were not searched. To go on, give before="{ref_name(found.stopped_at)}".')
    return Output("\n".join(lines))


def _line(hit: Hit) -> str:
    return f"{ref_name(hit.ref)} {hit.speaker}{'' if hit.exact else ' (by words)'}: {defuse(hit.snippet)}"


SEARCH = Tool(
    "ctx_search",
    "Search this conversation's whole history, folded parts included, by words or exact text "
    "(identifier, path, error). Gives snippets with refs.",
    SearchArguments,
    _search,
)
