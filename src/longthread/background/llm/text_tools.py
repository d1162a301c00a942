"""Tool calls in plain text, for an agent that takes one prompt and gives one answer."""

import json
import re

from pydantic_ai.messages import ModelResponsePart, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart

from longthread.background.llm.conversation import Conversation

_PROTOCOL = """\
You can use the tools listed below, and no others. To call one, write a line of this form, with a JSON object inside:
<call tool="NAME">{"argument": "value"}</call>
You may write several calls. Then stop: the results come in the next turn. Never write a result yourself.
When the work is done, answer with no call."""
_CALL = re.compile(r"^[ \t]*<call tool=\"([^\"\n]*)\">(.*?)(?:</call>[ \t\r]*$|\Z)", re.DOTALL | re.MULTILINE)
_TAG = re.compile(r"<(?=/?(?:call|result|user|assistant|instructions)\b)", re.IGNORECASE)


def write_prompt(conversation: Conversation) -> str:
    sections = [f"<instructions>\n{conversation.instructions}\n</instructions>"]
    if conversation.tools:
        sections.append(_PROTOCOL)
    for tool in conversation.tools:
        sections.append(f"{tool.name}: {tool.description or ''}\nArguments: {json.dumps(tool.parameters_json_schema)}")
    for part in (part for message in conversation.messages for part in message.parts):
        if isinstance(part, UserPromptPart):
            sections.append(f"<user>\n{_quoted(part.content)}\n</user>")
        elif isinstance(part, TextPart):
            sections.append(f"<assistant>\n{_quoted(part.content)}\n</assistant>")
        elif isinstance(part, ToolCallPart):
            sections.append(
                f'<assistant>\n<call tool="{part.tool_name}">{part.args_as_json_str()}</call>\n</assistant>'
            )
        elif isinstance(part, ToolReturnPart):
            sections.append(f'<result tool="{part.tool_name}">\n{_quoted(part.content)}\n</result>')
    return "\n\n".join([*sections, "Write the assistant's next turn, without the tags around it."])


def read_answer(text: str, conversation: Conversation) -> list[ModelResponsePart]:
    if not conversation.tools:
        return [TextPart(text)]
    # What follows an invented result rests on it.
    text = re.split(r"^<result tool=", text, maxsplit=1, flags=re.MULTILINE)[0]
    return [ToolCallPart(name, arguments.strip()) for name, arguments in _CALL.findall(text)] or [TextPart(text)]


def _quoted(content: object) -> str:
    """Text that cannot pass for a turn or a call."""
    return _TAG.sub("&lt;", str(content))
