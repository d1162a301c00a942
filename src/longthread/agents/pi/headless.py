"""Pi as the background model: one request with no tools, answered in JSON events."""

from longthread.agents.headless import SYSTEM_PROMPT, Reply, Start, options
from longthread.jsontext import JsonObject, as_object, as_objects, as_text

STREAMS = True
STATES_COST = True


def prepare(start: Start) -> list[str]:
    effort = {"none": "off", "max": "xhigh"}.get(start.effort or "", start.effort)
    # Our extension is what leads to the proxy.
    return [
        *("--print", "--mode", "json", "--no-session", "--no-tools", "--no-extensions", "--no-skills"),
        *("--no-context-files", "--no-prompt-templates", "--system-prompt", SYSTEM_PROMPT),
        *options({"--model": start.model, "--thinking": effort}),
    ]


def read(event: JsonObject, reply: Reply) -> None:
    message = as_object(event.get("message"))
    if event.get("type") != "message_end" or message.get("role") != "assistant":
        return
    usage = as_object(message.get("usage"))
    fresh, cached, written, output = map(usage.get, ("input", "cacheRead", "cacheWrite", "output"))
    reply.count(fresh, cached, written, output, as_object(usage.get("cost")).get("total"))
    reply.text = "".join(as_text(block.get("text")) for block in as_objects(message.get("content")))
    reply.error, reply.complete = as_text(message.get("errorMessage")), True
    reply.cut_off = message.get("stopReason") == "length"
