"""Runs a slash command for an agent, with no shell between the user's text and the command line.

It speaks the JSON of Claude Code's `UserPromptExpansion` hook, which our scripts for the other agents use too.
"""

import json
import os
import subprocess
import sys
import tempfile

from longthread.agents.wiring import SLASH_COMMANDS, Wiring
from longthread.config.home import Home, write_private

_DREAM_PATIENCE = 5  # seconds


def answer(name: str, session: str, text: str) -> str:
    if name not in SLASH_COMMANDS:
        return f"longthread has no /{name}. It has {', '.join(SLASH_COMMANDS)}."
    if name == "dream":
        return _dream(text.split())
    words = [text] if name == "pin" and text else text.split()
    argv = [*Wiring.from_environment(os.environ).command, name, f"--session={session}", "--", *words]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if name == "view" and done.returncode == 0:  # Far too long for a notice, and it must not enter the history.
        path = Home.find().data / "view.txt"
        write_private(path, done.stdout)
        return f"The view is in {path}"
    return (done.stdout + done.stderr).strip()


def _dream(words: list[str]) -> str:
    """A run may take minutes, so it outlives the command if it has not ended in a moment."""
    argv = [*Wiring.from_environment(os.environ).command, "dream", *words]
    with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as output:
        run = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)
        try:
            run.wait(_DREAM_PATIENCE)
            advice = ""
        except subprocess.TimeoutExpired:
            advice = "It goes on in the background. For the outcome: /longthread:dream, or `longthread dream`."
        output.seek(0)
        return (output.read() + advice).strip()


def main() -> None:
    event = json.load(sys.stdin.buffer)
    name = event["command_name"].rpartition(":")[2]
    reason = answer(name, event["session_id"], event.get("command_args", "").strip())
    # Only "block" keeps both the command and its answer out of the history: `continue: false` adds a user message.
    quiet = {"hookEventName": "UserPromptExpansion", "suppressOriginalPrompt": True}
    json.dump({"decision": "block", "reason": reason, "hookSpecificOutput": quiet}, sys.stdout)


if __name__ == "__main__":
    main()
