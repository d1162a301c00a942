"""Putting hidden turns back into a client's history, so that the engine and the model see the whole of it.

Each reply is known by a hash of the conversation up to and including it, as the client has it.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import xxhash

from longthread.core.agents.headers import Purpose
from longthread.core.dialects.request import Prefix, Request, split
from longthread.core.dialects.rounds import CallOutput
from longthread.core.messages import Message
from longthread.core.text import encode
from longthread.engine.arrival import Incoming
from longthread.engine.preamble import OUR_TOOLS
from longthread.engine.problems import Problems
from longthread.engine.tools.offer import tools_in
from longthread.engine.tools.table import TOOLS
from longthread.jsontext import JsonObject, as_objects, dumps
from longthread.store.database import Database
from longthread.store.hidden_turns import HiddenTurns, find_hidden_turns

HIDDEN_TOOLS = frozenset(tool.name for tool in TOOLS)

_ONE_OF_OUR_NAMES = re.compile(rb'"name"\s*:\s*"(?:%s)"' % "|".join(sorted(HIDDEN_TOOLS)).encode())
_BOOKMARKS = 128
_UNSETTLED = 4  # the last messages of a request change before the next one, as cache marks move on
_SEVERAL_ANSWERS = ("n", "generationConfig.candidateCount", "generation_config.candidate_count")
_PROVIDERS_CACHE = ("cachedContent", "cached_content")  # Gemini refuses tools beside one


class _Splice(NamedTuple):
    start: int
    stop: int
    json: bytes


class _Reply(NamedTuple):
    start: int
    stop: int
    chain: int  # of all that comes before it
    key: int


@dataclass(frozen=True, eq=False)
class _Bookmark:
    prefix: Prefix
    caller: tuple[int, str, str]
    chain: int
    splices: list[_Splice]


@dataclass(frozen=True)
class History:
    incoming: Incoming
    request: Request
    messages: list[bytes]  # runs of them, with the hidden turns
    chain: int

    def with_tools(self, rounds: Iterable[JsonObject] = ()) -> Incoming:
        """The request that an agent with our tools would have sent after these further messages."""
        request, dialect = self.request, self.request.dialect
        in_path = dialect.read_path(self.incoming.path)
        fields = {name: value for name, value in request.fields.items() if name not in in_path}
        theirs = request.field("tools")
        fields["tools"] = dumps(
            [*([theirs] if isinstance(theirs, dict) else as_objects(theirs)), *tools_in(dialect.name)]
        )
        fields[dialect.key] = b"[%s]" % b",".join(filter(None, [*self.messages, *map(dumps, rounds)]))
        body = b"{%s}" % b",".join(b"%s:%s" % (dumps(name), value) for name, value in fields.items())
        return replace(self.incoming, body=body)

    def key_for(self, shown: list[JsonObject]) -> int:
        return _after_reply(self.chain, map(self.request.dialect.read, shown))


class Histories:
    def __init__(self, database: Database, problems: Problems) -> None:
        self._database, self._problems = database, problems
        self._bookmarks: deque[_Bookmark] = deque(maxlen=_BOOKMARKS)

    def restore(self, incoming: Incoming) -> History | None:
        """None for a request that gets no tools from us."""
        caller = incoming.checkout.project_id, incoming.caller.hint, incoming.dialect.name
        candidates = [bookmark for bookmark in self._bookmarks.copy() if bookmark.caller == caller]
        request, known = split(incoming.dialect, incoming.body, candidates, incoming.path)
        if not (request and _takes_tools(request)):
            return None
        chain = known.chain if known else _hash(0, incoming.caller.hint, incoming.dialect.name)
        replies, chain = _find_replies(request, len(known.prefix.ends) if known else 0, chain)
        if incoming.caller.purpose is not Purpose.TURN and not (known or replies):
            return None
        splices = list(known.splices) if known else []
        with self._problems.survived("A request went without its hidden turns."):
            stored = find_hidden_turns(self._database, caller[0], [reply.key for reply in replies])
            splices += [_splice(request, reply, stored[reply.key]) for reply in replies if reply.key in stored]
            settled = [reply for reply in replies if 0 < reply.start <= len(request) - _UNSETTLED]
            for reply in settled[-1:]:
                earlier = [splice for splice in splices if splice.start < reply.start]
                self._bookmarks.append(_Bookmark(request.prefix(reply.start), caller, reply.chain, earlier))
                if known:
                    with suppress(ValueError):  # another thread has taken it out
                        self._bookmarks.remove(known)
        return History(incoming, request, list(_spliced(request, splices)), chain)


def _takes_tools(request: Request) -> bool:
    """Whether we may add our tools. Not if the request has a tool under one of their names."""
    tools = request.fields.get("tools", b"")
    has_them = OUR_TOOLS.search(tools) or _ONE_OF_OUR_NAMES.search(tools)
    if has_them or any(map(request.field, _PROVIDERS_CACHE)):
        return False
    return all(request.field(name) in (None, 1) for name in _SEVERAL_ANSWERS)


def _find_replies(request: Request, first: int, chain: int) -> tuple[list[_Reply], int]:
    """A reply may be several messages. Also gives the hash of the whole history."""
    replies = []
    read = ((index, request.dialect.read(request.item(index))) for index in range(first, len(request)))
    for is_reply, group in groupby(read, lambda each: each[1].role == "assistant"):
        indexes, messages = zip(*group, strict=True)
        if is_reply:
            replies.append(_Reply(indexes[0], indexes[-1] + 1, chain, chain := _after_reply(chain, messages)))
            continue
        for gist in filter(None, map(Message.gist, messages)):  # a gist outlasts the pruning of a result
            chain = _hash(chain, str(gist))
    return replies, chain


def _after_reply(chain: int, reply: Iterable[Message]) -> int:
    """Extend the hash by a reply, using only what every client sends back: its words and what identifies its calls."""
    messages = list(reply)
    words = "".join(word for message in messages for word in message.text.split())
    calls = (Message("assistant", (call,)).gist() for message in messages for call in message.calls)
    return _hash(chain, words, *map(str, calls))


def _hash(chain: int, *texts: str) -> int:
    return xxhash.xxh3_64_intdigest(encode("\0".join(texts)), chain) >> 1


def _splice(request: Request, reply: _Reply, turns: HiddenTurns) -> _Splice:
    items, stop = [*turns.earlier, *turns.reply], reply.stop
    if turns.results:
        calls = (call for item in turns.reply for call in request.dialect.read(item).calls)
        outputs = [CallOutput(call, *turns.results[call.id]) for call in calls if call.id in turns.results]
        following = [request.item(stop)] if stop < len(request) else []
        items += request.dialect.rounds.results(turns.reply, outputs, following)
        stop += len(following)
    return _Splice(reply.start, stop, b",".join(map(dumps, items)))


def _spliced(request: Request, splices: list[_Splice]) -> Iterator[bytes]:
    position = 0
    for start, stop, json in splices:
        yield from (request.raw(position, start), json)
        position = stop
    yield request.raw(position, len(request))
