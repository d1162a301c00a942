"""How to set up and drive each real agent: headless, with a made-up key, telemetry off, against a loopback URL.

The URL goes where a user with a gateway would have put it, so every run also shows that `run` honours it.
"""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from slow.agents import remote_control

from longthread.evaluation.simulator import Call

KEY = "sk-made-up"
CLAUDE_TOKEN = "sk-ant-oat01-made-up"
SESSION_HEADERS = ("x-claude-code-session-id", "thread-id", "x-opencode-session-id")
SUBAGENT_HEADERS = {"x-claude-code-agent-id", "x-openai-subagent", "x-parent-session-id"}
ERRAND = "Look around."
REPORT = "The errand is done."
CLAUDE_OFFLINE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_TELEMETRY": "1"}
# What the agent takes its window to be: less than a long session's history, so its own compaction would show.
LIMIT = {"context": 100_000, "output": 8_000}


@dataclass(frozen=True)
class Driver:
    agent: str
    models: tuple[str, ...]  # the usual one, and any to change to
    config: Callable[[str], dict[str, str]]  # from the provider's URL to files in the home folder
    variables: dict[str, str]
    start: list[str]  # the arguments before a prompt
    resume: Callable[[str], list[str]]  # given the agent's id for a session, as is the next
    fork: Callable[[str], list[str]] | None
    read: Callable[[Path], Call]
    edit: Callable[[Path, str, str], Call | Callable]  # replaces one line with another
    look: Callable[[Path], Call]  # at an image
    usual_model: list[str]
    other_model: list[str]
    call_tool: Callable[[str, dict], Call]  # one of ours
    compact: Callable  # given the bench, as are the next three
    rewind: Callable | None = None  # takes back the last prompt, and gives a new one
    pin: Callable | None = None  # by slash command
    status_line: Callable | None = None
    delegate: Call | None = None  # starts a subagent
    log_in: Callable | None = None  # swaps the sandbox's key for a subscription, and gives its token
    report: Call | None = None  # how a subagent ends, if not with words
    transcripts: str = ""  # a pattern for its files, if it names its sessions only there
    folder: str = "node_modules/.bin"  # of its program
    alone: tuple[str, ...] = ()  # what `run` would add, and without which it leaves a background service

    def is_subagent(self, request):
        return self.report.name in request.tools if self.report else bool(SUBAGENT_HEADERS & request.headers.keys())

    def expand(self, ref):
        return self.call_tool("ctx_expand", {"ref": ref})


def claude_login(sandbox):
    del sandbox.environment["ANTHROPIC_API_KEY"]
    sandbox.environment["CLAUDE_CODE_OAUTH_TOKEN"] = CLAUDE_TOKEN
    return CLAUDE_TOKEN


def codex_login(sandbox):
    claims = {"exp": 4_000_000_000, "https://api.openai.com/auth": {"chatgpt_account_id": "made-up"}}
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({}, claims, ""))
    token = ".".join(parts)
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "made-up"}
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2090-01-01T00:00:00Z"}
    sandbox.write({".codex/auth.json": json.dumps(login)})
    return token


def pi_login(sandbox):
    models = json.loads((sandbox.home / ".pi/agent/models.json").read_text())
    models["providers"]["gateway"]["apiKey"] = CLAUDE_TOKEN  # Pi tells a login by its token's prefix.
    sandbox.write({".pi/agent/models.json": json.dumps(models)})
    return CLAUDE_TOKEN


def pi(api, model, other, suffix):
    def config(url):
        models = [{"id": name, "reasoning": True, "input": ["text", "image"]} for name in (model, other)]
        gateway = {"baseUrl": url + suffix, "api": api, "apiKey": KEY, "models": models}
        return {".pi/agent/models.json": json.dumps({"providers": {"gateway": gateway}})}

    start = ["--model", f"gateway/{model}", "--print"]
    usual, changed = ["--model", f"gateway/{model}"], ["--model", f"gateway/{other}"]
    if api == "openai-responses":  # There Pi gives another model's reasoning and words one id, which is refused.
        usual, changed = ["--thinking", "low"], ["--thinking", "high"]
    return Driver(
        "pi",
        (model, other),
        config,
        {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
        start,
        lambda session: ["--session", session, "--print"],
        lambda session: ["--fork", session, *start],
        lambda path: Call("read", {"path": path.name}),
        edit=lambda path, old, new: Call("edit", {"path": path.name, "edits": [{"oldText": old, "newText": new}]}),
        call_tool=Call,
        look=lambda path: Call("read", {"path": path.name}),
        usual_model=usual,
        other_model=changed,
        compact=remote_control.compact_pi,
        rewind=remote_control.rewind_pi,
        pin=remote_control.type_pin,
        log_in=pi_login if api == "anthropic-messages" else None,
        status_line=remote_control.status_line_pi,
        transcripts=".pi/agent/sessions/*/*.jsonl",
    )


def omp(model, other):
    def config(url):
        models = [{"id": name, "reasoning": True, "input": ["text", "image"]} for name in (model, other)]
        models[0] |= {"contextWindow": LIMIT["context"], "maxTokens": LIMIT["output"]}
        gateway = {"baseUrl": url, "api": "anthropic-messages", "apiKey": KEY, "auth": "apiKey", "models": models}
        settings = {
            "disabledProviders": ["llama.cpp", "lm-studio", "ollama"],  # It would look for them on their usual ports.
            "startup": {"checkUpdate": False},
            "marketplace": {"autoUpdate": "off"},
            "dev": {"autoqa": False},
            "includeModelInPrompt": False,  # With it, a change of model voids the reasoning, proxy or not.
        }
        models_file = json.dumps({"providers": {"gateway": gateway}})
        return {".omp/agent/models.yml": models_file, ".omp/agent/config.yml": json.dumps(settings)}

    def edit(path, old, new):
        def call(request):
            """It names lines by number, and the file by the tag in its latest result."""
            tag = re.findall(rf"\[{path.name}#\w+\]", "".join(part.text for part in request.results))[-1]
            line = path.read_text().splitlines().index(old) + 1
            return Call("edit", {"i": "Editing", "input": f"{tag}\nPUT {line}.={line}:\n+{new}"})

        return call

    start = ["--model", f"gateway/{model}", "--no-lsp", "--print"]
    return Driver(
        "omp",
        (model, other),
        config,
        {},
        start,
        lambda session: ["--resume", session, "--no-lsp", "--print"],
        lambda session: ["--fork", session, *start],
        lambda path: Call("read", {"i": "Reading", "path": f"{path.name}:1-"}),
        edit=edit,
        call_tool=lambda name, arguments: Call(name, {"i": "Recalling", **arguments}),
        look=lambda path: Call("read", {"i": "Looking", "path": path.name}),
        usual_model=["--model", f"gateway/{model}"],
        other_model=["--model", f"gateway/{other}"],
        compact=remote_control.compact_pi,
        rewind=remote_control.rewind_pi,
        pin=remote_control.type_pin,
        status_line=remote_control.status_line_pi,
        delegate=Call("task", {"i": "Delegating", "context": "None.", "tasks": [{"task": ERRAND}]}),
        report=Call("yield", {"data": REPORT}),
        transcripts=".omp/agent/sessions/*/*.jsonl",
    )


def gemini(model, other):
    def config(url):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": model},
        }
        return {".gemini/settings.json": json.dumps(settings), ".gemini/.env": f"GOOGLE_GEMINI_BASE_URL={url}\n"}

    def edit(path, old, new):
        return Call("replace", {"file_path": path.name, "instruction": "Edit.", "old_string": old, "new_string": new})

    return Driver(
        "gemini",
        (model, other),
        config,
        {"GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        ["--approval-mode=auto_edit"],
        lambda session: ["--approval-mode=auto_edit", f"--resume={session}"],
        None,
        lambda path: Call("read_file", {"file_path": path.name}),
        edit=edit,
        call_tool=Call,
        look=lambda path: Call("read_file", {"file_path": path.name}),
        usual_model=[f"--model={model}"],
        other_model=[f"--model={other}"],
        compact=remote_control.compact_gemini,
        delegate=Call("invoke_agent", {"agent_name": "generalist", "prompt": ERRAND}),
        report=Call("complete_task", {"result": {"response": REPORT}}),
        transcripts=".gemini/tmp/*/chats/session-*.jsonl",
    )


def claude(model, other):
    def config(url):
        return {".claude/settings.json": json.dumps({"model": model, "env": {"ANTHROPIC_BASE_URL": url}})}

    start = ["--permission-mode", "acceptEdits", "--print"]
    return Driver(
        "claude",
        (model, other),
        config,
        # `run` turns tool search on for Anthropic's own API, but cannot know that our gateway has it.
        {"ANTHROPIC_API_KEY": KEY, "ENABLE_TOOL_SEARCH": "true", **CLAUDE_OFFLINE},
        start,
        lambda session: ["--resume", session, *start],
        lambda session: ["--resume", session, "--fork-session", *start],
        lambda path: Call("Read", {"file_path": str(path)}),
        edit=lambda path, old, new: Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new}),
        call_tool=lambda name, arguments: Call(f"mcp__longthread__{name}", arguments),
        look=lambda path: Call("Read", {"file_path": str(path)}),
        usual_model=["--model", model],
        other_model=["--model", other],
        compact=lambda bench: bench.resume("/compact"),
        rewind=remote_control.rewind_claude,
        pin=remote_control.type_pin,
        status_line=remote_control.status_line_claude,
        log_in=claude_login,
        delegate=Call("Agent", {"description": "Errand", "prompt": ERRAND, "subagent_type": "general-purpose"}),
    )


def codex(model):
    def config(url):
        return {
            ".codex/auth.json": json.dumps({"OPENAI_API_KEY": KEY}),
            ".codex/config.toml": f"""
                model = "{model}"
                openai_base_url = "{url}/v1"
                chatgpt_base_url = "{url}/backend-api"
                check_for_update_on_startup = false
                analytics.enabled = false
                features = {{ apps = false, plugins = false }}
            """,
        }

    def read(path):
        return Call("exec", f'const r = await tools.exec_command({{cmd: "cat {path.name}"}}); text(r.output)')

    def edit(path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path.name}\n@@\n-{old}\n+{new}\n*** End Patch"
        return Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")

    def call_tool(name, arguments):
        return Call("exec", f"text((await tools.mcp__longthread__{name}({json.dumps(arguments)})).content[0].text)")

    # Its sandbox needs kernel features that containers lack, and the script only touches its project.
    start = ["exec", "--sandbox", "danger-full-access"]
    return Driver(
        "codex",
        (model,),
        config,
        {},
        start,
        lambda session: [*start, "resume", session],
        lambda session: [*start, "fork", session],
        read,
        edit=edit,
        call_tool=call_tool,
        look=lambda path: Call("exec", f'image((await tools.view_image({{path: "{path}"}})).image_url)'),
        usual_model=["-c", "model_reasoning_effort=low"],
        other_model=["-c", "model_reasoning_effort=high"],
        compact=remote_control.compact_codex,
        log_in=codex_login,
        delegate=Call("spawn_agent", {"task_name": "errand", "message": ERRAND}, namespace="collaboration"),
    )


def opencode(model, other):
    def config(url):
        sighted = {"modalities": {"input": ["text", "image"], "output": ["text"]}, "reasoning": True}
        models = {model: {"limit": LIMIT}, other: sighted}
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "model": f"anthropic/{model}",
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}, "models": models}},
            "share": "disabled",
        }
        return {".config/opencode/opencode.json": json.dumps(settings)}

    offline = {f"OPENCODE_DISABLE_{what}": "1" for what in ("AUTOUPDATE", "LSP_DOWNLOAD", "MODELS_FETCH")}
    return Driver(
        "opencode",
        (model, other),
        config,
        {"ANTHROPIC_API_KEY": KEY, "npm_config_offline": "true", **offline},
        ["run"],
        lambda session: ["run", "--session", session],
        lambda session: ["run", "--session", session, "--fork"],
        lambda path: Call("read", {"filePath": str(path)}),
        edit=lambda path, old, new: Call("edit", {"filePath": str(path), "oldString": old, "newString": new}),
        call_tool=Call,
        look=lambda path: Call("read", {"filePath": str(path)}),
        usual_model=["--model", f"anthropic/{model}"],
        other_model=["--model", f"anthropic/{other}"],
        compact=remote_control.compact_opencode,
        rewind=remote_control.rewind_opencode,
        pin=lambda bench, text: bench.resume("--command", "longthread:pin", *text.split()),
        delegate=Call("task", {"description": "Errand", "prompt": ERRAND, "subagent_type": "general"}),
    )


def opencode_2(model, other):
    def config(url):
        sighted = {"capabilities": {"tools": True, "input": ["text", "image"], "output": ["text"]}}
        models = {model: {"limit": LIMIT}, other: sighted}
        settings = {
            "model": f"anthropic/{model}",
            "providers": {"anthropic": {"settings": {"baseURL": f"{url}/v1"}, "models": models}},
            # It would look for these on their usual ports.
            "plugins": [f"-opencode.provider.{name}" for name in ("lmstudio", "ollama", "vllm")],
            "share": "disabled",
        }
        return {".config/opencode/opencode.json": json.dumps(settings)}

    first = opencode(model, other)
    return replace(
        first,
        folder="opencode-2",
        alone=("--standalone",),
        config=config,
        variables=first.variables | {"OPENCODE_PASSWORD": KEY},
        # `run` adds this by itself. Without `run` it keeps the test from leaving a background service.
        resume=lambda session: ["run", "--standalone", "--session", session],
        read=lambda path: Call("read", {"path": path.name}),
        edit=lambda path, old, new: Call("edit", {"path": path.name, "oldString": old, "newString": new}),
        look=lambda path: Call("read", {"path": path.name}),
        compact=remote_control.compact_opencode_2,
        rewind=remote_control.rewind_opencode_2,
        pin=remote_control.pin_opencode_2,
        delegate=Call("subagent", {"description": "Errand", "prompt": ERRAND, "agent": "general"}),
    )


DRIVERS = {
    "pi-anthropic": pi("anthropic-messages", "claude-sonnet-5-5", "claude-opus-5-6", ""),
    "pi-chat": pi("openai-completions", "gpt-5", "gpt-5-mini", "/v1"),
    "pi-responses": pi("openai-responses", "gpt-5", "gpt-5-mini", "/v1"),
    "claude": claude("claude-opus-5-6", "claude-sonnet-5-5"),
    "codex": codex("gpt-6.3-astra"),
    "opencode": opencode("claude-sonnet-5-5", "claude-opus-5-6"),
    "opencode-2": opencode_2("claude-sonnet-5-5", "claude-opus-5-6"),
    "omp": omp("claude-sonnet-5-5", "claude-opus-5-6"),
    "gemini": gemini("gemini-3.1-pro-preview", "gemini-3.8-flash"),
}
