"""The caller's functions as tools."""

from collections.abc import Callable, Sequence

from pydantic import ValidationError
from pydantic_ai import Tool
from pydantic_ai.messages import ToolCallPart
from pydantic_core import to_json

from longthread.background.llm.failures import Refusal


class Toolbox:
    def __init__(self, functions: Sequence[Callable[..., object]]) -> None:
        self._tools = {function.__name__: Tool[None](function, takes_ctx=False) for function in functions}
        self.definitions = [tool.tool_def for tool in self._tools.values()]

    def run(self, call: ToolCallPart) -> tuple[bool, str]:
        """Whether the call was accepted, and what the model is told."""
        if not (tool := self._tools.get(call.tool_name)):
            offer = f"The tools are {', '.join(self._tools)}." if self._tools else "Answer in text."
            return False, f"There is no tool {call.tool_name[:80]!r}. {offer}"
        try:
            arguments = tool.function_schema.validator.validate_json(call.args_as_json_str())
        except ValidationError as fault:
            faults = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}." for each in fault.errors())
            return False, " ".join(faults)
        try:
            result = tool.function_schema.function(**arguments)
        except Refusal as refusal:
            return False, str(refusal)
        if result is None:
            return True, "Done."
        return True, (result or "(empty)") if isinstance(result, str) else to_json(result, fallback=str).decode()
