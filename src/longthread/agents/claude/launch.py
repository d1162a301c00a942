"""Claude Code: pointed at the proxy by the base URL of the API that it uses.

The `env` of a settings file outranks the process's environment, so our variables also go into a file for
`--settings`, which outranks every file but an administrator's.
"""

import hashlib
import json
import re
from pathlib import Path

from longthread.agents.claude import extras as claude_extras
from longthread.agents.claude.routes import NotCarried, Route, find_route
from longthread.agents.config_files import Table, merge, parse_json, read_json, table_at
from longthread.agents.launch import Invocation, Launch
from longthread.agents.options import take_option
from longthread.agents.wiring import SERVER
from longthread.errors import UserError

# These decide where the user's key is sent.
_NEEDS_TRUST = re.compile(r"ANTHROPIC_\w*(?:BASE_URL|RESOURCE)|CLAUDE_CODE_USE_(?:BEDROCK|VERTEX|FOUNDRY)")
_IS_SWITCH = re.compile(r"CLAUDE_CODE_USE_|ENABLE_TOOL_SEARCH$|MCP_CONNECT_TIMEOUT_MS$")


def launch(invocation: Invocation) -> Launch:
    given, arguments = take_option(invocation.arguments, "--settings")
    settings = _given_settings(given[-1], invocation.directory) if given else {}
    effective = merge(merge({"env": dict(invocation.environment)}, _settings_from_files(invocation)), settings)
    try:
        route = find_route(effective, invocation.url_for, invocation.wiring)
    except NotCarried as reason:
        notice = f"Claude Code starts without longthread and keeps its own compaction, because {reason}."
        return Launch(invocation.arguments, notice=notice)
    variables = proxy_variables(route, table_at(effective, "env"))
    if route.is_certain and not invocation.own_compaction:
        variables["DISABLE_AUTO_COMPACT"] = "1"
    settings = merge(_with_extras(settings, invocation), {**route.settings, "env": variables})
    plugin = claude_extras.plugin_files(invocation.wiring, with_resume_hint=bool(invocation.terminal))
    files = {
        "settings.json": json.dumps(settings),
        "mcp.json": json.dumps({"mcpServers": {SERVER: claude_extras.mcp_server(invocation.wiring)}}),
        **{f"plugin/{name}": text for name, text in plugin.items()},
    }
    folder = invocation.scratch / f"claude-{hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]}"
    # The last two add to the user's own. With `=`, an option that takes a list does not swallow the prompt.
    options = ["--settings", str(folder / "settings.json"), f"--mcp-config={folder / 'mcp.json'}"]
    options.append(f"--plugin-dir={folder / 'plugin'}")
    if invocation.terminal:
        variables[claude_extras.TERMINAL] = invocation.terminal
    return Launch([*options, *arguments], variables, {folder / name: text for name, text in files.items()})


def proxy_variables(route: Route, effective: Table) -> dict[str, str]:
    """What to add to the variables that Claude Code would otherwise have."""
    # The hints label each request as main, subagent, compaction or auxiliary.
    variables = {**route.variables, "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1"}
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


def _settings_from_files(invocation: Invocation) -> Table:
    """A fresh clone must not choose where the user's key is sent, nor the environment in which we look for keys."""
    settings: Table = {}
    for source, path in _settings_files(invocation).items():
        found = read_json(path)
        variables = table_at(found, "env")
        if source != "user" and variables and not _is_trusted(invocation):
            if name := next(filter(_NEEDS_TRUST.fullmatch, variables), None):
                raise UserError(
                    f"{path} sets {name}, but Claude Code does not trust this folder yet. "
                    "Run `claude` here once and accept its question, or pass `--setting-sources user`."
                )
            found["env"] = {name: value for name, value in variables.items() if _IS_SWITCH.match(name)}
        settings = merge(settings, found)
    return settings


def _is_trusted(invocation: Invocation) -> bool:
    state = read_json(invocation.config_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json")
    for folder in (invocation.directory, *invocation.directory.parents):
        if table_at(state, "projects", folder.as_posix()).get("hasTrustDialogAccepted"):
            return True
        if (folder / ".git").exists():
            break
    return False
