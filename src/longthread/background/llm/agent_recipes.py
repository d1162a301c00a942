"""For each agent: how to run it as a bare model, around our proxy, and how to read its events."""

import json
import subprocess
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from longthread.background.llm.endpoints import Endpoint
from longthread.background.llm.meter import Tab
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text

_SYSTEM = "You work unattended for a program. Follow the instructions at the top of the message exactly."
_CODEX_TOOLS = (
    *("shell_tool", "unified_exec", "multi_agent", "apps", "plugins", "hooks", "goals", "sleep_tool", "view_image"),
    *("image_generation", "browser_use", "computer_use", "tool_suggest"),
)
_CODEX_MODEL_TOOLS: JsonObject = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


@dataclass
class Reply:
    tab: Tab
    text: str = ""
    error: str = ""
    complete: bool = False
    cut_off: bool = False

    def count(self, fresh: object, read: object, written: object, output: object, dollars: object = None) -> None:
        tab = self.tab
        tab.read, tab.written, tab.output = as_count(read), as_count(written), as_count(output)
        tab.input = as_count(fresh) + tab.read + tab.written or tab.input
        tab.dollars = float(dollars) if isinstance(dollars, int | float) and dollars >= 0 else None


class Start(NamedTuple):
    endpoint: Endpoint
    environment: dict[str, str]  # a recipe may add to it
    output_limit: int
    scratch: Path


class Recipe(NamedTuple):
    prepare: Callable[[Start], list[str]]  # gives the arguments
    read: Callable[[JsonObject, Reply], None]
    streams: bool  # if not, its silence means nothing, and only the deadline holds


def _claude(start: Start) -> list[str]:
    settings = _file(start.environment, "CLAUDE_CONFIG_DIR", ".claude", "settings.json")
    in_file = as_object(as_object(json.loads(settings or "{}")).get("env"))
    variables = {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(start.output_limit), "CLAUDE_CODE_MAX_RETRIES": "2"}
    if url := as_text(in_file.get("ANTHROPIC_BASE_URL")):
        variables["ANTHROPIC_BASE_URL"] = start.endpoint.bypass(url)
    effort = "low" if start.endpoint.effort in ("none", "minimal") else start.endpoint.effort
    return [
        *("--print", "--safe-mode", "--tools=", "--strict-mcp-config", "--no-session-persistence"),
        *("--output-format=stream-json", "--verbose", "--include-partial-messages"),
        *("--system-prompt", _SYSTEM, "--settings", json.dumps({"env": variables})),
        *_options({"--model": start.endpoint.model, "--effort": effort}),
    ]


def _read_claude(event: JsonObject, reply: Reply) -> None:
    if event.get("type") != "result":
        return
    usage = as_object(event.get("usage"))
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    fresh, read, written, output = map(usage.get, names)
    reply.count(fresh, read, written, output, event.get("total_cost_usd"))
    reply.text, reply.complete = as_text(event.get("result")), True
    reply.cut_off = event.get("stop_reason") == "max_tokens"
    if event.get("is_error"):
        reply.error = reply.text or str(event.get("subtype"))


def _codex(start: Start) -> list[str]:
    config = tomllib.loads(_file(start.environment, "CODEX_HOME", ".codex", "config.toml"))
    overrides: JsonObject = {"web_search": "disabled", "project_doc_max_bytes": 0, "notify": []}
    overrides["model_catalog_json"] = str(_codex_catalog(start))
    overrides["tools.experimental_request_user_input.enabled"] = False
    overrides |= {f"features.{name}": False for name in _CODEX_TOOLS}
    overrides |= {f"mcp_servers.{name}.enabled": False for name in as_object(config.get("mcp_servers"))}
    providers = as_object(config.get("model_providers"))
    urls = {f"model_providers.{name}.base_url": as_object(each).get("base_url") for name, each in providers.items()}
    for key, url in {**urls, "openai_base_url": config.get("openai_base_url")}.items():
        if isinstance(url, str) and (direct := start.endpoint.bypass(url)) != url:
            overrides[key] = direct
    if start.endpoint.effort:
        overrides["model_reasoning_effort"] = start.endpoint.effort
    return [
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
        *(word for key, value in overrides.items() for word in ("-c", f"{key}={json.dumps(value)}")),
        *_options({"--model": start.endpoint.model}),
    ]


def _codex_catalog(start: Start) -> Path:
    """Codex takes most of its tools from its catalog of models, and has no switch for those. So it gets a copy."""
    command = ["codex", "debug", "models", "--bundled"]
    listed = subprocess.check_output(command, env=start.environment, stderr=subprocess.DEVNULL, timeout=30)
    models = [model | _CODEX_MODEL_TOOLS for model in as_objects(as_object(json.loads(listed)).get("models"))]
    (path := start.scratch / "models.json").write_text(json.dumps({"models": models}))
    return path


def _read_codex(event: JsonObject, reply: Reply) -> None:
    kind, item, usage = event.get("type"), as_object(event.get("item")), as_object(event.get("usage"))
    if kind == "item.completed" and item.get("type") == "agent_message":
        reply.text = as_text(item.get("text"))
    elif kind == "turn.completed":
        read, written = as_count(usage.get("cached_input_tokens")), as_count(usage.get("cache_write_input_tokens"))
        reply.count(as_count(usage.get("input_tokens")) - read - written, read, written, usage.get("output_tokens"))
        reply.complete = True
    elif kind == "turn.failed":
        reply.error = as_text(as_object(event.get("error")).get("message"))


def _opencode(start: Start) -> list[str]:
    agent = {"mode": "primary", "prompt": _SYSTEM, "permission": {"*": "deny"}}
    start.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps({"agent": {"longthread": agent}, "share": "disabled"})
    # Our plugin is what leads to the proxy, and pure mode loads none. With a title, it asks no model for one.
    return [
        *("run", "--pure", "--format", "json", "--agent", "longthread", "--title", "longthread background work"),
        *_options({"--model": start.endpoint.model, "--variant": start.endpoint.effort}),
    ]


def _read_opencode(event: JsonObject, reply: Reply) -> None:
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


def _pi(start: Start) -> list[str]:
    effort = {"none": "off", "max": "xhigh"}.get(start.endpoint.effort or "", start.endpoint.effort)
    # Our extension is what leads to the proxy.
    return [
        *("--print", "--mode", "json", "--no-session", "--no-tools", "--no-extensions", "--no-skills"),
        *("--no-context-files", "--no-prompt-templates", "--system-prompt", _SYSTEM),
        *_options({"--model": start.endpoint.model, "--thinking": effort}),
    ]


def _read_pi(event: JsonObject, reply: Reply) -> None:
    message = as_object(event.get("message"))
    if event.get("type") != "message_end" or message.get("role") != "assistant":
        return
    usage = as_object(message.get("usage"))
    fresh, read, written, output = map(usage.get, ("input", "cacheRead", "cacheWrite", "output"))
    reply.count(fresh, read, written, output, as_object(usage.get("cost")).get("total"))
    reply.text = "".join(as_text(block.get("text")) for block in as_objects(message.get("content")))
    reply.error, reply.complete = as_text(message.get("errorMessage")), True
    reply.cut_off = message.get("stopReason") == "length"


def _options(values: dict[str, str | None]) -> list[str]:
    return [word for option, value in values.items() if value for word in (option, value)]


def _file(environment: dict[str, str], variable: str, usual_folder: str, name: str) -> str:
    path = Path(environment.get(variable) or Path.home() / usual_folder, name)
    return path.read_text(encoding="utf-8-sig").strip() if path.exists() else ""


RECIPES = {
    "claude": Recipe(_claude, _read_claude, streams=True),
    "codex": Recipe(_codex, _read_codex, streams=False),
    "opencode": Recipe(_opencode, _read_opencode, streams=False),
    "pi": Recipe(_pi, _read_pi, streams=True),
}
