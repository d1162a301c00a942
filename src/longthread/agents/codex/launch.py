"""Codex: the base URL of the provider that it would use anyway is overridden with `-c`.

A provider of our own would be simpler, but Codex records the provider in each session and will not resume without it.
"""

import json
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from longthread.agents.config_files import Table, merge, read_toml, table_at
from longthread.agents.launch import Invocation, Launch
from longthread.agents.options import take_option
from longthread.agents.wiring import SERVER, Wiring
from longthread.errors import UserError

OPENAI = "https://api.openai.com/v1"
CHATGPT = "https://chatgpt.com/backend-api/codex"
SYSTEM_CONFIG = Path("/etc/codex/config.toml")


def launch(invocation: Invocation) -> Launch:
    overrides, arguments = take_option(invocation.arguments, "-c", "--config")
    config = _effective_config(invocation, overrides)
    provider = "oss" if "--oss" in arguments else str(config.get("model_provider", "openai"))
    if is_on_aws(config, provider):
        notice = "Codex starts without longthread and keeps its own compaction, because it signs its calls for AWS."
        return Launch(invocation.arguments, notice=notice)
    if provider == "openai":
        key, upstream = "openai_base_url", config.get("openai_base_url")
    elif own := table_at(config, "model_providers", provider):
        key, upstream = f"model_providers.{provider}.base_url", own.get("base_url")
    else:
        raise UserError(
            f"Codex's provider {provider!r} has no [model_providers.{provider}] table, so its URL is unknown. "
            "Define a provider with a base_url in Codex's config.toml and choose it with model_provider."
        )

    url = invocation.url_for(str(upstream or default_upstream(invocation.program, invocation.environment, arguments)))
    # The last override of a key wins, so the user's move ahead of ours.
    ours = [f"{key}={_as_toml(url)}", f"mcp_servers.{SERVER}={_as_toml(mcp_server(invocation.wiring))}"]
    options = [word for override in (*overrides, *ours) for word in ("-c", override)]
    # As it ends, Codex suggests a plain `codex resume`. It runs no hook of ours unasked, so we say this first.
    is_interactive = invocation.terminal and not {"exec", "e"} & set(arguments)
    hint = "To come back to this session with longthread, use `longthread run codex resume`."
    return Launch([*options, *arguments], notice=hint if is_interactive else "")


def is_on_aws(config: Table, provider: str) -> bool:
    """Such a provider finds its own endpoint, and signs the body."""
    return provider.startswith("amazon-bedrock") or "aws" in table_at(config, "model_providers", provider)


def mcp_server(wiring: Wiring) -> Table:
    """Codex waits only for a required server. A late one would miss the first request, whose tools decide on refs."""
    return {**wiring.mcp_server, "default_tools_approval_mode": "approve", "required": True, "startup_timeout_sec": 60}


def _as_toml(value: object) -> str:
    """An inline value. Strings and their lists are written as in JSON, but TOML has no surrogate pairs."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_as_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _effective_config(invocation: Invocation, overrides: list[str]) -> Table:
    home = invocation.config_folder("CODEX_HOME", ".codex")
    profiles, _ = take_option(invocation.arguments, "-p", "--profile")
    files = [SYSTEM_CONFIG, home / "config.toml", *(home / f"{name}.config.toml" for name in profiles[-1:])]
    config: Table = {}
    for layer in (*map(read_toml, files), *map(_parse_override, overrides)):
        config = merge(config, layer)
    return config


def _parse_override(override: str) -> Table:
    """`a.b=value` as nested tables. Like Codex, take a value that is not TOML as a string."""
    path, _, text = override.partition("=")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip()
    outermost, *inner = path.strip().split(".")
    for key in reversed(inner):
        value = {key: value}
    return {outermost: value}


def default_upstream(program: str, environment: Mapping[str, str], arguments: Sequence[str] = ()) -> str:
    """An API key and a ChatGPT login have different hosts. Ask Codex, since its login may be in the keyring."""
    if environment.get("CODEX_API_KEY") and {"exec", "e"} & set(arguments):
        return OPENAI  # Only `codex exec` reads this variable.
    status = subprocess.run(
        [program, "login", "status"], env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    return OPENAI if b"using an API key" in status.stdout + status.stderr else CHATGPT
