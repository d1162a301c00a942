"""What each agent's files must hold for it to use the proxy and its tools, and to start the daemon."""

import json
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from longthread.agents.claude import extras as claude_extras
from longthread.agents.claude import launch as claude
from longthread.agents.codex import launch as codex
from longthread.agents.config_files import Table, merge, read_toml, table_at
from longthread.agents.install.changes import Setting, Wanted
from longthread.agents.launch import SCRIPTS
from longthread.agents.opencode import launch as opencode
from longthread.agents.wiring import SERVER, Wiring
from longthread.errors import UserError

Environment = Mapping[str, str]
Plan = dict[Path, Wanted]

_WAKE = [sys.executable, "-P", "-m", "longthread.daemon.wake"]
_LOADER = Path(__file__).with_name("loader.js")
# Codex starts an MCP server with almost no environment, and the daemon needs these to reach a provider.
_NETWORK_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"]


@dataclass(frozen=True)
class Site:
    folder: Path
    environment: Environment
    read: Callable[[Path], Table]
    """A config as it would be without an earlier install."""
    url_for: Callable[[str], str]

    @property
    def wiring(self) -> Wiring:
        return Wiring.from_environment(self.environment)


def _folder(environment: Environment, variable: str, default: str) -> Path:
    return Path(environment.get(variable) or Path(environment.get("HOME") or Path.home(), default))


def _claude(site: Site) -> Plan:
    path, wiring = site.folder / "settings.json", site.wiring
    own = site.read(path)
    variables = claude.proxy_variables({**site.environment, **table_at(own, "env")}, site.url_for)
    plugin = claude_extras.plugin_files(wiring)
    hooks = json.loads(plugin["hooks/hooks.json"])["hooks"]
    hooks["SessionStart"] = [{"hooks": [{"type": "command", "command": wiring.shell_line(_WAKE)}]}]
    settings = [
        *(Setting(["env", name], value) for name, value in variables.items()),
        Setting(["permissions", "allow"], claude_extras.TOOL_PERMISSION, in_list=True),
        *(Setting(["hooks", event], hook, in_list=True) for event in hooks for hook in hooks[event]),
        *([] if "statusLine" in own else [Setting(["statusLine"], claude_extras.status_line(wiring))]),
    ]
    state = _folder(site.environment, "CLAUDE_CONFIG_DIR", "").absolute() / ".claude.json"
    commands = {name: text for name, text in plugin.items() if name.startswith("commands/")}
    return {
        path: settings,
        state: [Setting(["mcpServers", SERVER], claude_extras.mcp_server(wiring))],
        **{site.folder / "commands" / SERVER / Path(name).name: text for name, text in commands.items()},
    }


def _codex(site: Site) -> Plan:
    path = site.folder / "config.toml"
    config = merge(read_toml(codex.SYSTEM_CONFIG), site.read(path))
    provider = str(config.get("model_provider", "openai"))
    keys = ["openai_base_url"] if provider == "openai" else ["model_providers", provider, "base_url"]
    if provider != "openai" and not table_at(config, *keys[:-1]):
        raise UserError(f"Codex's provider {provider!r} has no URL. Define it under [model_providers] in {path}.")
    upstream = table_at(config, *keys[:-1]).get(keys[-1]) or _codex_default_upstream(site)
    # Codex asks before it runs a hook, so the MCP server starts the daemon.
    server = codex.mcp_server(site.wiring) | {"args": [*_WAKE[1:], "mcp"], "env_vars": _NETWORK_VARIABLES}
    return {path: [Setting(keys, site.url_for(str(upstream))), Setting(["mcp_servers", SERVER], server)]}


def _codex_default_upstream(site: Site) -> str:
    if program := shutil.which("codex", path=site.environment.get("PATH")):
        return codex.default_upstream(program, site.environment)
    # An IDE brings its own copy of Codex.
    return codex.OPENAI if site.read(site.folder / "auth.json").get("OPENAI_API_KEY") else codex.CHATGPT


def _opencode(site: Site) -> Plan:
    program = shutil.which("opencode", path=site.environment.get("PATH"))
    if program and opencode.is_version_2(program, site.environment):
        raise UserError(
            "`install` works with OpenCode 1 only, and this is a later version. Start it with `longthread run "
            "opencode`, and undo any earlier install with `longthread uninstall opencode`."
        )
    with_comments = site.folder / "opencode.jsonc"
    config = with_comments if with_comments.exists() else site.folder / "opencode.json"
    return {
        config: [Setting(["compaction", "auto"], False), Setting(["compaction", "prune"], False)],
        site.folder / "plugins" / "longthread.js": _loader(site, "opencode.mjs"),
    }


def _pi(site: Site) -> Plan:
    return {site.folder / "extensions" / "longthread.js": _loader(site, "pi.mjs")}


def _loader(site: Site, script: str) -> str:
    """It loads the script from this installation, so an upgrade needs no new install."""
    url_command = {"LONGTHREAD_URL_COMMAND": json.dumps([*_WAKE, "url"])}
    variables = site.wiring.folders | site.wiring.script_variables | url_command
    settings = json.dumps({"script": (SCRIPTS / script).as_uri(), "variables": variables}, indent=2)
    return _LOADER.read_text(encoding="utf-8").replace("SETTINGS", settings)


# How to find the agent's config folder, and what to put there.
PLANS: dict[str, tuple[Callable[[Environment], Path], Callable[[Site], Plan]]] = {
    "claude": (lambda environment: _folder(environment, "CLAUDE_CONFIG_DIR", ".claude"), _claude),
    "codex": (lambda environment: _folder(environment, "CODEX_HOME", ".codex"), _codex),
    "opencode": (lambda environment: _folder(environment, "XDG_CONFIG_HOME", ".config") / "opencode", _opencode),
    "pi": (lambda environment: _folder(environment, "PI_CODING_AGENT_DIR", ".pi/agent"), _pi),
}
