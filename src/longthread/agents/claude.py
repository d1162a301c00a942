"""Claude Code: pointed at the proxy by `ANTHROPIC_BASE_URL`.

The `env` of a settings file outranks the process's environment, so our variables also go into a file for
`--settings`, which outranks every file but an administrator's.
"""

import hashlib
import json
import sys
from pathlib import Path

from longthread.agents.config_files import Table, parse_json, read_json, table_at
from longthread.agents.launch import Invocation, Launch
from longthread.agents.options import take_option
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
    _check_routable(effective)

    upstream = str(effective.get(BASE_URL) or ANTHROPIC)
    variables = {
        BASE_URL: invocation.url_for(upstream),
        "DISABLE_AUTO_COMPACT": "1",
        # Labels each request as main, subagent, compaction or auxiliary.
        "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",
    }
    if upstream.rstrip("/") == ANTHROPIC and "ENABLE_TOOL_SEARCH" not in effective:
        variables["ENABLE_TOOL_SEARCH"] = "true"  # Some versions switch it off behind any other base URL.

    text = json.dumps({**settings, "env": {**table_at(settings, "env"), **variables}})
    path = invocation.scratch / f"claude-{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
    return Launch(["--settings", str(path), *arguments], variables, {path: text})


def _given_settings(value: str, directory: Path) -> Table:
    if value.lstrip().startswith("{"):
        return parse_json(value, "--settings")
    if not (directory / value).exists():
        raise UserError(f"--settings names {value}, which does not exist. Give a settings file or a JSON object.")
    return read_json(directory / value)


def _variables_from_files(invocation: Invocation) -> Table:
    """The `env` of the settings files that Claude Code is about to load, merged in its order."""
    project = invocation.directory / ".claude"
    files = {
        "user": invocation.config_folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
        "project": project / "settings.json",
        "local": project / "settings.local.json",
    }
    chosen, _ = take_option(invocation.arguments, "--setting-sources")
    variables: Table = {}
    for source, path in files.items():
        if chosen and source not in chosen[-1].split(","):
            continue
        found = table_at(read_json(path), "env")
        # A fresh clone must not get to choose where the user's key is sent.
        if BASE_URL in found and path != files["user"] and not _is_trusted(invocation):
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
