import json
import random
import subprocess

import pytest

from longthread.core.actions import Change, Doubt, Edit, Failure, FileAction, Plan, Read, Run, Write
from longthread.core.agents.injected_text import Interjection, split_voices
from longthread.core.folding.working_set import WorkingSet
from longthread.core.messages import Call, Context, Result, Text
from longthread.core.tool_calls import understand

DONE = "Script completed\nWall time 0.1 seconds\nOutput:\n\n"
AB = Read("a", ["a", "b", ""], whole=True)


def did(tool, args, output="", failed=False):
    return understand(Call("1", tool, args), Result("1", output, failed))


def learn(known, actions):
    for action in actions:
        if isinstance(action, FileAction):
            known.apply(action, 1, "/p")


@pytest.mark.parametrize(
    ("command", "output", "actions"),
    [
        ("bash -lc 'cat a'", "a\nb\n", [AB]),
        (["sh", "-c", "sed -n '1,9p' a"], "a\nb\n", [AB]),
        ("cat a", "error: x\n", [Read("a", ["error: x", ""], whole=True)]),
        ("cd d && nl -ba a | sed -n 7p", "     7\tx\n", [Read("d/a", ["x"], 7)]),
        ("cat > a <<'EOF'\n$x\nEOF", "", [Write("a", "$x\n")]),
        ("cat > a <<EOF\n$x\nEOF", "", [Change("a")]),
        ("cat a", "cat: a: No such file or directory\n", [Doubt("a")]),
        ("cat a", "Skipped due to queued user message.", []),
        ("sed -n 1,2p a && nl -ba b | sed -n 7p", "x\ny\n  7\tz\n", [Read("a", ["x", "y"]), Read("b", ["z"], 7)]),
        ("sed -n 1,2p a; sed -n 1,2p b", "x\ny\nz\n", []),
        ("cat a", "...output truncated...\n\nb\n", []),
        ("cat a; cat b", "a\nb\n", []),
        ("cat $a", "a\n", []),
        ("cat a | sort", "a\n", []),
        ("sed -i s/x/y/ a src/*.py", "", [Change("a", "x"), Doubt("src/*.py", "x")]),
        ("sed -i '' 's/x\\ny/z/g' a", "", []),
        ("git checkout -- a", "", [Change("a")]),
        ("make && rm a", "Exit code 2", [Doubt("a")]),
    ],
)
def test_shell_commands(command, output, actions):
    assert [each for each in did("bash", {"command": command}, output) if isinstance(each, FileAction)] == actions


@pytest.mark.parametrize(
    ("script", "output", "actions"),
    [
        ('text(await tools.exec_command({cmd:"cat a"}))', DONE + '{"exit_code":0,"output":"a\\nb\\n"}', [AB]),
        ("const r=await tools.exec_command({cmd:`cat a`});text(r.output)", DONE + "a\nb\n", [AB]),
        ("const r=await tools.exec_command({cmd:'cat a'});text(r.output.slice(2))", DONE + "b\n", [Run("cat a")]),
        ("const p=`*** Add File: a\n+\\u00e9`;text(await tools.apply_patch(p))", DONE + "{}", [Write("a", "é\n")]),
        ("if (x) { const cmd='rm a'; await tools.exec_command({cmd}) }", DONE, [Change("a"), Run("rm a")]),
        (
            "const p='*** Delete File: a'; {const p=f()} await tools.apply_patch(p)",
            DONE,
            [Doubt("*"), Run("apply_patch")],
        ),
        ("/'/.test(x); // tools.apply_patch(1)\nawait tools.exec_command({cmd:'ls'})", DONE, [Run("ls")]),
        (
            'await tools.apply_patch("*** Delete File: a")',
            DONE.replace("completed", "failed") + "Script error:\napply_patch verification failed",
            [Failure("apply_patch a", "apply_patch verification failed")],
        ),
    ],
)
def test_codex_scripts(script, output, actions):
    assert did("exec", {"input": script}, output) == actions


@pytest.mark.parametrize(
    ("key", "output", "reads"),
    [
        ("file_path", "1\ta\n2\tb\n3\t\n\n<system-reminder>\n4\tx\n</system-reminder>", [AB]),
        ("file_path", "File unchanged since last read.", []),
        ("filePath", "<path>a</path>\n<type>directory</type>\n<entries>\n1: a\n</entries>", []),
        ("filePath", f"<file>\n1: {'x' * 2000}...\n2: b\n\n(End of file - total 2 lines)", [Read("a", ["b"], 2)]),
        ("path", "error\n\n[9 more lines in file. Use offset=2 to continue.]", [Read("a", ["error"])]),
    ],
)
def test_read_tools(key, output, reads):
    assert [each for each in did("read", {key: "a"}, output) if isinstance(each, Read)] == reads


def test_claude_codes_shell_stays_where_it_went():
    known = WorkingSet()
    learn(known, did("Bash", {"command": "cd sub"}) + did("Bash", {"command": "cat a"}, "text"))
    assert list(known.files) == ["/p/sub/a"]


def test_tasks_make_a_plan():
    (created,) = did("TaskCreate", {"subject": "Ship"}, "Task #1 created successfully")
    (updated,) = did("TaskUpdate", {"taskId": "1", "status": "completed"}, "Updated task #1")
    assert updated.applied_to(created.applied_to("")) == "#1 [completed] Ship"


def test_whose_words():
    reminder = "\n<system-reminder>x</system-reminder>"
    assert split_voices("Go." + reminder) == [Text("Go."), Context(reminder)]
    typed = "<system-reminder>\nThe user sent a new message while you were working:\nStop.\n</system-reminder>"
    assert split_voices(typed) == [Interjection("Stop.")]


def test_no_input_makes_a_parser_raise():
    rng = random.Random(0)
    scraps = [*"'\"`\\$(){}[]<>|&;#*@~=:,\n\r ", "<<", "$(", " a ", "cat ", "cd ", "git ", "mv ", "sed -i ", "bash -c "]
    scraps += ["tools.exec_command(", "const a=", "text(", "await ", "\n*** Update File: a\n", "\n@@", "\n-", "\n+"]
    known = WorkingSet()
    for _ in range(3_000):
        text = "".join(rng.choices(scraps, k=rng.randint(1, 14)))
        for tool, key in ("Bash", "command"), ("exec", "input"), ("apply_patch", "input"):
            actions = did(tool, {key: text}, DONE + text)
            assert actions
            learn(known, actions)


def random_patch(rng, path):
    """Apply one hunk at its first match, as apply_patch does."""
    lines = path.read_text().splitlines()
    old, new = lines[(at := rng.randrange(len(lines))) : at + rng.randint(1, 3)], [f"new {rng.random()}"]
    at = next(at for at in range(len(lines)) if lines[at : at + len(old)] == old)
    lines[at : at + len(old)] = new
    path.write_text("\n".join([*lines, ""]))
    body = "\n".join([*(f"-{line}" for line in old), f"+{new[0]}"])
    patch = f"*** Begin Patch\n*** Update File: {path.name}\n@@\n{body}\n*** End Patch"
    return did("exec", {"input": f"text(await tools.apply_patch({json.dumps(patch)}))"}, DONE + "{}")


@pytest.mark.parametrize("seed", range(20))
def test_every_excerpt_stands_in_the_file_that_a_real_shell_left(seed, tmp_path):
    rng, known, checked = random.Random(seed), WorkingSet(), 0

    def text():
        return "".join(rng.choice(["\n", "}\n", f"  line {rng.random()}\n"]) for _ in range(25))

    for name in "a.py", "b.py":
        (tmp_path / name).write_text(text())
    for _ in range(50):
        name, other = rng.sample(["a.py", "b.py"], 2)
        first = rng.randint(1, 20)
        lines = f"sed -n '{first},{first + rng.randint(0, 9)}p'"
        reads = [f"cat {name}", f"cat -n {name}", f"head -n {first} {name}", f"{lines} {name}", f"cat {name} {other}"]
        reads += [f"nl -ba {name} | {lines}", f"cat {name} | sort", f"false && cat {name}; echo x"]
        reads += [f"{lines} {name} && {lines} {other}", f"head -n 3 {other}; nl -ba {name} | {lines}"]
        writes = [f"cat > {name} <<'E'\n{text()}E", f"sed -i s/line/row/ {name}", f"echo x >> {name}"]
        writes += ["sed -i 's|rowx* 0\\.[1-5]|it|g' *.py", f"mv {name} c.py && cp {other} {name}"]
        writes += [f"sed -i 's/e 0.[1-4]/(/g' {name}", f"sed -i 's/}}/f(x)/g' {name}", f"sed -i 's/f(./g[/g' {name}"]
        writes += [f"cat >> {name} <<'E'\n{text()}E"]
        writes += [f"cp {other} {name}", f"false && cat > {name} <<E\nx\nE\ntrue"]
        if rng.random() < 0.25:
            learn(known, random_patch(rng, tmp_path / name))
        else:
            command = rng.choice(reads * 2 + writes)
            output = subprocess.check_output(["sh", "-c", command], cwd=tmp_path, text=True)
            learn(known, did("bash", {"command": command}, output.strip("\n") if seed % 2 else output))
        for file in known.files.values():
            real = (tmp_path / file.path).read_text()
            for excerpt in file.excerpts:
                checked += 1
                assert excerpt.text in real
                assert not file.whole or excerpt.text.strip() == real.strip()
                if not file.drifted:
                    assert excerpt.text.split("\n") == real.split("\n")[excerpt.start - 1 : excerpt.end - 1]
    assert checked


def texts(known):
    return {path: [excerpt.text for excerpt in file.excerpts] for path, file in known.files.items()}


def patched(text, body, send=lambda patch: did("apply_patch", {"input": patch}, "Success.")):
    known = WorkingSet()
    learn(known, [Write("a", text), *send(f"*** Begin Patch\n*** Update File: a\n{body}\n*** End Patch")])
    return known


@pytest.mark.parametrize(
    ("folder", "command", "path"),
    [("/w", "cat a", "/w/a"), ("sub", "cat ../a", "/p/a"), ("/w", "cd d && cat a", "/w/d/a"), ("/w", "cat /a", "/a")],
)
def test_a_workdir_holds_for_its_own_command_only(folder, command, path):
    known, header = WorkingSet(), "Process exited with code 0\nOutput:\n"
    learn(known, did("exec_command", {"cmd": command, "workdir": folder}, header + "one"))
    learn(known, did("exec_command", {"cmd": "cat b"}, header + "two"))
    assert texts(known) == {path: ["one"], "/p/b": ["two"]}


@pytest.mark.parametrize(
    "send",
    [
        lambda patch: did("apply_patch", {"patchText": patch}, "Success. Updated the following files:\nM a"),
        lambda patch: did("bash", {"command": f"apply_patch <<'EOF'\n{patch}\nEOF"}, "Success. Updated"),
        lambda patch: did("shell", {"command": ["apply_patch", patch]}, "Exit code: 0\nOutput:\nSuccess. Updated"),
        lambda patch: did("exec", {"input": f"text(await tools.apply_patch({json.dumps(patch)}))"}, DONE + "{}"),
        lambda patch: did("apply_patch", {"input": patch.replace("\n", "\r\n")}, "Success."),
    ],
    ids=["tool", "heredoc", "argument", "script", "CRLF"],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_each_hunk_lands_below_the_one_before(send, ending):
    text = ending.join(["def f():", "  x", "def g():", "  x", "  y", "  x", "end", "end", ""])
    known = patched(text, "@@ def g():\n-  x\n+  one\n@@\n-  x\n+  two\n@@\n-end\n+last\n*** End of File", send)
    assert texts(known) == {"/p/a": ["def f():\n  x\ndef g():\n  one\n  y\n  two\nend\nlast\n"]}


def test_a_patch_that_the_shell_refused_teaches_nothing():
    def send(patch):
        return did("bash", {"command": f"apply_patch <<'EOF'\n{patch}\nEOF"}, "Exit code 1\nFailed to find lines")

    assert not patched("x\n", "@@\n-x\n+y", send).files


def test_a_patch_that_moves_a_file_takes_its_text_along():
    known = patched("one\ntwo\n", "*** Move to: b\n@@\n-one\n+three")
    assert texts(known) == {"/p/b": ["three\ntwo\n"]}
    assert set(known.changed) == {"/p/a", "/p/b"}


def test_a_plan_inside_a_script():
    script = 'await tools.update_plan({plan: [{step: "Port the parser", status: "in_progress"}]})'
    (plan,) = did("exec", {"input": script}, DONE + "{}")
    assert plan == Plan('plan: [{"step":"Port the parser","status":"in_progress"}]')


def test_an_edit_finds_its_lines_in_a_file_read_with_crlf():
    known = WorkingSet()
    learn(known, did("read", {"path": "a"}, "\ufeffone\r\ntwo\r\nthree"))
    learn(known, did("edit", {"path": "a", "oldText": "one\ntwo", "newText": "1\r\n2"}, "Edited."))
    assert texts(known) == {"/p/a": ["1\n2\nthree"]}


PARTIAL = (
    "\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines 7-9 of 50 total lines.\n"
    "Action: Read on.\n\n--- FILE CONTENT (truncated) ---\n"
)
REPLACE = {"file_path": "a", "instruction": "Swap.", "old_string": "x", "new_string": "y", "allow_multiple": True}


def printed(text):
    return f"<untrusted_context>\nOutput: {text}\nProcess Group PGID: 12\n</untrusted_context>"


@pytest.mark.parametrize(
    ("tool", "args", "output", "actions"),
    [
        ("read_file", {"file_path": "a"}, "a\nb\n", [AB]),
        ("read_file", {"file_path": "a"}, "a\nb\n\n\n--- Newly Discovered Project Context ---\nRules.", [AB]),
        ("read_file", {"file_path": "a"}, "     1\ta\n     2\tb", [Read("a", ["a", "b"], whole=True)]),
        (
            "read_file",
            {"file_path": "a"},
            PARTIAL + "a\nb... [truncated]\nc",
            [Read("a", ["a"], 7), Read("a", ["c"], 9)],
        ),
        (
            "read_file",
            {"file_path": "a"},
            "a\nhal\n... [Tool output truncated to conserve memory.]",
            [Read("a", ["a"])],
        ),
        ("read_file", {"file_path": "a"}, "<tool_output_masked>\na\n</tool_output_masked>", [Run("read_file a")]),
        ("replace", REPLACE, "Successfully modified file: a (2 replacements).", [Edit("a", "x", "y", True)]),
        (
            "replace",
            REPLACE,
            "Successfully modified.\n" + "y\n" * 900 + " Applied fuzzy match at line 3.",
            [Change("a")],
        ),
        ("write_file", {"file_path": "a", "content": "x"}, "Successfully created a.", [Write("a", "x")]),
        (
            "write_file",
            {"file_path": "a", "content": "x"},
            "Wrote a. User modified the `content` to be: y",
            [Change("a")],
        ),
        ("run_shell_command", {"command": "cat a"}, printed("a\nb\n"), [AB]),
        ("run_shell_command", {"command": "rm a", "dir_path": "d"}, printed("(empty)"), [Change("d/a"), Run("rm a")]),
        ("run_shell_command", {"command": "make"}, printed("It broke\nExit Code: 2"), [Failure("make", "It broke")]),
        ("run_shell_command", {"command": "cat a"}, "Output: a\n... [Tool output truncated.]", [Run("cat a")]),
        ("write_todos", {"todos": [{"description": "Test"}]}, "Done.", [Plan('todos: [{"description":"Test"}]')]),
    ],
)
def test_gemini_cli(tool, args, output, actions):
    assert did(tool, args, output) == actions
