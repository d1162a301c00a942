"""Oh My Pi: an extension and a settings overlay, both for this run only."""

import os

from longthread.agents.launch import SCRIPTS, Invocation, Launch

OVERLAYS = "PI_CONFIG_FILES"


def launch(invocation: Invocation) -> Launch:
    variables = {
        # With a ChatGPT login it would use a socket, or else compress the body that the extension has to read.
        "PI_CODEX_WEBSOCKET": "0",
        "PI_CODEX_ZSTD": "0",
    }
    if not invocation.own_compaction:
        overlays = filter(None, [invocation.environment.get(OVERLAYS), str(SCRIPTS / "omp.yml")])
        variables[OVERLAYS] = os.pathsep.join(overlays)
    # It drops a leading option by itself where a subcommand has no use for it.
    arguments = ["--extension", str(SCRIPTS / "omp.mjs"), *invocation.arguments]
    return Launch(arguments, variables | invocation.script_variables)
