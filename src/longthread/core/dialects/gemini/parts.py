"""The parts of a Gemini content. Google takes each field's name in camelCase or in snake_case."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

import xxhash

from longthread.core.agents.injected_text import split_voices
from longthread.core.dialects import content
from longthread.core.messages import Call, Context, Keep, Media, Part, Reasoning, Result, Role, Text, Unknown
from longthread.core.text import encode
from longthread.jsontext import JsonObject, as_object, as_objects, as_text, dumps

CALL, RESULT, SIGNATURE = "functionCall", "functionResponse", "thoughtSignature"

_ATTACHED, _END_OF_ATTACHED = "\n--- Content from referenced files ---", "\n--- End of content ---"
_PAGE_TOKENS = 560
_SERVER_TOOLS = {"executablecode", "codeexecutionresult", "toolcall", "toolresponse"}
_URL_SAFE = str.maketrans("-_", "+/")  # Google's Python SDK writes base64 in the other alphabet


@cache
def spellings(name: str) -> tuple[str, str]:
    return name, re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def key_in(holder: JsonObject, name: str) -> str:
    """How this object spells a field."""
    camel, snake = spellings(name)
    return snake if holder.get(snake) is not None else camel


def field(holder: JsonObject, name: str) -> JsonObject:
    return as_object(holder.get(key_in(holder, name)))


def parts_of(item: JsonObject) -> list[JsonObject]:
    """A list of one may be given as that one."""
    parts = item.get("parts")
    return [parts] if isinstance(parts, dict) else as_objects(parts)


def numbered(parts: list[JsonObject]) -> Iterator[tuple[JsonObject, str]]:
    """Each part, with an id if it is a call or a result: the tool's name and which of its uses this is.

    The API's own ids are of no use. Some models give none, and clients drop them, invent them, or put them on one side.
    """
    uses: Counter[str] = Counter()
    for part in parts:
        if use := field(part, CALL) or field(part, RESULT):
            uses[name := as_text(use.get("name"))] += 1
            yield part, f"{name}#{uses[name]}"
        else:
            yield part, ""


def joined(parts: list[JsonObject]) -> list[JsonObject]:
    """A reply's parts, with the texts that its stream had cut up put together again."""
    runs: list[list[JsonObject]] = []
    for part in parts:
        last = runs[-1][-1] if runs else {}
        if _is_text(part) and _is_text(last) and bool(part.get("thought")) == bool(last.get("thought")):
            runs[-1].append(part)
        else:
            runs.append([part])
    return [
        {key: value for part in run for key, value in part.items()} | {"text": "".join(part["text"] for part in run)}
        if len(run) > 1
        else run[0]
        for run in runs
    ]


def read_parts(parts: list[JsonObject], role: Role) -> Iterator[Part]:
    attached = ""
    if role == "assistant":
        # Thoughts first: a client that drops them joins the texts on both sides.
        thoughts = [part for part in parts if part.get("thought")]
        yield from (Reasoning(as_text(part.get("text"))) for part in joined(thoughts) if part.get("text"))
        parts = joined([part for part in parts if not part.get("thought") or field(part, CALL)])
    else:
        parts, attached = _without_attached(parts)
    for part, call_id in numbered(parts):
        if call := field(part, CALL):
            yield Call(call_id, as_text(call.get("name")), as_object(call.get("args")))
        elif result := field(part, RESULT):
            yield _read_result(call_id, result)
        elif media := read_media(part):
            yield media
        elif _is_text(part):
            yield from (
                split_voices(part["text"]) if role == "user" else [Text(part["text"])] * bool(part["text"].strip())
            )
        elif rest := {key: value for key, value in unsigned(part).items() if value is not None}:
            keep = (
                Keep.OTHER if _SERVER_TOOLS.isdisjoint(name.replace("_", "").lower() for name in rest) else Keep.NEVER
            )
            yield Unknown(content.unknown(rest).text, keep)
    if attached:
        yield Context(attached)


def unsigned(part: JsonObject) -> JsonObject:
    return content.without(part, *spellings(SIGNATURE))


def text_key(response: JsonObject) -> str | None:
    """Where a result is one text, the key that it is under. Each client has its own."""
    return next((key for key, value in response.items() if isinstance(value, str) and len(response) == 1), None)


def inline_data(part: JsonObject) -> tuple[str, str]:
    """The media type and the base64 of what a part holds or links to."""
    blob = field(part, "inlineData") or field(part, "fileData")
    data = as_text(blob.get("data"))
    return as_text(blob.get(key_in(blob, "mimeType"))), data.translate(_URL_SAFE)


def attachment(part: JsonObject) -> content.Attachment | None:
    if not (field(part, "fileData") or field(part, "inlineData")):
        return None
    media_type, data = inline_data(part)
    family = media_type.partition("/")[0]
    kind = family if family in ("image", "audio", "video") else "document"
    return content.Attachment(kind, media_type, data, is_text=family == "text")


def read_media(part: JsonObject) -> Media | None:
    if not (found := attachment(part)):
        return None
    link = field(part, "fileData")
    digest = xxhash.xxh3_128_hexdigest(encode(found.data or as_text(link.get(key_in(link, "fileUri")))))
    return Media(found.kind, digest, len(found.data), found.tokens(len(found.data), _PAGE_TOKENS))


def _without_attached(parts: list[JsonObject]) -> tuple[list[JsonObject], str]:
    """Gemini CLI gives the files that the user names as a run of texts. Those are not the user's words."""
    texts = [part.get("text") for part in parts]
    if _ATTACHED not in texts:
        return parts, ""
    first = texts.index(_ATTACHED)
    stop = max((at + 1 for at in range(first, len(texts)) if texts[at] == _END_OF_ATTACHED), default=len(texts))
    others = [part for at, part in enumerate(parts) if not (first <= at < stop and _is_text(part))]
    return others, "".join(map(as_text, texts[first:stop]))


def _read_result(call_id: str, result: JsonObject) -> Result:
    response = as_object(result.get("response"))
    key = text_key(response)
    text = dumps(response).decode() if key is None else response[key]
    return Result(call_id, text, bool(response.get("error")), tuple(filter(None, map(read_media, parts_of(result)))))


def _is_text(part: JsonObject) -> bool:
    return isinstance(part.get("text"), str) and not field(part, CALL)
