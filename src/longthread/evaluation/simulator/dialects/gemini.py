"""Gemini's generateContent. Models named `gemini-2…` give their calls no ids and ask for no signatures."""

import base64
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from longthread.core.turns import Call, Image, Reply, Result, System, Tool, Turn, User
from longthread.evaluation.simulator.billing import Model, Usage
from longthread.evaluation.simulator.request import (
    Json,
    Native,
    Part,
    Refusal,
    Request,
    as_text,
    digest,
    pdf_pages,
    pieces,
)

PATH = "/v1beta/models/simulated:generateContent"
CALL_PREFIX = "fc_"
CACHES_BY_MARKS = False

UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in, for a call that its model did not make
_STAND_INS = (UNSIGNED, base64.b64encode(UNSIGNED.encode()).decode())
_SALT = 16  # bytes
_FREE_FORM = ("args", "response", "parameters", "parametersJsonSchema", "responseJsonSchema")
_KINDS_OF_DATA = {"text", "inlineData", "fileData", "functionCall", "functionResponse", "executableCode"}
_KINDS_OF_DATA |= {"codeExecutionResult", "toolCall", "toolResponse"}
_PART_FIELDS = _KINDS_OF_DATA | {"thought", "thoughtSignature", "videoMetadata", "mediaResolution", "partMetadata"}
_INSTRUCTION = re.compile(r"<system>(.*)</system>", re.DOTALL)  # there is no system role inside the history
_STATUSES = {404: "NOT_FOUND", 500: "INTERNAL"}


def parse(body: Json, model: Model) -> Request:
    given = _in_camel_case(body)
    given |= given.get("generateContentRequest", {})  # as countTokens can be asked
    if not given.get("contents"):
        raise Refusal("* GenerateContentRequest.contents: contents is not specified")
    if given.get("cachedContent") and any(map(given.get, ("systemInstruction", "tools", "toolConfig"))):
        raise Refusal("CachedContent can not be used in a request that sets system_instruction, tools or tool_config.")
    tools = given.get("tools") or []
    parts = [Part("tools", "system", as_text(tool), tool) for tool in tools]
    parts += [_part(part, "system") for part in _listed((given.get("systemInstruction") or {}).get("parts", []))]
    parts.append(Part("settings", "system", "", [given.get("toolConfig"), given.get("cachedContent")]))
    contents = [_content(content, index) for index, content in enumerate(_listed(given["contents"]))]
    steps = _steps(contents)
    _check_pairs(steps)
    _check_signatures(steps, required=not _is_early(body["model"]))
    names = [function["name"] for tool in tools for function in tool.get("functionDeclarations", [])]
    return Request("gemini", body, parts + [part for content in contents for part in content], names)


def _in_camel_case(value: Any) -> Any:
    """Either spelling of a field is taken, and a null is no value."""
    if isinstance(value, list):
        return list(map(_in_camel_case, value))
    if not isinstance(value, dict):
        return value
    named = {re.sub(r"_(.)", lambda found: found[1].upper(), key): inner for key, inner in value.items()}
    return {
        key: inner if key in _FREE_FORM else _in_camel_case(inner) for key, inner in named.items() if inner is not None
    }


def _listed(value: Json | list[Json]) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _is_early(model: str) -> bool:
    return model.removeprefix("models/").startswith("gemini-2")


def _content(content: Json, index: int) -> list[Part]:
    if content.get("role", "user") not in ("user", "model", ""):
        raise Refusal("Please use a valid role: user, model.")
    _check_fields(content, {"role", "parts"})
    if not content.get("parts"):
        raise Refusal(f"* GenerateContentRequest.contents[{index}].parts: contents.parts must not be empty.")
    return [
        _part(part, "assistant" if content.get("role") == "model" else "user") for part in _listed(content["parts"])
    ]


def _check_fields(value: Json, known: set[str]) -> None:
    if unknown := sorted(set(value) - known):
        raise Refusal(f'Invalid JSON payload received. Unknown name "{unknown[0]}": Cannot find field.')


def _part(part: Json, role: str) -> Part:
    _check_fields(part, _PART_FIELDS)
    kinds = len(_KINDS_OF_DATA.intersection(part))
    if kinds > 1 or not (kinds or "thoughtSignature" in part):
        raise Refusal("parts.data: required oneof field 'data' must have one initialized field")
    if call := part.get("functionCall"):
        return Part("call", role, as_text(call.get("args", {})), part, call.get("id", ""), call["name"])
    if result := part.get("functionResponse"):
        _check_fields(result, {"id", "name", "response", "parts", "willContinue", "scheduling"})
        text = "\n".join(each if isinstance(each, str) else as_text(each) for each in result["response"].values())
        return Part("result", role, text, part, result.get("id", ""), result["name"], len(result.get("parts", [])))
    if part.get("inlineData", {}).get("mimeType") == "application/pdf":
        return Part("document", role, "", part, pages=pdf_pages(part["inlineData"]["data"]))
    if "inlineData" in part or "fileData" in part:
        return Part("image", role, "", part, images=1)
    if kinds and "text" not in part:
        return Part("other", role, as_text(part), part)
    if instruction := _INSTRUCTION.fullmatch(part.get("text", "")):
        return Part("text", "system", instruction[1], part)
    return Part("reasoning" if part.get("thought") else "text", role, part.get("text", ""), part)


def _steps(contents: list[list[Part]]) -> list[list[Part]]:
    """A reply may come back as one content for each chunk of its stream."""
    steps: list[list[Part]] = []
    for is_reply, run in groupby(contents, lambda parts: parts[0].role == "assistant"):
        neighbours = list(run)
        steps += [[part for parts in neighbours for part in parts]] if is_reply else neighbours
    return steps


def _check_pairs(steps: list[list[Part]]) -> None:
    if any(part.kind == "call" for part in steps[0]):
        raise Refusal(
            "Please ensure that function call turn comes immediately after a user turn or after a function "
            "response turn."
        )
    calls: list[Part] = []
    for step in [*steps, []]:
        results = [part for part in step if (part.kind, part.role) == ("result", "user")]
        if results and not calls:
            raise Refusal("Please ensure that function response turn comes immediately after a function call turn.")
        with_ids = all(part.call_id for part in [*calls, *results])
        asked, answered = (sorted((part.name, part.call_id * with_ids) for part in each) for each in (calls, results))
        if asked != answered:
            raise Refusal(
                "Please ensure that the number of function response parts is equal to the number of function call "
                "parts of the function call turn."
            )
        calls = [part for part in step if part.kind == "call"]
    ids = [part.call_id for step in steps for part in step if part.kind == "call" and part.call_id]
    if len(set(ids)) < len(ids):  # perhaps stricter than Google: it shows a message that was sent twice
        raise Refusal("Function call ids must be unique.")
    if steps[-1][0].role == "assistant":
        raise Refusal("Requests ending with a model turn are not supported.")


def _check_signatures(steps: list[list[Part]], *, required: bool) -> None:
    """Any that is given has to be ours. Since the user last spoke, each step's first call has to have one."""
    signatures = (part.source.get("thoughtSignature") for step in steps for part in step)
    if not all(map(_is_valid, filter(None, signatures))):
        raise Refusal("Corrupted thought signature.")
    for index, step in reversed(list(enumerate(steps, 1)) if required else []):
        if step[0].role != "assistant" and all(part.kind != "result" for part in step):
            return
        call = next((part for part in step if part.kind == "call"), None)
        if call and not call.source.get("thoughtSignature"):
            raise Refusal(
                "Function call is missing a thought_signature in functionCall parts. This is required for tools to "
                f"work correctly. Additional data, function call `default_api:{call.name}` , position {index}."
            )


def _is_valid(signature: str) -> bool:
    if signature in _STAND_INS:
        return True
    sealed = base64.urlsafe_b64decode(signature + "==")  # it takes both alphabets
    return sealed == _seal(sealed[:_SALT])


def _seal(salt: bytes) -> bytes:
    return salt + digest(salt.hex()) * 2


def overflow(tokens: int, window: int) -> Refusal:
    return Refusal(f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")


def too_many_images(most: int) -> Refusal:
    return Refusal(f"Unable to submit request because it has more than {most} images, which is not supported.")


def error(refusal: Refusal) -> Json:
    status = _STATUSES.get(refusal.status, "INVALID_ARGUMENT")
    return {"error": {"code": refusal.status, "message": refusal.message, "status": status}}


def sign(request: Request, reply: Reply) -> str:
    """Unlike Claude's, it is not bound to what came before."""
    if not (reply.reasoning or (reply.calls and not _is_early(request.model))):
        return ""
    return base64.b64encode(_seal(digest(reply.reasoning, [call.json for call in reply.calls]))).decode()


def answer(request: Request, reply: Reply, usage: Usage, serial: str) -> Json:
    config = _in_camel_case(request.json.get("generationConfig") or request.json.get("generation_config") or {})
    shows_thoughts = config.get("thinkingConfig", {}).get("includeThoughts")
    parts = _write_reply(reply, reply.signature, with_ids=not _is_early(request.model))
    content = {"role": "model", "parts": [part for part in parts if shows_thoughts or not part.get("thought")]}
    counts = {"promptTokenCount": usage.tokens, "candidatesTokenCount": usage.output}
    counts |= {"cachedContentTokenCount": usage.cache_read} if usage.cache_read else {}
    return {
        "candidates": [{"content": content, "finishReason": "STOP", "index": 0}],
        "usageMetadata": counts | {"totalTokenCount": usage.tokens + usage.output},
        "modelVersion": request.model,
        "responseId": serial,
    }


def events(request: Request, answer: Json) -> Iterator[Json | str]:
    """A call comes whole. The last chunk holds an empty text, and the signature if no call has had it."""
    (candidate,) = answer["candidates"]
    early_usage = {"usageMetadata": {"promptTokenCount": answer["usageMetadata"]["promptTokenCount"]}}
    last = {"text": ""}
    for part in candidate["content"]["parts"]:
        if "text" in part and "thoughtSignature" in part:
            last["thoughtSignature"] = part.pop("thoughtSignature")
        for piece in [part | {"text": text} for text in pieces(part["text"])] if "text" in part else [part]:
            yield answer | early_usage | {"candidates": [{"content": {"role": "model", "parts": [piece]}, "index": 0}]}
    yield answer | {"candidates": [candidate | {"content": {"role": "model", "parts": [last]}}]}


def write(system: str, tools: Sequence[Tool], turns: Sequence[Turn], stream: bool) -> Json:
    names = {call.id: call.name for turn in turns if isinstance(turn, Reply) for call in turn.calls}
    contents: list[Json] = []
    for kind, run in groupby(turns, type):
        each = [_write_turn(turn, names) for turn in run]
        each = [[part for parts in each for part in parts]] if kind is Result else each
        contents += [{"role": "model" if kind is Reply else "user", "parts": parts} for parts in each]
    body: Json = {"generationConfig": {"thinkingConfig": {"includeThoughts": True}}}
    if system:
        body["systemInstruction"] = {"parts": [{"text": system}]}
    if tools:
        functions = [{"name": tool.name, "description": tool.description, "parameters": tool.schema} for tool in tools]
        body["tools"] = [{"functionDeclarations": functions}]
    return body | {"contents": contents}


def _write_turn(turn: Turn, names: dict[str, str]) -> list[Json]:
    match turn:
        case Native(dialect="gemini"):
            return [part for item in turn.items for part in item["parts"]]
        case User():
            return [{"text": turn.text}, *map(_write_image, turn.images)]
        case System():
            return [{"text": f"<system>{turn.text}</system>"}]
        case Reply():
            return _write_reply(turn, turn.signature or UNSIGNED * bool(turn.calls), with_ids=True)
        case Result():
            response = {"error" if turn.is_error else "output": turn.text}
            result: Json = {"id": turn.call_id, "name": names.get(turn.call_id, "unknown"), "response": response}
            images = {"parts": list(map(_write_image, turn.images))} if turn.images else {}
            return [{"functionResponse": result | images}]


def _write_image(image: Image) -> Json:
    return {"inlineData": {"mimeType": image.media_type, "data": image.data}}


def _write_reply(reply: Reply, signature: str, *, with_ids: bool) -> list[Json]:
    thoughts: list[Json] = [{"text": reply.reasoning, "thought": True}] if reply.reasoning else []
    texts: list[Json] = [{"text": reply.text}] if reply.text or not reply.calls else []
    calls: list[Json] = [
        {"functionCall": {"name": call.name, "args": call.input} | ({"id": call.id} if with_ids else {})}
        for call in reply.calls
    ]
    if signature:
        (calls or texts)[0]["thoughtSignature"] = signature
    return [*thoughts, *texts, *calls]


def read(answer: Json) -> Reply:
    parts = answer["candidates"][0]["content"]["parts"]
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    return Reply(
        "".join(part.get("text", "") for part in parts if not part.get("thought")),
        tuple(
            Call(call["name"], call["args"], call.get("id") or f"own_{digest(answer, at).hex()}")
            for at, call in enumerate(calls)
        ),
        "".join(part["text"] for part in parts if part.get("thought")),
        "".join(part.get("thoughtSignature", "") for part in parts),
    )


def join(events: list[Json]) -> Json:
    parts = [part for event in events for part in event["candidates"][0]["content"]["parts"]]
    return events[-1] | {"candidates": [{"content": {"parts": parts}}]}
