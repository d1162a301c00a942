"""What a user does on an agent's screen, done through its headless interfaces."""

import base64
import json
import os
import re
import termios
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

PI_REWIND = """
export default (pi) => pi.registerCommand("back", {
  handler: async (_, context) => {
    const prompts = context.sessionManager.getBranch().filter((entry) => entry.message?.role === "user");
    await context.navigateTree(prompts.at(-1).id, { summarize: false });
  },
});
"""


def type_pin(bench, text):
    bench.resume(f"/longthread:pin {text}")


def send(process, message, *, until):
    """Write a line of JSON, and give the first one that comes back and satisfies `until`."""
    print(json.dumps(message), file=process.stdin, flush=True)
    return next(filter(until, map(json.loads, process.stdout)))


def serving_pi(bench):
    same_prompt = [flag for flag in bench.driver.start if flag == "--no-lsp"]  # or Oh My Pi voids its own reasoning
    return bench.serving("--session", bench.agents_id, *same_prompt, "--mode", "rpc")


def status_line_pi(bench):
    with serving_pi(bench) as pi:
        prompt = {"type": "prompt", "message": "How are we doing?"}
        return send(pi, prompt, until=lambda line: line.get("method") == "setStatus")["statusText"]


def status_line_claude(bench):
    """Only its screen runs the command, so run it here as Claude Code would: in a shell, with JSON as input."""
    (settings,) = bench.sandbox.longthread_home.glob("**/launch/claude-*/settings.json")
    project = str(bench.sandbox.project)
    event = {
        "session_id": bench.agents_id,
        "transcript_path": str(claude_transcript(bench)),
        "cwd": project,
        "model": {"id": bench.driver.models[0], "display_name": "Opus"},
        "workspace": {"current_dir": project, "project_dir": project, "added_dirs": []},
        "context_window": {"context_window_size": 1_000_000, "current_usage": None},
        "exceeds_200k_tokens": False,
    }
    command = json.loads(settings.read_text())["statusLine"]["command"]
    return bench.sandbox.execute("sh", "-c", command, stdin=json.dumps(event)).stdout.removesuffix("\n")


def claude_transcript(bench):
    return next(bench.sandbox.home.glob(f".claude/projects/*/{bench.agents_id}.jsonl"))


def compact_pi(bench):
    with serving_pi(bench) as pi:
        answer = send(pi, {"type": "compact"}, until=lambda line: line.get("command") == "compact")
    assert answer["success"], answer


def rewind_pi(bench, prompt):
    bench.sandbox.write({"back.mjs": PI_REWIND})
    return bench.resume("--extension", str(bench.sandbox.home / "back.mjs"), "/back", prompt)


def rewind_claude(bench, prompt):
    entries = [json.loads(line) for line in claude_transcript(bench).read_text().splitlines()]
    ends = [entry for entry in entries if entry["type"] == "assistant" and "Finished." in json.dumps(entry["message"])]
    return bench.resume("--resume-session-at", ends[-2]["uuid"], prompt)


def compact_gemini(bench):
    """Only its screen waits for the command to end."""
    ours, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (40, 160))
    arguments = bench.driver.resume(bench.agents_id)
    with os.fdopen(ours, "r+b", buffering=0) as screen, bench.serving(*arguments, terminal=terminal) as gemini:
        os.close(terminal)

        def wait_for(pattern):
            shown = b""
            while not (found := re.search(pattern, shown, re.DOTALL)):
                shown += screen.read(65_536)
            return found[0]

        wait_for(rb"Finished\..*Type your message")
        screen.write(b"/compress")
        wait_for(rb"Compresses")  # Its menu has the command. An earlier return would count as part of a paste.
        screen.write(b"\r")
        assert wait_for(rb"history compress\w+|Nothing to compress|not beneficial") == b"history compressed"
        gemini.terminate()
        with suppress(OSError):  # It cannot end while its output waits, and the read fails once it has.
            while screen.read(65_536):
                pass


def compact_codex(bench):
    calls = {
        "initialize": {"clientInfo": {"name": "test", "version": "0"}},
        "thread/resume": {"threadId": bench.agents_id},
    }
    with bench.serving("app-server") as codex:
        for method, params in calls.items():
            answer = send(codex, {"id": method, "method": method, "params": params}, until=lambda line: "id" in line)
            assert "result" in answer, answer
        start = {"id": "compact", "method": "thread/compact/start", "params": {"threadId": bench.agents_id}}
        end = send(codex, start, until=lambda line: "error" in line or line.get("method") == "turn/completed")
        codex.stdin.close()
        codex.wait()
    assert end["params"]["turn"]["status"] == "completed", end


@contextmanager
def opencode_server(bench):
    """A function that calls OpenCode's server. Version 2 wants a password."""
    login = base64.b64encode(f"opencode:{bench.sandbox.environment.get('OPENCODE_PASSWORD')}".encode()).decode()
    headers = {"content-type": "application/json", "connection": "close", "authorization": f"Basic {login}"}
    with bench.serving("serve", "--hostname", "127.0.0.1", "--port", "0") as server:
        address = next(line for line in server.stdout if "listening on" in line).split("//")[1].strip()

        def call(path, body=None):
            connection = HTTPConnection(address)
            method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, path.format(session=f"session/{bench.agents_id}"), text, headers)
            with connection.getresponse() as response:
                assert response.status in (200, 204), response.read()
                return json.loads(response.read() or "null")

        yield call


def compact_opencode(bench):
    with opencode_server(bench) as call:
        call("/{session}/summarize", {"providerID": "anthropic", "modelID": bench.driver.models[0]})


def rewind_opencode(bench, prompt):
    before = len(bench.turns)
    with opencode_server(bench) as call:
        prompts = [message["info"]["id"] for message in call("/{session}/message") if message["info"]["role"] == "user"]
        call("/{session}/revert", {"messageID": prompts[-1]})
        call("/{session}/message", {"parts": [{"type": "text", "text": prompt}]})
    return bench.turns[before:]


def compact_opencode_2(bench):
    with opencode_server(bench) as call:
        call("/api/{session}/compact", {})
        call("/api/experimental/{session}/wait", {})


def pin_opencode_2(bench, text):
    with opencode_server(bench) as call:
        call("/api/{session}/command", {"name": "longthread:pin", "text": text})


def rewind_opencode_2(bench, prompt):
    before = len(bench.turns)
    with opencode_server(bench) as call:
        prompts = [message["id"] for message in call("/api/{session}/context")["data"] if message["type"] == "user"]
        call("/api/{session}/revert/stage", {"messageID": prompts[-1]})
        call("/api/{session}/prompt", {"text": prompt})
        call("/api/experimental/{session}/wait", {})
    return bench.turns[before:]
