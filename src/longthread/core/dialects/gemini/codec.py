"""Gemini's generateContent, as the Gemini API and Vertex AI serve it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from urllib.parse import parse_qs, unquote

from longthread.core.dialects import content
from longthread.core.dialects.dialect import AS_ARRAY, Answer, Dialect, Usage, own_id
from longthread.core.dialects.gemini import writer
from longthread.core.dialects.gemini.parts import (
    CALL,
    RESULT,
    SIGNATURE,
    attachment,
    field,
    joined,
    key_in,
    numbered,
    parts_of,
    read_media,
    read_parts,
    spellings,
    text_key,
    unsigned,
)
from longthread.core.dialects.gemini.rounds import GeminiRounds
from longthread.core.folding.tail import Trim
from longthread.core.journal.compaction_marker import find_marker
from longthread.core.messages import Message, Role, Text
from longthread.core.turns import Turn
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text

_STAND_IN_SIGNATURE = "skip_thought_signature_validator"  # Google's own, for a call whose signature is lost
_INSTRUCTION = re.compile(r"<system>(.*)</system>", re.DOTALL)  # as pydantic-ai writes one, for want of a role
_STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 502: "UNAVAILABLE", 503: "UNAVAILABLE"}


class Gemini(Dialect):
    name = "gemini"
    route = re.compile(r"/(?P<model>[^/:]+)(?::|%3[Aa])(?P<method>generateContent|streamGenerateContent)$")
    count_route: re.Pattern[str] = re.compile(r"/(?P<model>[^/:]+)(?::|%3[Aa])(?P<method>countTokens)$")
    key = "contents"
    blocks_key = "parts"
    rounds = GeminiRounds
    regroups = True
    setup_fields = ("tools", *spellings("toolConfig"), *spellings("cachedContent"), *spellings("systemInstruction"))
    prompt_fields = spellings("systemInstruction")
    reply_limit_fields = tuple(
        f"{config}.{limit}" for config in spellings("generationConfig") for limit in spellings("maxOutputTokens")
    )

    def read_path(self, path: str) -> JsonObject:
        path, _, query = path.partition("?")
        if not (found := self.route.search(path) or self.count_route.search(path)):
            return {}
        options = parse_qs(query)
        streamed = True if "sse" in options.get("alt", options.get("$alt", [])) else AS_ARRAY
        return {"model": unquote(found["model"]), "stream": found["method"] == "streamGenerateContent" and streamed}

    def prompt_texts(self, prompt: object) -> list[str]:
        return [as_text(part.get("text")) for part in parts_of(as_object(prompt))]

    def regroup(self, items: list[JsonObject]) -> list[JsonObject]:
        """One content for each reply, and its results in the order of its calls. `numbered` relies on both.

        The SDKs' chats send a streamed reply back as one content for each chunk.
        """
        regrouped: list[JsonObject] = []
        for is_reply, group in groupby(items, _may_be_a_chunk):
            first, *others = group
            if not is_reply:
                regrouped += [_in_order(first, regrouped[-1]) if regrouped else first, *others]
            elif others:
                regrouped.append(first | {"parts": [part for item in (first, *others) for part in parts_of(item)]})
            else:
                regrouped.append(first)
        return regrouped

    def read(self, item: JsonObject) -> Message:
        parts = parts_of(item)
        role: Role = "assistant" if _is_reply(item) else "user"
        if role == "user" and len(parts) == 1 and (found := _INSTRUCTION.fullmatch(as_text(parts[0].get("text")))):
            return Message("system", (Text(found[1]),))
        return Message(role, tuple(read_parts(parts, role)))

    def blocks(self, item: JsonObject) -> list[JsonObject]:
        return parts_of(item)

    def attachments(self, item: JsonObject) -> Iterator[content.Attachment]:
        for part in parts_of(item):
            found = attachment(part)
            yield from [found] if found else self.attachments(field(part, RESULT))

    def with_results_quoted(self, item: JsonObject, quotes: Mapping[str, str]) -> JsonObject:
        others = [part for part, call_id in numbered(parts_of(item)) if call_id not in quotes]
        return self.with_blocks(item, [*others, *({"text": text} for text in quotes.values())])

    def trim(self, item: JsonObject, trim: Trim) -> JsonObject:
        def trimmed(part: JsonObject, call_id: str) -> JsonObject:
            if (text := trim.results.get(call_id)) and (result := field(part, RESULT)):
                key = "error" if as_object(result.get("response")).get("error") else "output"
                return part | {key_in(part, RESULT): content.without(result, "parts") | {"response": {key: text}}}
            return {"text": trim.media} if trim.media and read_media(part) else part

        return item | {"parts": [trimmed(*each) for each in numbered(parts_of(item))]}

    def with_annotation(self, item: JsonObject, text: str) -> JsonObject:
        parts = list(parts_of(item))
        last = max((at for at, part in enumerate(parts) if field(part, RESULT)), default=None)
        if last is None:
            return item | {"parts": [*parts, {"text": text}]}
        # Inside the result: text beside one would begin a new turn, and cost the model its reasoning.
        result = field(parts[last], RESULT)
        response = as_object(result.get("response"))
        key = text_key(response) or "longthread"
        response = response | {key: f"{response[key]}\n\n{text}" if response.get(key) else text}
        parts[last] = parts[last] | {key_in(parts[last], RESULT): result | {"response": response}}
        return item | {"parts": parts}

    def without_reasoning(self, item: JsonObject) -> JsonObject | None:
        """The first call gets a stand-in: it needs a signature if no words of the user's follow it in the view."""
        if not _is_reply(item):
            return item
        kept = [unsigned(part) for part in parts_of(item) if not part.get("thought") or field(part, CALL)]
        kept = [part for part in kept if any(part.values())]
        if call := next((part for part in kept if field(part, CALL)), None):
            call[SIGNATURE] = _STAND_IN_SIGNATURE
        return item | {"parts": kept} if kept else None

    def message(self, role: str, texts: Sequence[str]) -> JsonObject:
        if role == "system":
            texts = ["<system>" + "\n".join(texts) + "</system>"]
        return {"role": "model" if role == "assistant" else "user", "parts": [{"text": text} for text in texts]}

    def write(self, turns: Sequence[Turn], *, joins_user_turns: bool) -> list[tuple[int, JsonObject]]:
        return writer.write(turns)

    def offer(self, tools: Sequence[tuple[JsonObject, JsonObject]]) -> list[JsonObject]:
        return [{"functionDeclarations": [label | {"parametersJsonSchema": schema} for label, schema in tools]}]

    def binds_reasoning(self, model: str) -> bool:
        return False

    def without_logins(self, tool: JsonObject) -> JsonObject:
        """A tool without credentials. Each hosted tool has its own place for a key, so only its name is kept."""
        return {name: given if name in spellings("functionDeclarations") else {} for name, given in tool.items()}

    def read_answer(self, answer: JsonObject) -> Answer:
        return self.read_stream([answer])

    def read_stream(self, events: list[JsonObject]) -> Answer:
        usage = next(filter(None, map(_usage, reversed(events))), None)
        chunks = [each for event in events for each in as_objects(event.get("candidates")) if not each.get("index")]
        error = next((event for event in events if event.get("error")), None)
        if error or not any(chunk.get("finishReason") for chunk in chunks):
            return Answer(usage=usage, error=error)
        parts = joined([part for chunk in chunks for part in parts_of(as_object(chunk.get("content")))])
        reply = {"role": "model", "parts": [part for part in parts if part != {"text": ""}]}
        return Answer([reply] * bool(self.read(reply).parts), usage)

    def own_answer(
        self, text: str, model: str, asked: JsonObject, now: float
    ) -> tuple[JsonObject, list[JsonObject | str]]:
        whole = {
            "candidates": [{"content": self.message("assistant", [text]), "finishReason": "STOP", "index": 0}],
            "usageMetadata": {"promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0},
            "modelVersion": model,
            "responseId": own_id(""),
        }
        return whole, [whole]

    def error(self, status: int, message: str) -> JsonObject:
        name = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}


def _is_reply(item: JsonObject) -> bool:
    return item.get("role") == "model" and not any(field(part, RESULT) for part in parts_of(item))


def _may_be_a_chunk(item: JsonObject) -> bool:
    """Our summary is none, though Gemini CLI puts it right after a reply when it asks to have it checked."""
    return _is_reply(item) and not any(find_marker(as_text(part.get("text"))[:100]) for part in parts_of(item))


def _in_order(item: JsonObject, reply: JsonObject) -> JsonObject:
    """Only ids can tell that results are out of order."""
    asked = [as_text(call.get("id")) for part in parts_of(reply) if (call := field(part, CALL))]
    answers = {as_text(result.get("id")): part for part in parts_of(item) if (result := field(part, RESULT))}
    if "" in asked or asked == list(answers) or sorted(asked) != sorted(answers):
        return item
    ordered = (answers[call_id] for call_id in asked)
    return item | {"parts": [next(ordered, part) if field(part, RESULT) else part for part in parts_of(item)]}


def _usage(answer: JsonObject) -> Usage | None:
    usage = as_object(answer.get("usageMetadata"))
    total, read = as_count(usage.get("promptTokenCount")), as_count(usage.get("cachedContentTokenCount"))
    output = as_count(usage.get("candidatesTokenCount")) + as_count(usage.get("thoughtsTokenCount"))
    return Usage(total, read, None, output) if total else None
