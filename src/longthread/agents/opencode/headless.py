"""OpenCode as the background model: one request with no tools, answered in JSON events."""

import json

from longthread.agents.headless import SYSTEM_PROMPT, Reply, Start, options
from longthread.jsontext import JsonObject, as_count, as_object, as_text

STREAMS = False
STATES_COST = True


def prepare(start: Start) -> list[str]:
    agent = {"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": {"*": "deny"}}
    start.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps({"agent": {"longthread": agent}, "share": "disabled"})
    # Our plugin is what leads to the proxy, and pure mode loads none. With a title, it asks no model for one.
    return [
        *("run", "--pure", "--format", "json", "--agent", "longthread", "--title", "longthread background work"),
        *options({"--model": start.model, "--variant": start.effort}),
    ]


def read(event: JsonObject, reply: Reply) -> None:
    kind, part = event.get("type"), as_object(event.get("part"))
    if kind == "text":
        reply.text += as_text(part.get("text"))
    elif kind == "step_finish":
        tokens = as_object(part.get("tokens"))
        cache, output = (
            as_object(tokens.get("cache")),
            as_count(tokens.get("output")) + as_count(tokens.get("reasoning")),
        )
        reply.count(tokens.get("input"), cache.get("read"), cache.get("write"), output, part.get("cost"))
        reply.complete, reply.cut_off = True, part.get("reason") == "length"
    elif kind == "error":
        error = as_object(event.get("error"))
        reply.error = as_text(as_object(error.get("data")).get("message")) or str(error.get("name"))
