"""OpenCode: a plugin, named in `OPENCODE_CONFIG_CONTENT`, reroutes the model calls of every provider."""

import json

from longthread.agents.config_files import parse_json
from longthread.agents.launch import SCRIPTS, Invocation, Launch
from longthread.errors import UserError

INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"


def launch(invocation: Invocation) -> Launch:
    if "--pure" in invocation.arguments or invocation.environment.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        raise UserError(
            "OpenCode's pure mode loads no plugins, and longthread needs one. Drop --pure or OPENCODE_PURE."
        )
    config = parse_json(invocation.environment.get(INLINE_CONFIG, ""), INLINE_CONFIG)
    # OpenCode adds this list to the plugins of its config files.
    config["plugin"] = [*(config.get("plugin") or []), (SCRIPTS / "opencode.mjs").as_uri()]
    variables = {
        INLINE_CONFIG: json.dumps(config),
        "OPENCODE_DISABLE_AUTOCOMPACT": "1",
        "OPENCODE_DISABLE_PRUNE": "1",
    }
    return Launch(invocation.arguments, variables | invocation.script_variables)
