"""What `install` writes for Claude Code: variables, hooks and commands in its settings, and the MCP server.

Its automatic compaction stays on, because a later start may use another API and miss the proxy. It goes by the usage
that the provider reports, which is that of the view.
"""

import json
from pathlib import Path

from longthread.agents.agent import config_folder
from longthread.agents.claude import extras, launch
from longthread.agents.claude.routes import NotCarried, find_route
from longthread.agents.config_files import merge, table_at
from longthread.agents.install.changes import Setting
from longthread.agents.install.plans import WAKE, Environment, Plan, Site
from longthread.agents.wiring import SERVER
from longthread.errors import UserError


def folder(environment: Environment) -> Path:
    return config_folder(environment, "CLAUDE_CONFIG_DIR", ".claude")


def plan(site: Site) -> Plan:
    path, wiring = site.folder / "settings.json", site.wiring
    own = site.read(path)
    effective = merge({"env": dict(site.environment)}, own)
    try:
        route = find_route(effective, site.url_for, wiring)
    except NotCarried as reason:
        raise UserError(f"Claude Code cannot go through longthread, because {reason}. Nothing was changed.") from None
    variables = launch.proxy_variables(route, table_at(effective, "env"))
    plugin = extras.plugin_files(wiring)
    hooks = json.loads(plugin["hooks/hooks.json"])["hooks"]
    hooks["SessionStart"] = [{"hooks": [{"type": "command", "command": wiring.shell_line(WAKE)}]}]
    settings = [
        *(Setting(["env", name], value) for name, value in variables.items()),
        *(Setting([key], value) for key, value in route.settings.items()),
        Setting(["permissions", "allow"], extras.TOOL_PERMISSION, in_list=True),
        *(Setting(["hooks", event], hook, in_list=True) for event in hooks for hook in hooks[event]),
        *([] if "statusLine" in own else [Setting(["statusLine"], extras.status_line(wiring))]),
    ]
    state = config_folder(site.environment, "CLAUDE_CONFIG_DIR", "").absolute() / ".claude.json"
    commands = {name: text for name, text in plugin.items() if name.startswith("commands/")}
    return {
        path: settings,
        state: [Setting(["mcpServers", SERVER], extras.mcp_server(wiring))],
        **{site.folder / "commands" / SERVER / Path(name).name: text for name, text in commands.items()},
    }
