"""Claude Code: pointed at the proxy by `ANTHROPIC_BASE_URL`.

The `env` of a settings file outranks the process's environment, so our variables also go into a file for
`--settings`, which outranks every file but an administrator's.
"""

import hashlib
import json
import sys
from collections.abc import Callable
from pathlib import Path

from longthread.agents.claude import extras as claude_extras
from longthread.agents.config_files import Table, parse_json, read_json, table_at
from longthread.agents.launch import Invocation, Launch
from longthread.agents.options import take_option
from longthread.agents.wiring import SERVER
from longthread.errors import UserError

ANTHROPIC = "https://api.anthropic.com"
BASE_URL = "ANTHROPIC_BASE_URL"
CLOUD_SWITCHES = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
MANAGED_SETTINGS = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code",
    "managed-settings.json",
)


def launch(invocation: Invocation) -> Launch:
    given, arguments = take_option(invocation.arguments, "--settings")
    settings = _given_settings(given[-1], invocation.directory) if given else {}
    effective = {**invocation.environment, **_variables_from_files(invocation), **table_at(settings, "env")}
    variables = proxy_variables(effective, invocation.url_for, own_compaction=invocation.own_compaction)
    settings = _with_extras(settings, invocation) | {"env": {**table_at(settings, "env"), **variables}}
    files = {
        "settings.json": json.dumps(settings),
        "mcp.json": json.dumps({"mcpServers": {SERVER: claude_extras.mcp_server(invocation.wiring)}}),
        **{f"plugin/{name}": text for name, text in claude_extras.plugin_files(invocation.wiring).items()},
    }
    folder = invocation.scratch / f"claude-{hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]}"
    # The last two add to the user's own. With `=`, an option that takes a list does not swallow the prompt.
    options = ["--settings", str(folder / "settings.json"), f"--mcp-config={folder / 'mcp.json'}"]
    options.append(f"--plugin-dir={folder / 'plugin'}")
    return Launch([*options, *arguments], variables, {folder / name: text for name, text in files.items()})


def proxy_variables(effective: Table, url_for: Callable[[str], str], *, own_compaction: bool) -> dict[str, str]:
    """What to add to the variables that Claude Code would otherwise have."""
    _check_routable(effective)
    upstream = str(effective.get(BASE_URL) or ANTHROPIC)
    variables = {
        BASE_URL: url_for(upstream),
        # Labels each request as main, subagent, compaction or auxiliary.
        "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",
    }
    if not own_compaction:
        variables["DISABLE_AUTO_COMPACT"] = "1"
    if upstream.rstrip("/") == ANTHROPIC and "ENABLE_TOOL_SEARCH" not in effective:
        variables["ENABLE_TOOL_SEARCH"] = "true"  # Some versions switch it off behind any other base URL.
    if "MCP_CONNECT_TIMEOUT_MS" not in effective:
        # A busy machine misses the usual wait, and tools that come late void the cache and the signed reasoning.
        variables["MCP_CONNECT_TIMEOUT_MS"] = "30000"
    return variables


def _with_extras(settings: Table, invocation: Invocation) -> Table:
    """Approve our tools, and fill the status line unless the user has one."""
    permissions = table_at(settings, "permissions")
    allowed = [*(permissions.get("allow") or []), claude_extras.TOOL_PERMISSION]
    extras: Table = {"permissions": permissions | {"allow": allowed}}
    if not any("statusLine" in each for each in (settings, *map(read_json, _settings_files(invocation).values()))):
        extras["statusLine"] = claude_extras.status_line(invocation.wiring)
    return settings | extras


def _given_settings(value: str, directory: Path) -> Table:
    if value.lstrip().startswith("{"):
        return parse_json(value, "--settings")
    if not (directory / value).exists():
        raise UserError(f"--settings names {value}, which does not exist. Give a settings file or a JSON object.")
    return read_json(directory / value)


def _settings_files(invocation: Invocation) -> dict[str, Path]:
    """The files that Claude Code is about to load, by source and in its order."""
    project = invocation.directory / ".claude"
    files = {
        "user": invocation.config_folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
        "project": project / "settings.json",
        "local": project / "settings.local.json",
    }
    chosen, _ = take_option(invocation.arguments, "--setting-sources")
    return {source: path for source, path in files.items() if not chosen or source in chosen[-1].split(",")}


def _variables_from_files(invocation: Invocation) -> Table:
    files = _settings_files(invocation)
    variables: Table = {}
    for path in files.values():
        found = table_at(read_json(path), "env")
        # A fresh clone must not get to choose where the user's key is sent.
        if BASE_URL in found and path != files.get("user") and not _is_trusted(invocation):
            raise UserError(
                f"{path} sets {BASE_URL}, but Claude Code does not trust this folder yet. "
                "Run `claude` here once and accept its question, or pass `--setting-sources user`."
            )
        variables |= found
    return variables


def _is_trusted(invocation: Invocation) -> bool:
    state = read_json(invocation.config_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json")
    for folder in (invocation.directory, *invocation.directory.parents):
        if table_at(state, "projects", folder.as_posix()).get("hasTrustDialogAccepted"):
            return True
        if (folder / ".git").exists():
            break
    return False


def _check_routable(variables: Table) -> None:
    """Refuse set-ups in which Claude Code would quietly go around the proxy."""
    managed = table_at(read_json(MANAGED_SETTINGS), "env")
    if BASE_URL in managed:
        raise UserError(f"{MANAGED_SETTINGS} fixes {BASE_URL}. Only its administrator can allow a proxy.")
    for switch in CLOUD_SWITCHES:
        if str(managed.get(switch, variables.get(switch))).lower() in ("1", "true", "yes", "on"):
            raise UserError(f"{switch} is set, and longthread does not carry that API. Unset it, or run `claude`.")
