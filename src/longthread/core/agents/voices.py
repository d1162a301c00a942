"""Who says what in a message.

A user-role message is not the user. Agents put skills, hook output and notices there, and put the user's answers into
tool results. The voice follows from where a text stands and which call it answers. A request does not reliably name
its agent, so every agent's rules apply to all of them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from longthread.core.agents import claude_code, codex, gemini_cli, opencode, pi
from longthread.core.agents.injected_text import Interjection, interjection, is_standing
from longthread.core.agents.traffic import Event, ResultReader, Said, Voice
from longthread.core.messages import Call, Context, Message, Result, Text

AGENTS = (claude_code.TRAFFIC, codex.TRAFFIC, opencode.TRAFFIC, pi.TRAFFIC, gemini_cli.TRAFFIC)

_TEXTS = [row for agent in AGENTS for row in agent.texts.items()]
_OPENING = re.compile(r"\s*+(?:" + "|".join(f"({pattern})" for pattern, _ in _TEXTS) + ")")
_ANY_RESULT = [reader for agent in AGENTS for reader in agent.any_result]
_RESULTS: dict[str, list[ResultReader]] = {
    name: [*(each.results[name] for each in AGENTS if name in each.results), *_ANY_RESULT]
    for agent in AGENTS
    for name in agent.results
}
_FOCUS = re.compile("|".join(agent.compaction_focus for agent in AGENTS if agent.compaction_focus))
# Whatever is wholly inside one tag with a compound name, as programs write them and people rarely do.
_WRAPPED = re.compile(r"\s*+<([a-z]++(?:[-_][a-z]++)++)[\s>]")
_COMMAND_TAGS = ("<command-name>", "<command-message>", "<command-args>")


def events_of(message: Message, calls: Mapping[str, Call], *, after_command: bool = False) -> list[Event]:
    """`calls`: those that its results answer. `after_command`: the message before it was a bare slash command."""
    if message.role == "assistant":
        events: list[Event] = [Said("remark" if message.calls else "answer", message.text)]
        events.append(Said("proposed-plan", codex.proposed_plan(message.text)))
    elif message.role == "system":
        events = _in_system_message(message.text)
    else:
        events = list(_in_user_message(message, calls, after_command))
    return [event for event in events if not isinstance(event, Said) or event.text.strip()]


def user_words(message: Message) -> str:
    """What the user typed, of all that a message holds."""
    events = events_of(message, {}) if message.role != "assistant" else []
    return "\n".join(event.text for event in events if isinstance(event, Said) and event.voice == "user")


def awaits_prompt(message: Message) -> bool:
    """Whether the message ends on a slash command, whose prompt then comes in the next."""
    last = message.parts[-1] if message.parts else None
    return isinstance(last, Context) and _is_command(last) and _has_prompt(message)


def compaction_focus(prompt: str) -> str:
    """What the user typed after `/compact`, out of the agent's request for a summary."""
    # The history may be part of the prompt, and a file in it could hold the same words.
    history, _, instructions = prompt.rpartition("</conversation>")
    found = _FOCUS.match(instructions.rpartition("</previous-summary>")[2] if history else instructions)
    return found.string[found.end() :].partition("\n\nREMINDER: ")[0].strip() if found else ""


def _in_system_message(text: str) -> list[Event]:
    """Models that take system messages get notifications and the user's interjections in them."""
    if words := interjection(text):
        return [Said("user", words)]
    events = _recognise(text) or ()
    return list(events) if any(isinstance(event, Said) and event.voice == "report" for event in events) else []


def _in_user_message(message: Message, calls: Mapping[str, Call], expects_prompt: bool) -> Iterator[Event]:
    tags = [part for part in message.parts if isinstance(part, Context) and _is_command(part)]
    plain = _plain_voice(message, calls)
    for at, part in enumerate(message.parts):
        if isinstance(part, Result) and (call := calls.get(part.id)):
            for reader in _RESULTS.get(call.name.lower().replace("_", ""), _ANY_RESULT):
                yield from reader(call, part)
        elif isinstance(part, Context) and part in tags:
            if part.text.lstrip().startswith("<command-name>"):
                arguments = [each.text for each in message.parts[at + 1 : at + 3] if each in tags]
                typed = claude_code.slash_command("".join([part.text, *arguments]))
                expects_prompt = _has_prompt(message)
                if expects_prompt or " " in typed:
                    yield Said("user" if expects_prompt else "decision", typed)
        elif isinstance(part, Context):
            known = _recognise(part.text)
            yield from [Said("rules" if is_standing(part.text) else "notice", part.text)] if known is None else known
        elif isinstance(part, Interjection):
            yield Said("user", part.text)
        elif isinstance(part, Text):
            if expects_prompt:
                yield Said("rules" if part.text.startswith("Base directory") else "command", part.text)
            else:
                yield from _recognise(part.text) or [Said("unsure" if _is_wrapped(part.text) else plain, part.text)]
            expects_prompt = False


def _plain_voice(message: Message, calls: Mapping[str, Call]) -> Voice:
    """The voice of text with no mark on it. Beside a result, it is surely the user's only if they interrupted."""
    if not message.results:
        return "user"
    if any(isinstance(part, Context) and part.text.startswith("[Request interrupted") for part in message.parts):
        return "user"
    return "rules" if any(call.name in ("Skill", "SlashCommand") for call in calls.values()) else "unsure"


def _recognise(text: str) -> Sequence[Event] | None:
    if not (found := _OPENING.match(text)) or not found.lastindex:
        return None
    reader = _TEXTS[found.lastindex - 1][1]
    return [Said(reader, text)] if isinstance(reader, str) else reader(text)


def _is_wrapped(text: str) -> bool:
    return bool((tag := _WRAPPED.match(text)) and text.rstrip().endswith(f"</{tag[1]}>"))


def _is_command(part: Context) -> bool:
    return part.text.lstrip().startswith(_COMMAND_TAGS)


def _has_prompt(message: Message) -> bool:
    """Claude Code names a command that it runs itself, such as /model, first; any other, after its message."""
    tags = [part.text.lstrip() for part in message.parts if isinstance(part, Context) and _is_command(part)]
    return any(
        first.startswith("<command-message>") and second.startswith("<command-name>")
        for first, second in pairwise(tags)
    )
