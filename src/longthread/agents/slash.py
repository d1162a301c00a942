"""Runs a slash command for an agent, with no shell between the user's text and the command line.

It speaks the JSON of Claude Code's `UserPromptExpansion` hook, which our scripts for the other agents use too.
"""

import json
import os
import subprocess
import sys

from longthread.agents.wiring import SLASH_COMMANDS, Wiring
from longthread.settings.home import Home, write_private


def answer(name: str, session: str, text: str) -> str:
    if name not in SLASH_COMMANDS:
        return f"longthread has no /{name}. It has {', '.join(SLASH_COMMANDS)}."
    words = [text] if name == "pin" and text else text.split()
    argv = [*Wiring.from_environment(os.environ).command, name, f"--session={session}", "--", *words]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if name == "view" and done.returncode == 0:  # Far too long for a notice, and it must not enter the history.
        path = Home.find().data / "view.txt"
        write_private(path, done.stdout)
        return f"The view is in {path}"
    return (done.stdout + done.stderr).strip()


def main() -> None:
    event = json.load(sys.stdin.buffer)
    name = event["command_name"].rpartition(":")[2]
    reason = answer(name, event["session_id"], event.get("command_args", "").strip())
    json.dump({"decision": "block", "reason": reason}, sys.stdout)  # "block" keeps the command from the model.


if __name__ == "__main__":
    main()
