"""OpenCode: a plugin, named in `OPENCODE_CONFIG_CONTENT`, reroutes the model calls of every provider.

Its automatic compaction stays on, because the user may pick a provider that we do not carry. It goes by the usage that
the provider reports, which is that of the view.
"""

import json
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from longthread.agents.config_files import Table, parse_json
from longthread.agents.launch import SCRIPTS, Invocation, Launch
from longthread.agents.options import take_option
from longthread.errors import UserError

INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
# Of version 2. They call no model, and may start the shared background service, which must not inherit our plugin.
_UPKEEP = {"api", "auth", "debug", "mcp", "models", "pair", "plugin", "reload", "service", "session", "stats"}
_UPKEEP |= {"uninstall", "update", "upgrade"}


def launch(invocation: Invocation) -> Launch:
    config = parse_json(invocation.environment.get(INLINE_CONFIG, ""), INLINE_CONFIG)
    recipe = _launch_2 if is_version_2(invocation.program, invocation.environment) else _launch_1
    return recipe(invocation, config)


def is_version_2(program: str, environment: Mapping[str, str]) -> bool:
    """Or later. To ask takes a second, which the name of its npm package saves."""
    folders = Path(program).resolve().parts
    if "opencode-ai" in folders or "@opencode" in folders:
        return "@opencode" in folders
    answer = subprocess.run([program, "--version"], env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    major = re.search(rb"(\d{1,9})\.\d{1,9}\.\d", answer.stdout)
    return bool(major and int(major[1]) >= 2)


def _launch_1(invocation: Invocation, config: Table) -> Launch:
    if "--pure" in invocation.arguments or invocation.environment.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        raise UserError(
            "OpenCode's pure mode loads no plugins, and longthread needs one. Drop --pure or OPENCODE_PURE."
        )
    # OpenCode adds this list to the plugins of its config files.
    config["plugin"] = [*(config.get("plugin") or []), (SCRIPTS / "opencode.mjs").as_uri()]
    variables = {INLINE_CONFIG: json.dumps(config)}
    if not invocation.own_compaction:
        variables["OPENCODE_DISABLE_PRUNE"] = "1"  # It rewrites old results, which voids the cache.
    return Launch(invocation.arguments, variables | invocation.script_variables)


def _launch_2(invocation: Invocation, config: Table) -> Launch:
    arguments = invocation.arguments
    if _UPKEEP.intersection(arguments[:1]):
        return Launch(arguments)
    if take_option(arguments, "--server")[0]:
        raise UserError(
            "With --server, that server makes the model calls. Start it with `longthread run opencode serve`, "
            "and connect with plain `opencode --server URL`."
        )
    # The background service would not see our environment.
    if "--standalone" not in arguments and "serve" not in arguments[:1]:
        arguments = ["--standalone", *arguments]
    plugins = [*(config.get("plugins") or []), (SCRIPTS / "opencode2").as_uri()]
    config["plugins"] = plugins
    return Launch(arguments, {INLINE_CONFIG: json.dumps(config), **invocation.script_variables})
