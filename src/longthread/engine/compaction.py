"""Recognising our summary in the requests that an agent sends after its own compaction."""

from collections.abc import Sequence
from typing import NamedTuple

from longthread.core.agents.voices import compaction_focus
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.request import Request
from longthread.core.journal.compaction_marker import Marker, find_marker
from longthread.core.messages import Message
from longthread.jsontext import JsonObject, as_text

# What each agent writes ahead of a summary. A summary that the user has pasted has none of these, and stays text.
_WRAPPERS = (
    "This session is being continued",
    "The conversation history before this point",
    "Another language model started",
    "Prior model work/tool state",
    "<conversation-checkpoint>",
    "[longthread: summary",
)
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"  # Gemini CLI puts it in the model's mouth
_HEADING = "## Objective"  # OpenCode 2 takes no summary that lacks all the headings of its template


class FoundSummary(NamedTuple):
    marker: Marker
    skipped: int  # how many messages stand for the summarised past, and so are no step of the branch
    shared: bool  # the next message holds the summary too, beside something of its own


def write_summary(marker: Marker, text: str, request: Request) -> str:
    """Wrap the summary in the tags that the agent asked for, if any. Agents cut at those, so none may be inside."""
    asked = request.raw(max(len(request) - 2, 0), len(request))
    text = f"{marker}\n{_HEADING}\n{text}" if _HEADING.encode() in asked else f"{marker}\n{text}"
    for tag in "<summary>", "</summary>", "<analysis>", "</analysis>":
        text = text.replace(tag, tag.replace("<", "&lt;"))
    return f"<summary>\n{text}\n</summary>" if len(request) > 2 and b"<summary>" in asked else text


def focus_of(request: Request) -> str:
    """The text after `/compact`. It is only in the agent's request for a summary, which is no step of the journal."""
    backwards = (request.dialect.read(request.item(index)) for index in reversed(range(len(request))))
    return compaction_focus(next((message.text for message in backwards if message.role == "user"), ""))


def is_our_answer(message: Message) -> bool:
    return message.role == "assistant" and bool(find_marker(message.text[:100]))


def find_summary(request: Request, messages: Sequence[Message]) -> FoundSummary | None:
    dialect = request.dialect
    first_reply = next((at for at, message in enumerate(messages) if message.role == "assistant"), len(messages) - 1)
    for index in reversed(range(first_reply + 1)):
        if b"[longthread: summary" not in request.raw(index):
            continue
        item = request.item(index)
        texts = [
            as_text(item.get("encrypted_content")),
            *(as_text(block.get("text")) for block in _summary_blocks(dialect, item)),
        ]
        if marker := next(filter(None, map(find_marker, texts)), None):
            if dialect.blocks(item) and dialect.read(without_summary(dialect, item)).gist():
                return FoundSummary(marker, index, shared=True)
            start = index + 1 + any(message.text == _ACKNOWLEDGEMENT for message in messages[index + 1 : index + 2])
            following = (at for at in range(start, len(messages)) if messages[at].role != "system")
            return FoundSummary(marker, next(following, len(messages)), shared=False)
    return None


def without_summary(dialect: Dialect, item: JsonObject) -> JsonObject:
    summaries = _summary_blocks(dialect, item)
    return dialect.with_blocks(item, [block for block in dialect.blocks(item) if block not in summaries])


def _summary_blocks(dialect: Dialect, item: JsonObject) -> list[JsonObject]:
    texts = ((block, as_text(block.get("text")).lstrip()) for block in dialect.blocks(item))
    return [block for block, text in texts if text.startswith(_WRAPPERS) and find_marker(text[:2_000])]
