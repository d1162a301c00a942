"""Reading a tool call and its result as actions. Tools are known by their names and arguments.

What cannot be told for certain is not learnt. No input makes a parser here raise.
"""

from longthread.core.tool_calls.dispatch import understand

__all__ = ["understand"]
