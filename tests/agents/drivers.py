"""How to set up and drive each real agent: headless, with a made-up key, telemetry off, against a loopback URL.

The URL goes where a user with a gateway would have put it, so every run also shows that `run` honours it.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from longthread.simulator import Call

KEY = "sk-made-up"
SUBAGENT_HEADERS = {"x-claude-code-agent-id", "x-openai-subagent", "x-parent-session-id"}
ERRAND = "Look around."
UUID_LENGTH = 36


@dataclass(frozen=True)
class Driver:
    agent: str
    model: str
    config: Callable[[str], dict[str, str]]  # from the provider's URL to files in the home folder
    variables: dict[str, str]
    start: list[str]  # the arguments before a prompt
    resume: list[str]
    fork: Callable[[Path], list[str]]  # given the home folder, which holds one session
    read: Callable[[Path], Call]
    delegate: Call | None = None  # starts a subagent


def pi(api, model, suffix):
    def config(url):
        models = [{"id": model, "reasoning": True}]
        gateway = {"baseUrl": url + suffix, "api": api, "apiKey": KEY, "models": models}
        return {".pi/agent/models.json": json.dumps({"providers": {"gateway": gateway}})}

    start = ["--model", f"gateway/{model}", "--print"]
    return Driver(
        "pi",
        model,
        config,
        {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
        start,
        ["--continue", *start],
        lambda home: ["--fork", str(next(home.glob(".pi/agent/sessions/*/*.jsonl"))), *start],
        lambda path: Call("read", {"path": path.name}),
    )


def claude(model):
    def config(url):
        return {".claude/settings.json": json.dumps({"model": model, "env": {"ANTHROPIC_BASE_URL": url}})}

    start = ["--permission-mode", "default", "--print"]
    return Driver(
        "claude",
        model,
        config,
        {"ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_TELEMETRY": "1"},
        start,
        ["--continue", *start],
        lambda home: ["--continue", "--fork-session", *start],
        lambda path: Call("Read", {"file_path": str(path)}),
        Call("Agent", {"description": "Errand", "prompt": ERRAND, "subagent_type": "general-purpose"}),
    )


def codex(model):
    def config(url):
        return {
            ".codex/auth.json": json.dumps({"OPENAI_API_KEY": KEY}),
            ".codex/config.toml": f"""
                model = "{model}"
                openai_base_url = "{url}/v1"
                check_for_update_on_startup = false
                analytics.enabled = false
                features = {{ apps = false, plugins = false }}
            """,
        }

    def read(path):
        return Call("exec", f'const r = await tools.exec_command({{cmd: "cat {path.name}"}}); text(r.output)')

    # Its sandbox needs kernel features that containers lack, and the script only runs `cat`.
    start = ["exec", "--sandbox", "danger-full-access"]
    return Driver(
        "codex",
        model,
        config,
        {},
        start,
        [*start, "resume", "--last"],
        lambda home: [*start, "fork", next(home.glob(".codex/sessions/**/rollout-*.jsonl")).stem[-UUID_LENGTH:]],
        read,
        Call("spawn_agent", {"task_name": "errand", "message": ERRAND}, namespace="collaboration"),
    )


def opencode(model):
    def config(url):
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "model": f"anthropic/{model}",
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
            "share": "disabled",
        }
        return {".config/opencode/opencode.json": json.dumps(settings)}

    offline = {f"OPENCODE_DISABLE_{what}": "1" for what in ("AUTOUPDATE", "LSP_DOWNLOAD", "MODELS_FETCH")}
    return Driver(
        "opencode",
        model,
        config,
        {"ANTHROPIC_API_KEY": KEY, "npm_config_offline": "true", **offline},
        ["run"],
        ["run", "--continue"],
        lambda home: ["run", "--continue", "--fork"],
        lambda path: Call("read", {"filePath": str(path)}),
        Call("task", {"description": "Errand", "prompt": ERRAND, "subagent_type": "general"}),
    )


DRIVERS = {
    "pi-anthropic": pi("anthropic-messages", "claude-sonnet-5-5", ""),
    "pi-chat": pi("openai-completions", "gpt-5", "/v1"),
    "pi-responses": pi("openai-responses", "gpt-5", "/v1"),
    "claude": claude("claude-opus-5-6"),
    "codex": codex("gpt-6.3-astra"),
    "opencode": opencode("claude-sonnet-5-5"),
}
