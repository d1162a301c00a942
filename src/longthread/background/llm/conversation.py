"""The messages of one call. All text that goes to a model enters here, and is redacted."""

from dataclasses import replace

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from longthread.core.text import count_tokens
from longthread.redaction import shareable
from longthread.store.packing import storable


class Conversation:
    def __init__(self, instructions: str, prompt: str, tools: list[ToolDefinition]) -> None:
        self.tools = tools
        self.messages: list[ModelMessage] = []
        # Of the next request: what the provider last counted, plus an estimate of what is new.
        self.tokens = sum(count_tokens(f"{tool.description}{tool.parameters_json_schema}") for tool in tools)
        self.instructions = self._admit(instructions)
        self.say(prompt)

    def say(self, text: str) -> None:
        self._add(UserPromptPart(self._admit(text)))

    def answer(self, call: ToolCallPart, text: str) -> None:
        self._add(ToolReturnPart(call.tool_name, self._admit(text), call.tool_call_id))

    def hear(self, response: ModelResponse) -> None:
        if not (response.tool_calls or (response.text or "").strip()):  # providers refuse an empty turn
            response = replace(response, parts=[TextPart("(no answer)")])
        self.messages.append(response)
        if response.usage.input_tokens:
            self.tokens = response.usage.total_tokens
        else:
            self.tokens += written_tokens(response)

    def _admit(self, text: str) -> str:
        text = shareable(storable(text), pairs_only=True)
        self.tokens += count_tokens(text)
        return text

    def _add(self, part: UserPromptPart | ToolReturnPart) -> None:
        parts = self.messages.pop().parts if self.messages and isinstance(self.messages[-1], ModelRequest) else ()
        self.messages.append(ModelRequest([*parts, part], instructions=self.instructions or None))


def written_tokens(response: ModelResponse) -> int:
    """An estimate, for servers that report no usage and for streams that end early."""
    calls = (f"{call.tool_name}{call.args}" for call in response.tool_calls)
    return count_tokens("".join([response.thinking or "", response.text or "", *calls]))
