"""Remakes the transcripts in fixtures/ with the real agents, which talk straight to the simulator.

    PYTHONPATH=tests .venv/bin/python tests/agents/importing/make_fixtures.py [AGENT]...

The agents must be installed (`make test-agents`). Their makers' prompts are cut out, and paths start at /home/user.
"""

import base64
import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from slow.agents import harness
from slow.agents.drivers import DRIVERS, ERRAND

from longthread.evaluation.simulator import PIXEL

FIXTURES = Path(__file__).with_name("fixtures")
ROOT = "/home/user"
OLD, NEW = (f"LAMP_SECONDS = {seconds}  # between two flashes" for seconds in (5, 9))
PROMPTS = ("Slow the lamp down.", "Have it checked.")
CUT = "[cut]"
OMP_SETTINGS = ".omp/agent/config.yml"
LONGEST = 150  # characters; longer text that is not ours was written by the agent's maker
FILES = {
    "claude": ".claude/projects/**/*.jsonl",
    "codex": ".codex/sessions/**/*.jsonl",
    "pi": ".pi/agent/sessions/**/*.jsonl",
    "omp": ".omp/agent/sessions/*/*.jsonl",
    "gemini": ".gemini/tmp/*/chats/*.jsonl",
}
TABLES = {
    "opencode": ("session", "message", "part"),
    "opencode-2": ("session_v2", "session_message", "session_part", "blob"),
}
# Fields that hold prompts, tool definitions or facts about the machine, and that no reader looks at.
UNREAD = {
    *("shape", "params", "rendered", "toolUseResult", "usage", "tokens"),
    *("base_instructions", "tools", "replacement_history", "replacement_history_metadata", "retained_source"),
    "internal_chat_message_metadata_passthrough",
    *("resultDisplay", "details", "contextSnapshot", "shortSummary"),
}
KEPT_OF_BOOKKEEPING = ("type", "cwd", "model", "num_turns")


def converse(bench):
    # After their own compaction, some agents send reasoning that a binding model would refuse.
    bench.provider.model = replace(bench.provider.model, binds_reasoning=False)
    bench.sandbox.environment["CLAUDE_CODE_GATEWAY_HINT_HEADERS"] = "1"  # so that its compaction can be told
    driver, project = bench.driver, bench.sandbox.project
    if settings := bench.config.get(OMP_SETTINGS):
        compaction = {"keepRecentTokens": 1, "methodOrder": ["soft"]}  # a short session, and a summary by the model
        bench.sandbox.write({OMP_SETTINGS: json.dumps(json.loads(settings) | {"compaction": compaction})})
    code, picture = project / "lamp.py", project / "lamp.png"
    code.write_text(OLD + "\n")
    picture.write_bytes(base64.b64decode(PIXEL.data))
    reads = [driver.read(code), driver.look(picture), driver.read(project / "gone.py")]
    bench.run(*driver.start, *driver.alone, PROMPTS[0], steps=[reads, [driver.edit(code, OLD, NEW)]])
    driver.compact(bench)
    bench.resume(PROMPTS[1], steps=[[driver.delegate], [driver.read(code)]] if driver.delegate else [])


def cut(value):
    if isinstance(value, list):
        return list(map(cut, value))
    if isinstance(value, dict):
        if value.get("role") in ("developer", "system"):
            value = value | {"content": [{"type": "input_text", "text": CUT}]}
        if "displayName" in value:  # Gemini CLI puts a tool's description beside each call
            value = value | {"description": CUT}
        return {key: cut(item) for key, item in value.items() if key not in UNREAD}
    return cut_text(value) if isinstance(value, str) else value


def cut_text(text):
    if tag := re.match(r"<(system-reminder|local-command-caveat|task-notification|\w+_context)>", text):
        return f"{tag[0]}{CUT}</{tag[1]}>"
    if text.endswith(f"\n{ERRAND}"):
        return f"{CUT}\n{ERRAND}"
    if len(text) <= LONGEST or " " not in text or ("LAMP_SECONDS" in text and len(text) < 3 * LONGEST):
        return text
    return f"{CUT} {harness.SUMMARY}" if harness.SUMMARY in text else CUT


def cut_entry(entry):
    if "type" not in entry or entry["type"] == "title":  # Gemini CLI's changes to its list; Oh My Pi's first line
        return cut(entry)
    if "attachment" in entry:
        entry["attachment"] = {"type": entry["attachment"]["type"]}
    if "payload" in entry and entry["type"] not in ("session_meta", "response_item", "compacted"):
        entry["payload"] = {key: value for key, value in entry["payload"].items() if key in KEPT_OF_BOOKKEEPING}
    if not {"uuid", "id", "payload"} & entry.keys() or entry["type"].startswith("api-request"):
        return {"type": entry["type"]}
    return cut(entry)


def compact_json(value):
    return json.dumps(value, separators=(",", ":"))


def dump_database(path, tables, moved):
    with closing(sqlite3.connect(path)) as original, closing(sqlite3.connect(":memory:")) as copy:
        for table in tables:
            copy.execute(*original.execute("SELECT sql FROM sqlite_master WHERE name = ?", [table]).fetchone())
            for row in original.execute(f"SELECT * FROM {table}"):
                row = [moved(value) if isinstance(value, str) else value for value in row]
                if table != tables[0]:
                    row[-1] = compact_json(cut(json.loads(row[-1])))
                copy.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
        return "\n".join(copy.iterdump()) + "\n"


def make(name, root):
    driver = DRIVERS[name]
    direct = root / "direct"  # stands in for `longthread run`
    direct.write_text('#!/bin/sh\nshift\nexec "$@"\n')
    direct.chmod(0o700)
    with patch.object(harness, "LONGTHREAD", str(direct)), harness.open_bench(driver, root, 200_000) as bench:
        converse(bench)

    def moved(text):
        return text.replace(str(root)[1:], ROOT[1:]).replace(str(root).replace("/", "-"), ROOT.replace("/", "-"))

    home, target = bench.sandbox.home, FIXTURES / (name if name in TABLES else driver.agent)
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    if name in TABLES:
        dump = dump_database(home / ".local/share/opencode/opencode.db", TABLES[name], moved)
        (target / "opencode.sql").write_text(dump)
        return
    for path in home.glob(FILES[driver.agent]):
        entries = (cut_entry(json.loads(moved(line))) for line in path.read_text().splitlines())
        (target / path.name).write_text("".join(compact_json(entry) + "\n" for entry in entries))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("claude", "codex", "gemini", "omp", "opencode", "opencode-2", "pi-anthropic"):
        with TemporaryDirectory() as folder:
            make(name, Path(folder))
