"""What `install` writes for OpenCode 1: a plugin, and no pruning."""

import shutil
from pathlib import Path

from longthread.agents.agent import config_folder
from longthread.agents.install.changes import Setting
from longthread.agents.install.plans import Environment, Plan, Site, loader
from longthread.agents.opencode import launch
from longthread.errors import UserError


def folder(environment: Environment) -> Path:
    return config_folder(environment, "XDG_CONFIG_HOME", ".config") / "opencode"


def plan(site: Site) -> Plan:
    program = shutil.which("opencode", path=site.environment.get("PATH"))
    if program and launch.is_version_2(program, site.environment):
        raise UserError(
            "`install` works with OpenCode 1 only, and this is a later version. Start it with `longthread run "
            "opencode`, and undo any earlier install with `longthread uninstall opencode`."
        )
    with_comments = site.folder / "opencode.jsonc"
    config = with_comments if with_comments.exists() else site.folder / "opencode.json"
    plugin: Plan = {site.folder / "plugins" / "longthread.js": loader(site, "opencode.mjs")}
    return plugin if site.own_compaction else {config: [Setting(["compaction", "prune"], False)], **plugin}
