"""Finding the places where the user may have corrected the agent. A model decides which of them teach anything."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from longthread.core.agents.voices import user_words
from longthread.core.dialects.stored import message_of
from longthread.core.journal.tree import ROOT, Tree
from longthread.core.messages import Context, Message, arguments_text
from longthread.core.text import one_line
from longthread.git import digest
from longthread.knowledge.memory.wording import without_injected
from longthread.redaction import shareable
from longthread.store import journal
from longthread.store.database import Database
from longthread.store.memories import Source

_LONGEST = 3_000  # characters; more than that was pasted, or is an agent's summary
_LONGEST_CONTEXT = 600
_PASTED = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|^ *>[^\n]*", re.DOTALL | re.MULTILINE)
_INTERRUPTED = "[Request interrupted by user", "<turn_aborted>"
_CUE = re.compile(
    r"""^\W*(?:no|nope|wait|actually|nein|non|não|nee)\b(?!\ (?:problem|worries|rush))
      | \b(?:do\ not|don'?t|never|always|stop|wrong|incorrect|instead|rather\ than|revert|undo|from\ now\ on|next\ time
          | i\ (?:said|told|asked|meant)|not\ (?:what|how|like|that|right)|why\ (?:did|are|would)\ you
          | you\ (?:forgot|missed|broke|ignored|keep|should|shouldn'?t|didn'?t|were\ supposed)|we\ (?:use|only)
          | nicht|niemals|falsch|jamais|plutôt|nunca|siempre|sempre|en\ vez\ de|нет|не\ надо|никогда)\b
      | ,\ not\ | 不要|不对|错了|違う|ないで|아니|하지\ 마""",
    re.IGNORECASE | re.VERBOSE,
)


class Correction(NamedTuple):
    key: str  # the same in each fork that holds a copy of the message
    source: Source
    words: str  # the user's own
    provocation: str  # what the agent had just said and called; never a tool's output


def corrections_in(database: Database, session_id: str, tree: Tree, after: int) -> Iterator[Correction]:
    refs = [ref for ref in range(after + 1, tree.newest + 1) if not tree.is_reply(ref)]
    interrupted = set()
    for stored in journal.read(database, session_id, refs):
        if stored.ref in tree.children(stored.parent, aside=True):
            continue
        message = message_of(stored)
        if any(isinstance(part, Context) and part.text.lstrip().startswith(_INTERRUPTED) for part in message.parts):
            interrupted.add(stored.ref)
        words = _own_words(message)
        suspect = words and (_CUE.search(words.replace("\u2019", "'")) or interrupted & {stored.ref, stored.parent})
        if suspect and (reply := _last_reply(tree, stored.ref)):
            key = digest(f"{tree.identity(reply)} {tree.identity(stored.ref)}")[:10]
            (said,) = map(message_of, journal.read(database, session_id, [reply]))
            yield Correction(key, Source(session_id, stored.ref), words, _deeds(said))


def _own_words(message: Message) -> str:
    words = _PASTED.sub("", without_injected(shareable(user_words(message)))).strip()
    return words if len(words) <= _LONGEST else ""


def _last_reply(tree: Tree, ref: int) -> int | None:
    while (ref := tree.parent(ref)) != ROOT:
        if tree.is_reply(ref):
            return ref
    return None


def _deeds(reply: Message) -> str:
    calls = (f"[{call.name}: {one_line(arguments_text(call), 160)}]" for call in reply.calls[:4])
    return " ".join([one_line(reply.text, _LONGEST_CONTEXT), *calls]).strip()
