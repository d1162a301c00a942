"""What a user reads on Claude Code's own screen."""

import json
import os
import re
import termios

import pytest
from slow.agents.drivers import DRIVERS, KEY
from slow.agents.harness import open_bench

pytestmark = pytest.mark.agents

CONTROL_SEQUENCE = re.compile(rb"\x1b\[[0-9;?<>=]*[a-zA-Z]")


def test_claude_code_ends_with_the_command_that_resumes_through_the_proxy(tmp_path):
    with open_bench(DRIVERS["claude"], tmp_path, 200_000) as bench:
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY]},
            "projects": {str(bench.sandbox.project): {"hasTrustDialogAccepted": True}},
        }
        bench.sandbox.write({".claude.json": json.dumps(state)})
        ours, terminal = os.openpty()
        termios.tcsetwinsize(terminal, (40, 160))
        with (
            os.fdopen(ours, "r+b", buffering=0) as screen,
            bench.serving("--permission-mode=default", "Hello.", terminal=terminal),
        ):
            os.close(terminal)

            def wait_for(pattern):
                shown = b""
                while not (found := re.search(pattern, CONTROL_SEQUENCE.sub(b" ", shown))):
                    shown += screen.read(65_536)
                return found

            wait_for(rb"Finished\.")
            screen.write(b"/exit")
            wait_for(rb"Exit\s+the\s+CLI")  # An earlier return would count as part of a paste.
            screen.write(b"\r")
            session = wait_for(rb"longthread run claude --resume (\S+)\s")[1].decode()
        assert session == bench.agents_id
