"""longthread's tools, slash commands and status line, in Claude Code's terms."""

import json

from longthread.agents.config_files import Table
from longthread.agents.wiring import SERVER, SLASH_COMMANDS, Wiring

TOOL_PERMISSION = f"mcp__{SERVER}"
TERMINAL = "LONGTHREAD_TERMINAL"
# As it ends, Claude Code suggests `claude --resume ID`, which would go around the proxy with a history that may not
# fit. Its hooks have no terminal of their own, and their output is no longer shown by then.
_RESUME_HINT = (
    "printf 'To stay with longthread:\\nlongthread run claude --resume %s\\n' "
    f'"$CLAUDE_CODE_SESSION_ID" > "${TERMINAL}"'
)


def mcp_server(wiring: Wiring) -> Table:
    """Without `alwaysLoad`, tool search hides the tools until the model asks for them."""
    return {**wiring.mcp_server, "alwaysLoad": True}


def status_line(wiring: Wiring) -> Table:
    return {"type": "command", "command": wiring.shell_line([*wiring.command, "status", "--line", "--stdin"])}


def plugin_files(wiring: Wiring, *, with_resume_hint: bool = False) -> dict[str, str]:
    """A plugin, by relative path. Its command files only fill the menu: the hook answers, with no model call."""
    hook = {"type": "command", "command": wiring.shell_line(wiring.slash_command)}
    hooks = {"UserPromptExpansion": [{"matcher": f"^{SERVER}:.*", "hooks": [hook]}]}
    if with_resume_hint:
        hooks["SessionEnd"] = [
            {"matcher": "prompt_input_exit", "hooks": [{"type": "command", "command": _RESUME_HINT}]}
        ]
    commands = {
        f"commands/{name}.md": (
            f"---\ndescription: {json.dumps(description)}\ndisable-model-invocation: true\n---\n"
            f"Tell the user that hooks are off, so they need to run `longthread {name}` in a terminal.\n"
        )
        for name, description in SLASH_COMMANDS.items()
    }
    return {
        ".claude-plugin/plugin.json": json.dumps({"name": SERVER}),
        "hooks/hooks.json": json.dumps({"hooks": hooks}),
        **commands,
    }
