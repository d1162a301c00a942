"""Gemini CLI: Node.js loads a script of ours ahead of it.

Nothing else holds for one run only. Its extensions have to be installed, and it reads a settings file other than the
user's own only if root owns it.
"""

from longthread.agents.launch import SCRIPTS, Invocation, Launch

NODE_OPTIONS = "NODE_OPTIONS"


def launch(invocation: Invocation) -> Launch:
    options = filter(None, [invocation.environment.get(NODE_OPTIONS), f"--import={(SCRIPTS / 'gemini.mjs').as_uri()}"])
    return Launch(invocation.arguments, {NODE_OPTIONS: " ".join(options), **invocation.script_variables})
