"""Codex as the background model: one request with no tools, answered in JSON events."""

import json
import subprocess
import tomllib
from pathlib import Path

from longthread.agents.headless import Reply, Start, options
from longthread.jsontext import JsonObject, as_count, as_object, as_objects, as_text

STREAMS = False
STATES_COST = False
_TOOLS = (
    *("shell_tool", "unified_exec", "multi_agent", "apps", "plugins", "hooks", "goals", "sleep_tool", "view_image"),
    *("image_generation", "browser_use", "computer_use", "tool_suggest"),
)
_MODEL_TOOLS: JsonObject = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


def prepare(start: Start) -> list[str]:
    config = tomllib.loads(start.config_text("CODEX_HOME", ".codex", "config.toml"))
    overrides: JsonObject = {"web_search": "disabled", "project_doc_max_bytes": 0, "notify": []}
    overrides["model_catalog_json"] = str(_catalog(start))
    overrides["tools.experimental_request_user_input.enabled"] = False
    overrides |= {f"features.{name}": False for name in _TOOLS}
    overrides |= {f"mcp_servers.{name}.enabled": False for name in as_object(config.get("mcp_servers"))}
    providers = as_object(config.get("model_providers"))
    urls = {f"model_providers.{name}.base_url": as_object(each).get("base_url") for name, each in providers.items()}
    for key, url in {**urls, "openai_base_url": config.get("openai_base_url")}.items():
        if isinstance(url, str) and (direct := start.bypass(url)) != url:
            overrides[key] = direct
    if start.effort:
        overrides["model_reasoning_effort"] = start.effort
    return [
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
        *(word for key, value in overrides.items() for word in ("-c", f"{key}={json.dumps(value)}")),
        *options({"--model": start.model}),
    ]


def _catalog(start: Start) -> Path:
    """Codex takes most of its tools from its catalog of models, and has no switch for those. So it gets a copy."""
    command = ["codex", "debug", "models", "--bundled"]
    listed = subprocess.check_output(command, env=start.environment, stderr=subprocess.DEVNULL, timeout=30)
    models = [model | _MODEL_TOOLS for model in as_objects(as_object(json.loads(listed)).get("models"))]
    (path := start.scratch / "models.json").write_text(json.dumps({"models": models}))
    return path


def read(event: JsonObject, reply: Reply) -> None:
    kind, item, usage = event.get("type"), as_object(event.get("item")), as_object(event.get("usage"))
    if kind == "item.completed" and item.get("type") == "agent_message":
        reply.text = as_text(item.get("text"))
    elif kind == "turn.completed":
        cached, written = as_count(usage.get("cached_input_tokens")), as_count(usage.get("cache_write_input_tokens"))
        reply.count(as_count(usage.get("input_tokens")) - cached - written, cached, written, usage.get("output_tokens"))
        reply.complete = True
    elif kind == "turn.failed":
        reply.error = as_text(as_object(event.get("error")).get("message"))
