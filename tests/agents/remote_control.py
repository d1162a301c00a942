"""What a user does on an agent's screen, done through its headless interfaces."""

import json
from contextlib import contextmanager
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


def compact_pi(bench):
    with bench.serving(*bench.driver.resume[:-1], "--mode", "rpc") as pi:
        answer = send(pi, {"type": "compact"}, until=lambda line: line.get("command") == "compact")
    assert answer["success"], answer


def rewind_pi(bench, prompt):
    bench.sandbox.write({"back.mjs": PI_REWIND})
    return bench.resume("--extension", str(bench.sandbox.home / "back.mjs"), "/back", prompt)


def rewind_claude(bench, prompt):
    transcript = max(bench.sandbox.home.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_mtime)
    entries = [json.loads(line) for line in transcript.read_text().splitlines()]
    ends = [entry for entry in entries if entry["type"] == "assistant" and "Finished." in json.dumps(entry["message"])]
    return bench.run("--resume", transcript.stem, "--resume-session-at", ends[-2]["uuid"], *bench.driver.start, prompt)


def compact_codex(bench):
    thread = max(bench.sandbox.home.glob(".codex/sessions/**/rollout-*.jsonl"))
    thread_id = json.loads(thread.read_text().splitlines()[0])["payload"]["id"]
    calls = {
        "initialize": {"clientInfo": {"name": "test", "version": "0"}},
        "thread/resume": {"threadId": thread_id},
    }
    with bench.serving("app-server") as codex:
        for method, params in calls.items():
            answer = send(codex, {"id": method, "method": method, "params": params}, until=lambda line: "id" in line)
            assert "result" in answer, answer
        start = {"id": "compact", "method": "thread/compact/start", "params": {"threadId": thread_id}}
        end = send(codex, start, until=lambda line: "error" in line or line.get("method") == "turn/completed")
        codex.stdin.close()
        codex.wait()
    assert end["params"]["turn"]["status"] == "completed", end


@contextmanager
def opencode_session(bench):
    """A function that calls OpenCode's server about the latest session."""
    with bench.serving("serve", "--hostname", "127.0.0.1", "--port", "0") as server:
        address = next(line for line in server.stdout if "listening on" in line).split("//")[1].strip()

        def call(path, body=None):
            connection = HTTPConnection(address, timeout=120)
            headers = {"content-type": "application/json", "connection": "close"}
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            with connection.getresponse() as response:
                assert response.status == 200, response.read()
                return json.load(response)

        session = next(each["id"] for each in call("/session") if not each.get("parentID"))
        yield lambda path, body=None: call(f"/session/{session}/{path}", body)


def compact_opencode(bench):
    with opencode_session(bench) as call:
        call("summarize", {"providerID": "anthropic", "modelID": bench.driver.models[0]})


def rewind_opencode(bench, prompt):
    before = len(bench.turns)
    with opencode_session(bench) as call:
        prompts = [message["info"]["id"] for message in call("message") if message["info"]["role"] == "user"]
        call("revert", {"messageID": prompts[-1]})
        call("message", {"parts": [{"type": "text", "text": prompt}]})
    return bench.turns[before:]
