"""One long session, told as the checks that it passes. Each docstring is a row of the table in docs/measurements.md.

They run in order and build on each other, because starting an agent is the slow part.
"""

import base64
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

from slow.agents.drivers import KEY, REPORT
from slow.agents.harness import LONGTHREAD, PATIENCE, SUMMARY
from support.random_agent import RECENT_WORK

from longthread.evaluation.simulator.billing import PREFIX_STEP

WINDOW = 40_000
FILES = 52
LINES = 200
TASK = "Read every module and keep the lighthouse rule in mind."
PIN = "Never touch $HOME; it's `sacred`"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
REF = re.compile(r"\[longthread: ref (m\d+)\]")

FEATURES = []


def feature(needs=None):
    """`needs` names a field of the driver, which is unset where the agent cannot be driven to do this."""

    def register(check):
        check.applies_to = lambda driver: needs is None or bool(getattr(driver, needs))
        FEATURES.append(check)
        return check

    return register


def module_text(number):
    lines = (f"value_{number}_{line} = compute('item {line}', weight={number * line})" for line in range(LINES))
    return "\n".join([*lines, f"END_{number} = True", ""])


def reads(bench, numbers):
    """Steps that each read a new module, of about 2,500 tokens."""
    paths = {number: bench.sandbox.project / f"module_{number}.py" for number in numbers}
    for number, path in paths.items():
        path.write_text(module_text(number))
    return [[bench.driver.read(path)] for path in paths.values()]


def holds_module(text, number):
    """Line by line, since agents number the lines that they read."""
    return all(line in text for line in module_text(number).splitlines())


def extends(earlier, later):
    return later.request.digests[: len(earlier.request.digests)] == earlier.request.digests


def newest_ref(request):
    return REF.findall(request.text)[-1]


def choice(turn):
    return turn.request.model, turn.request.json.get("reasoning")


def journal(bench):
    return bench.sandbox.longthread("export", bench.session)


@feature()
def three_windows(bench):
    """Reads over three windows of files, with no refused request"""
    driver, project = bench.driver, bench.sandbox.project
    notes, paths = project / "notes.py", [project / f"module_{number}.py" for number in range(FILES)]
    notes.write_text("FIRST = 'kept'\nCOLOUR = 'red'\nCOUNT = 0\n")
    for number, path in enumerate(paths):
        path.write_text(module_text(number))
    reads = [[driver.read(path)] for path in paths]
    edit = [[driver.read(notes)], [driver.edit(notes, "COLOUR = 'red'", "COLOUR = 'green'")]]
    for count in range(5):  # The file stays in use while its read and first edit are folded away.
        reads[30 + 3 * count].append(driver.edit(notes, f"COUNT = {count}", f"COUNT = {count + 1}"))
    turns = bench.first_turns = bench.run(*driver.start, TASK, steps=[*reads[:30], *edit, *reads[30:]])
    (bench.session,) = (session["id"] for session in bench.sandbox.sessions())

    newest = {part.call_id: part.text for turn in reversed(turns) for part in reversed(turn.request.results[-2:])}
    results = [text for text in reversed(newest.values()) if "END_" in text]
    assert [holds_module(result, number) for number, result in enumerate(results)] == [True] * FILES
    assert sum(map(bench.provider.model.text_tokens, results)) > 3 * WINDOW
    assert TASK in turns[-1].text
    assert "Finished." in bench.output
    assert set(re.findall(r"END_(\d+) = True", journal(bench))) == set(map(str, range(FILES)))


@feature()
def cache(bench):
    """The prefix is cached between folds"""
    turns = bench.first_turns
    folds = len(json.loads(bench.sandbox.longthread("status", "--json"))["session"]["folds"])
    assert 0 < folds < len(turns) / 3
    between_folds = [pair for pair in pairwise(turns) if extends(*pair)]
    assert len(between_folds) == len(turns) - 1 - folds
    for earlier, later in between_folds:
        assert later.usage.cache_read > earlier.usage.tokens - PREFIX_STEP


@feature()
def reasoning(bench):
    """Folds inside a tool loop, and sends its reasoning after them"""
    turns = bench.first_turns
    after_folds = [turns[at + 1] for at in range(1, len(turns) - 1) if not extends(turns[at - 1], turns[at])]
    assert after_folds
    assert all(re.search(rb'steps are left|"thoughtSignature": ?"(?!skip)', turn.body) for turn in after_folds)


@feature()
def working_set(bench):
    """The working set holds a file that it read and edited"""
    assert (bench.sandbox.project / "notes.py").read_text() == "FIRST = 'kept'\nCOLOUR = 'green'\nCOUNT = 5\n"
    assert any("FIRST = 'kept'\nCOLOUR = 'green'\nCOUNT = " in turn.text for turn in bench.first_turns)


@feature()
def resume(bench):
    """Stopped and resumed, with another model or effort"""
    first_read = bench.first_turns[1].request
    bench.folded_ref, bench.folded_text = newest_ref(first_read), first_read.last_result
    (picture := bench.sandbox.project / "pixel.png").write_bytes(base64.b64decode(PIXEL))
    steps = [[bench.driver.look(picture)], [bench.driver.expand(bench.folded_ref)]]
    turns = bench.later_turns = bench.resume(*bench.driver.other_model, "Look again.", steps=steps)

    assert choice(turns[0]) != choice(bench.first_turns[-1])
    assert TASK in turns[0].text
    assert len(bench.sandbox.sessions()) == 1


@feature()
def change_back(bench):
    """Its refs and a pin survive a change of model or effort, and the change back"""
    bench.sandbox.longthread("pin", "--session", bench.session, "The port is 8443.")
    (turn,) = bench.resume(*bench.driver.usual_model, "Back again.")
    assert "The port is 8443." in turn.text
    assert choice(turn) != choice(bench.later_turns[-1])

    # A message that was taken for a new one would be in the journal twice, under two refs.
    lines = journal(bench).splitlines()
    for text, shown in (f"END_{FILES - 1} = True", bench.first_turns[-1]), ("Look again.", bench.later_turns[0]):
        assert [json.loads(line)["ref"] for line in lines if text in line] == [newest_ref(shown.request)]


@feature()
def image(bench):
    """An image reaches the model"""
    assert any(part.images for part in bench.later_turns[1].request.parts)


@feature()
def expand(bench):
    """`ctx_expand` gives the exact text of a folded message"""
    *_, before, after = bench.later_turns
    assert not holds_module(before.text, 0)
    original = REF.sub("", bench.folded_text).strip()
    assert original[original.index("value_0_0") :] in after.request.last_result


@feature("status_line")
def status_line(bench):
    """The status line shows this session"""
    line = bench.driver.status_line(bench)
    assert re.fullmatch(r"longthread: view \d+K/40K \| history \d+K \| \d+ folds \| cache \d+%", line)


@feature("pin")
def slash_command(bench):
    """A slash command pins text"""
    bench.driver.pin(bench, PIN)
    (turn,) = bench.resume("Carry on.")
    assert any(PIN in part.text and "longthread-pin" in part.text for part in turn.request.parts)


@feature("rewind")
def rewind(bench):
    """Rewound"""
    assert "Carry on." in bench.turns[-1].text
    (turn,) = bench.driver.rewind(bench, "Take the other road.")
    assert "Carry on." not in turn.text
    assert TASK in turn.text
    assert all(prompt in journal(bench) for prompt in ("Carry on.", "Take the other road."))


@feature()
def compact(bench):
    """`/compact` makes no provider call, and the session and its refs go on"""
    calls, ref = len(bench.provider.records), newest_ref(bench.turns[-1].request)
    bench.driver.compact(bench)
    assert len(bench.provider.records) == calls

    first, last = bench.resume("After the summary.", steps=[[bench.driver.expand(bench.folded_ref)]])
    assert int(newest_ref(first.request)[1:]) > int(ref[1:])
    assert holds_module(last.request.last_result, 0)
    assert TASK in last.text
    assert [session["id"] for session in bench.sandbox.sessions()] == [bench.session]


@feature("fork")
def fork(bench):
    """Forked, as a session of its own"""
    parent, before = bench.turns[-1].request, len(bench.provider.records)
    (turn,) = bench.run(*bench.driver.fork(bench.agents_id), "Try it in a fork.")
    if bench.driver.agent == "opencode" and turn.request.tools != parent.tools:
        # Version 1 offers a fork one more tool, and so voids the reasoning itself.
        assert set(turn.request.tools) ^ set(parent.tools) == {"question"}
        bench.excuse_invalid_reasoning(before)
    assert TASK in turn.text
    assert "Try it in a fork." not in journal(bench)
    assert [session["forked_from"] for session in bench.sandbox.sessions()] == [bench.session, None]


@feature()
def way_out(bench):
    """Goes on without the proxy after `pause` and `/compact`"""
    bench.sandbox.longthread("pause", "--session", bench.session)
    bench.driver.compact(bench)
    summarised = bench.provider.records[-1].text
    bench.sandbox.longthread("stop")
    before = len(bench.provider.records)
    (turn,) = bench.resume("On my own now.", through_proxy=False)
    # These keep reasoning behind their summary. One then retries without it, and the other has it dropped.
    if bench.driver.agent in ("claude", "opencode"):
        bench.excuse_invalid_reasoning(before)
    assert SUMMARY in turn.text
    assert "After the summary." in summarised + turn.text
    assert not REF.search(turn.request.last_user_text)


@feature("delegate")
def subagent(bench):
    """A subagent is a session of its own"""
    sessions, numbers = len(bench.sandbox.sessions()), iter(range(FILES))

    def work_until_it_reports(request):
        if REPORT not in request.text:
            bench.steps.append(work_until_it_reports)
        return [bench.driver.read(bench.sandbox.project / f"module_{next(numbers)}.py")]

    turns = bench.run(*bench.driver.start, "Send someone.", steps=[[bench.driver.delegate], work_until_it_reports])
    delegated = [turn for turn in turns if bench.driver.is_subagent(turn.request)]
    assert any(REPORT in turn.text for turn in turns)
    assert "<longthread-recent-work>" in turns[0].text
    # Codex starts one from its parent's history, whose first message keeps its additions and so its cache.
    assert {turn.text.count("<longthread-recent-work>") for turn in delegated} == {bench.driver.agent == "codex"}
    assert all("Send someone." in turn.text for turn in delegated if bench.driver.agent == "codex")
    assert len(bench.sandbox.sessions()) == sessions + 2


@feature()
def two_agents(bench):
    """Two at once in one project each expand their own session"""
    both_are_asking, before = threading.Barrier(2, timeout=PATIENCE), len(bench.turns)
    first_is_asking = threading.Event()

    def expand_the_prompt(request):
        first_is_asking.set()
        both_are_asking.wait()
        return [bench.driver.expand(newest_ref(request))]

    def start(word):
        return bench.sandbox.execute(LONGTHREAD, "run", bench.driver.agent, *bench.driver.start, f"Remember {word}.")

    bench.steps.extend([expand_the_prompt] * 2)
    with ThreadPoolExecutor() as pool:
        pool.submit(start, "walrus")
        assert first_is_asking.wait(PATIENCE)
        start("heron")
    answered = [turn.request for turn in bench.turns[before:] if turn.request.last_result]
    own = partial(RECENT_WORK.sub, "")
    words = [[re.findall("walrus|heron", text) for text in (each.last_result, own(each.text))] for each in answered]
    assert sorted((got, set(seen)) for got, seen in words) == [(["heron"], {"heron"}), (["walrus"], {"walrus"})]


@feature()
def key(bench):
    """An API key and a base URL of your own pass through; no config changes"""
    assert {name: (bench.sandbox.home / name).read_text() for name in bench.config} == bench.config
    assert {path.suffix or path.name for path in bench.sandbox.project.iterdir()} == {".git", ".py", ".png"}
    for record in bench.provider.records:
        assert any(KEY in record.headers.get(name, "") for name in ("x-api-key", "authorization", "x-goog-api-key"))
        assert not [name for name in record.headers if "longthread" in name]


@feature("log_in")
def subscription(bench):
    """A subscription's token passes through"""
    token = bench.driver.log_in(bench.sandbox)
    (turn,) = bench.run(*bench.driver.start, "Hello from a subscriber.")
    assert turn.headers["authorization"] == f"Bearer {token}"
    assert "Hello from a subscriber." in bench.sandbox.sessions()[0]["title"]
