"""What each item of a Responses input is."""

from dataclasses import replace as with_fields

from msgspec.structs import replace

from longthread.core.dialects import content
from longthread.core.dialects.chat import blocks as chat
from longthread.core.journal.compaction_marker import find_marker
from longthread.core.messages import Call, Keep, Message, Reasoning, Result, Text, Unknown
from longthread.jsontext import JsonObject, as_object, as_objects, as_text, dumps

BLOCKS = with_fields(chat.BLOCKS, text_type="input_text")
TEXT_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_PASSING = ("compaction_trigger", "current_time_reminder", "reasoning_deadline", "mcp_approval_request")


def kind_of(item: JsonObject) -> str:
    return as_text(item.get("type")) or ("item_reference" if "id" in item and "role" not in item else "message")


def read_item(item: JsonObject) -> Message:
    kind, call_id = kind_of(item), as_text(item.get("call_id"))
    role = chat.ROLES.get(as_text(item.get("role")), "user")
    if kind == "message":
        return Message(role, tuple(BLOCKS.read_content(item.get("content"), role)))
    if kind == "reasoning":
        blocks = [*as_objects(item.get("summary")), *as_objects(item.get("content"))]
        text = "\n".join(as_text(block.get("text")) for block in blocks)
        return Message("assistant", (Reasoning(text), Reasoning(as_text(item.get("encrypted_content")))))
    if kind == "item_reference":
        return _read_reference(as_text(item.get("id")))
    if call_id and kind.endswith("_output"):
        return Message("user", (_read_result(item, kind),))
    if call_id:
        given = item.get("arguments") or item.get("input") or item.get("action") or item.get("operation")
        runner = as_text(as_object(item.get("caller")).get("caller_id"))
        call = Call(call_id, as_text(item.get("name")) or kind, content.read_arguments(given), runner)
        return Message("assistant", (call,))
    if kind == "compaction" and find_marker(text := as_text(item.get("encrypted_content"))):
        return Message("user", (Text(text),))  # one that we wrote
    if kind == "compaction":  # the provider's own summary, which only it can read: it has to stay
        return Message("system", (replace(BLOCKS.unknown(item), keep=Keep.SUMMARY, slot=kind),))
    return Message("assistant" if kind.endswith("_call") else role, (_explained(BLOCKS.unknown(item), item, kind),))


def _read_reference(item_id: str) -> Message:
    """Clients send these for what the model gave. The id tells reasoning from the rest."""
    text = dumps({"id": item_id, "type": "item_reference"}).decode()
    part = Reasoning(text) if item_id.startswith("rs_") else Unknown(text, Keep.NEVER, refers_to=item_id)
    return Message("assistant", (part,))


def _read_result(item: JsonObject, kind: str) -> Result:
    result = BLOCKS.read_result(item["call_id"], item.get("output", content.without(item, "id")))
    if kind in TEXT_OUTPUTS and not goes_to_code(item):
        return result
    return replace(result, is_sealed=True, keep=Keep.SETTING if kind == "tool_search_output" else Keep.NEVER)


def goes_to_code(item: JsonObject) -> bool:
    return "caller_id" in as_object(item.get("caller"))


def _explained(part: Unknown, item: JsonObject, kind: str) -> Unknown:
    if kind == "configuration_update":
        return replace(part, keep=Keep.SETTING, slot=_settings_in(item))
    if kind == "mcp_list_tools":
        return replace(part, keep=Keep.SETTING, slot=f"{kind} {item.get('server_label')}")
    if kind.startswith("tool_search_"):  # one that the server ran has no call id
        return replace(part, keep=Keep.SETTING)
    if kind == "agent_message":
        from_above = as_text(item.get("recipient")).startswith(f"{item.get('author')}/")
        opening = "".join(as_text(block.get("text"))[:100] for block in as_objects(item.get("content"))[:1])
        return replace(part, keep=Keep.TASK if from_above or "NEW_TASK" in opening else Keep.OTHER)
    if approval := as_text(item.get("approval_request_id")):
        return replace(part, keep=Keep.NEVER, answers=approval)
    if kind in _PASSING or kind.endswith(("_call", "_call_output")):
        return replace(part, keep=Keep.NEVER, call_id=as_text(item.get("id")))
    return part


def _settings_in(update: JsonObject) -> str:
    """A later update of the same settings undoes this one. Changes to the tools add up, so they have no slot."""
    settings = {name: value for name, value in update.items() if name not in ("id", "type") and value is not None}
    if {"add", "remove"} & {name for name, value in as_object(settings.get("tools")).items() if value}:
        return ""
    inner = (f"{name}.{key}" for name, value in settings.items() for key in as_object(value) if value[key] is not None)
    return " ".join(["configuration_update", *sorted([*settings, *inner])])
