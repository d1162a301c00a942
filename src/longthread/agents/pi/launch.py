"""Pi: an extension, loaded for this run only, reroutes the model calls of every provider.

Pi's automatic compaction stays on. It goes by the usage that the provider reports, which is that of the view.
"""

from longthread.agents.launch import SCRIPTS, Invocation, Launch

# Pi knows these only as its first argument, and none of them calls a model.
SUBCOMMANDS = {"config", "install", "list", "remove", "uninstall", "update"}


def launch(invocation: Invocation) -> Launch:
    if SUBCOMMANDS.intersection(invocation.arguments[:1]):
        return Launch(invocation.arguments)
    return Launch(["--extension", str(SCRIPTS / "pi.mjs"), *invocation.arguments], invocation.script_variables)
