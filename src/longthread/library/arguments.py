"""From the Python values of an SDK to the JSON that it would send."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from pydantic import BaseModel, ValidationError

from longthread.core.dialects.dialect import Dialect
from longthread.errors import UserError
from longthread.jsontext import JsonObject, as_object

_NOT_IN_THE_BODY = ("extra_headers", "extra_query", "extra_body", "timeout")
_LEFT_OUT = ("NotGiven", "Omit")  # each SDK has its own classes of these names
_GEMINI_SETUP = {"system_instruction", "tools", "tool_config", "cached_content"}


def request_body(dialect: Dialect, arguments: Mapping[str, Any]) -> JsonObject:
    """A copy, which shares no list or dict with the arguments."""
    if any(_is_given(arguments.get(name)) for name in dialect.stateful_fields):
        return {}  # the provider holds the history, so there is none to read
    if missing := [name for name in ("model", dialect.key) if not _is_given(arguments.get(name))]:
        raise UserError(f"A {dialect.name} request needs `{missing[0]}`. Give the keyword arguments of the SDK's call.")
    if dialect.name == "gemini":
        return _gemini_body(arguments)
    fields = {name: value for name, value in arguments.items() if name not in _NOT_IN_THE_BODY}
    fields |= as_object(arguments.get("extra_body"))
    messages = plain(fields.pop(dialect.key), dialect.key)
    if not isinstance(messages, list) and not (dialect.takes_text_as_history and isinstance(messages, str)):
        raise UserError(f"`{dialect.key}` must be a list of messages, not a {type(messages).__name__}.")
    return as_object(plain(fields)) | {dialect.key: messages}


def plain(value: object, where: str = "") -> Any:
    """As JSON values. What has no such form is an error if `where` names it; else its type's name stands for it."""
    if value is None or isinstance(value, bool):
        return value
    # The SDKs take subclasses, such as numpy's, which our encoder does not.
    if isinstance(value, str):
        return str.__str__(value)  # `str` would give an enum's name
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, BaseModel):
        return _dumped(value)
    if isinstance(value, Mapping):
        return {str(key): plain(each, where) for key, each in value.items() if type(each).__name__ not in _LEFT_OUT}
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray | type) and not hasattr(value, "read"):
        return [plain(each, where) for each in value]
    if where:
        raise UserError(
            f"`{where}` holds a {type(value).__name__}, which is not JSON. "
            "Give dicts, lists, text and the SDK's own objects, with files as base64."
        )
    return type(value).__name__


def _is_given(value: object) -> bool:
    return value is not None and type(value).__name__ not in _LEFT_OUT


def _dumped(model: BaseModel) -> JsonObject:
    if any(kind.__module__.startswith("google.genai") for kind in type(model).__mro__):
        return model.model_dump(mode="json", by_alias=True, exclude_none=True, fallback=plain, warnings=False)
    # The SDKs of Anthropic and OpenAI name here the fields that their helpers add, and that the API would refuse.
    own = getattr(model, "__api_exclude__", None)
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=own, warnings=False)


def _gemini_body(arguments: Mapping[str, Any]) -> JsonObject:
    """This SDK's arguments are not the API's fields: it spells them otherwise, and gathers most in `config`."""
    from google.genai import types

    given = arguments["contents"]
    is_several = isinstance(given, Iterable) and not isinstance(given, str | Mapping | BaseModel)
    try:
        config = types.GenerateContentConfig.model_validate(arguments.get("config") or {})
        contents = [
            types.UserContent(each) if isinstance(each, str) else types.Content.model_validate(each)
            for each in (given if is_several else [given])
        ]
    except ValidationError as fault:
        place = ".".join(map(str, (first := fault.errors()[0])["loc"]))
        raise UserError(f"This is no valid {fault.title}: {place and f'{place}: '}{first['msg']}.") from None
    if not all(content.parts for content in contents):
        raise UserError("Each of `contents` must be text or a Content with parts. Put loose parts in a Content.")
    setup = {
        field.alias: plain(value)
        for name, field in type(config).model_fields.items()
        if name in _GEMINI_SETUP and field.alias and (value := getattr(config, name))
    }
    if isinstance(prompt := setup.get("systemInstruction"), str):
        setup["systemInstruction"] = {"parts": [{"text": prompt}]}
    limit = {"generationConfig": {"maxOutputTokens": config.max_output_tokens}} if config.max_output_tokens else {}
    return setup | limit | {"model": str(arguments["model"]).rpartition("/")[2], "contents": plain(contents)}
