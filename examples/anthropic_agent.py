"""A chat that never outgrows its window, and can look up its past. Set ANTHROPIC_API_KEY, and type."""

import sys

import anthropic
from anthropic.types import MessageParam, ToolResultBlockParam

import longthread

session = longthread.Session("chat")
client = anthropic.Anthropic(http_client=session.http_client())
tools = session.tools("anthropic")
messages: list[MessageParam] = []

for line in filter(str.strip, sys.stdin):
    messages.append({"role": "user", "content": line})
    while messages[-1]["role"] == "user":
        reply = client.messages.create(model="claude-opus-5-6", max_tokens=4096, tools=tools, messages=messages)
        messages.append({"role": "assistant", "content": reply.content})
        results: list[ToolResultBlockParam] = []
        for block in reply.content:
            if block.type == "text":
                print(block.text)
            elif block.type == "tool_use":
                text = session.call_tool(block.name, block.input, block.id).text
                results.append({"type": "tool_result", "tool_use_id": block.id, "content": text})
        if results:
            messages.append({"role": "user", "content": results})
