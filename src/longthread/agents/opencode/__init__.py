"""OpenCode, versions 1 and 2."""

from longthread.agents.agent import Agent

AGENT = Agent(
    "opencode",
    "opencode-ai",
    resumes_with=("-c", "--continue", "-s", "--session"),
    ide_extension="sst-dev.opencode-*",
    desktop_apps=("Applications/OpenCode.app", "usr/share/applications/[Oo]pen[Cc]ode*.desktop"),
)
