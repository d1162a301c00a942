"""Claude Code as the background model: one request with no tools, answered in JSON events."""

import json

from longthread.agents.claude.routes import URL_VARIABLES, VERTEX, is_our_helper
from longthread.agents.headless import SYSTEM_PROMPT, Reply, Start, options
from longthread.jsontext import JsonObject, as_object, as_text

STREAMS = True
STATES_COST = True


def prepare(start: Start) -> list[str]:
    own = as_object(json.loads(start.config_text("CLAUDE_CONFIG_DIR", ".claude", "settings.json") or "{}"))
    variables = {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(start.output_limit), "CLAUDE_CODE_MAX_RETRIES": "2"}
    for name in URL_VARIABLES.values():
        if url := as_text(as_object(own.get("env")).get(name)):
            variables[name] = start.bypass(url)
    if variables.get(URL_VARIABLES["VERTEX"]) == VERTEX:  # It stands for every region, and Claude Code can choose.
        variables[URL_VARIABLES["VERTEX"]] = ""
    settings: JsonObject = {"env": variables}
    if is_our_helper(own.get("awsCredentialExport")):  # Only the proxy can use what it gives.
        settings["awsCredentialExport"] = ""
    effort = "low" if start.effort in ("none", "minimal") else start.effort
    return [
        *("--print", "--safe-mode", "--tools=", "--strict-mcp-config", "--no-session-persistence"),
        *("--output-format=stream-json", "--verbose", "--include-partial-messages"),
        *("--system-prompt", SYSTEM_PROMPT, "--settings", json.dumps(settings)),
        *options({"--model": start.model, "--effort": effort}),
    ]


def read(event: JsonObject, reply: Reply) -> None:
    if event.get("type") != "result":
        return
    usage = as_object(event.get("usage"))
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    fresh, cached, written, output = map(usage.get, names)
    reply.count(fresh, cached, written, output, event.get("total_cost_usd"))
    reply.text, reply.complete = as_text(event.get("result")), True
    reply.cut_off = event.get("stop_reason") == "max_tokens"
    if event.get("is_error"):
        reply.error = reply.text or str(event.get("subtype"))
