"""What each of Anthropic's content blocks is."""

from msgspec.structs import replace

from longthread.core.dialects.content import Attachment, Blocks
from longthread.core.messages import Call, Keep, Part, Reasoning, Result, Role, Unknown
from longthread.jsontext import JsonObject, as_object, as_objects, as_text

REASONING = ("thinking", "redacted_thinking")


def attachment(block: JsonObject) -> Attachment | None:
    if block.get("type") not in ("image", "document"):
        return None
    source = as_object(block.get("source"))
    is_text = source.get("type") in ("text", "content")
    return Attachment(block["type"], as_text(source.get("media_type")), as_text(source.get("data")), is_text)


BLOCKS = Blocks("text", ("cache_control",), attachment)


def read_block(block: JsonObject, role: Role) -> list[Part]:
    match block.get("type"):
        case "thinking" | "redacted_thinking":
            return [Reasoning(as_text(block.get("thinking") or block.get("data")))]
        case "tool_use":
            call_id, name, arguments = as_text(block.get("id")), as_text(block.get("name")), block.get("input")
            return [Call(call_id, name, as_object(arguments), as_text(as_object(block.get("caller")).get("tool_id")))]
        case "tool_result":
            return [_read_result(block)]
    return [_explained(part, block) if isinstance(part, Unknown) else part for part in BLOCKS.read(block, role)]


def loaded_tools(references: object) -> tuple[str, ...]:
    return tuple(as_text(each.get("tool_name")) for each in as_objects(references) if "tool_name" in each)


def takes_no_text(result: JsonObject) -> bool:
    """The provider refuses text beside search results or references to tools."""
    return any(block.get("type") in ("search_result", "tool_reference") for block in as_objects(result.get("content")))


def _read_result(block: JsonObject) -> Result:
    failed = bool(block.get("is_error")) or block.get("status") == "failed"
    result = BLOCKS.read_result(block.get("tool_use_id"), block.get("content"), failed=failed)
    if not takes_no_text(block):
        return result
    loads = loaded_tools(block.get("content"))
    return replace(result, is_sealed=True, keep=Keep.SETTING if loads else Keep.NEVER, loads=loads)


def _explained(part: Unknown, block: JsonObject) -> Unknown:
    kind = as_text(block.get("type"))
    if kind == "compaction":  # one without content has failed, and means nothing
        return replace(part, keep=Keep.SUMMARY if block.get("content") else Keep.NEVER, slot=kind)
    if kind == "mcp_tool_listing":
        return replace(part, keep=Keep.SETTING, slot=f"{kind} {block.get('mcp_server_name')}")
    if kind in ("tool_addition", "tool_removal") and as_object(block.get("tool")).get("type") == "tool_reference":
        return replace(part, keep=Keep.SETTING, loads=(as_text(block["tool"].get("name")),))
    if kind == "container_upload":
        return replace(part, keep=Keep.SETTING)
    if kind.endswith("_tool_use"):
        return replace(part, keep=Keep.NEVER, call_id=as_text(block.get("id")))
    if "tool_use_id" in block:
        loads = loaded_tools(as_object(block.get("content")).get("tool_references"))
        keep = Keep.SETTING if loads else Keep.NEVER
        return replace(part, keep=keep, answers=as_text(block["tool_use_id"]), loads=loads)
    # A signature binds a block to the messages before it, and `fallback` only parts two runs of reasoning.
    return replace(part, keep=Keep.NEVER) if "signature" in block or kind == "fallback" else part
