"""Which reader a tool gets."""

import re
from collections.abc import Callable

from longthread.core.actions import Absent, Action, Doubt, Failure, FileAction, Plan, Run, Task
from longthread.core.messages import Call, Result, arguments_text
from longthread.core.tool_calls import files, gemini_cli, oh_my_pi, opencode, shell
from longthread.core.tool_calls.javascript import Invocation, read_script
from longthread.core.tool_calls.outcome import Outcome, cause, codex_outcome, is_refusal, plain_outcome, was_skipped
from longthread.core.tool_calls.patch import read_patch
from longthread.jsontext import as_text

Reader = Callable[[Call, Result], list[Action]]

_SCRIPT_HEADER = re.compile(r"Script (completed|failed|running)[^\n]*\nWall time[^\n]*\nOutput:\n\n?")
_TASK_CREATED = re.compile(r"Task #(\S+) created")
_PATCH_MISSED = re.compile(r"Failed to find expected lines in ([^\n]{1,1000}):\n(.+)", re.DOTALL)
_PATCH_TOOL = "apply_patch"


def understand(call: Call, result: Result) -> list[Action]:
    name = call.name.lower().replace("_", "")
    if name in _JUDGE_THEMSELVES:
        return _JUDGE_THEMSELVES[name](call, result) or [Run(_describe(call))]
    reader = _READERS.get(name)
    reads, changes = reader in (_read, gemini_cli.read), reader in (files.write, files.edit, _edit)
    if result.failed or (files.read_failed if reads else is_refusal)(result.text):
        doubts = (files.after_failed_read if reads else files.after_failed_change)(call, result)
        return [Failure(_describe(call), cause(result.text)), *(doubts if reads or changes else [])]
    actions = reader(call, result) if reader else []
    if changes and not files.confirms(call, result):
        return [*(Doubt(each.path) for each in actions if isinstance(each, FileAction)), Run(_describe(call))]
    return actions or [Run(_describe(call))]


def _describe(call: Call) -> str:
    return shell.command_of(call.args) or f"{call.name} {files.path_of(call.args) or arguments_text(call)}"


def _read(call: Call, result: Result) -> list[Action]:
    if oh_my_pi.is_read(call, result):
        return oh_my_pi.read(call, result)
    return (opencode.read if opencode.is_read(result) else files.read)(call, result)


def _edit(call: Call, result: Result) -> list[Action]:
    return (oh_my_pi.edit if oh_my_pi.is_edit(call) else files.edit)(call, result)


def _bash(call: Call, result: Result) -> list[Action]:
    if outcome := oh_my_pi.outcome(result):
        return oh_my_pi.run(call, outcome)
    # Only Claude Code writes the name so, and only its shell stays in the folder that a command moved to.
    return shell.run(call.args, plain_outcome(result), keeps_directory=call.name == "Bash")


def _shell(call: Call, result: Result) -> list[Action]:
    """Codex's tool of this name takes a list of words, and OpenCode's a text."""
    if isinstance(call.args.get("command"), str):
        return shell.run(call.args, opencode.outcome(call, result))
    return _codex_shell(call, result)


def _codex_shell(call: Call, result: Result) -> list[Action]:
    return shell.run(call.args, codex_outcome(result.text))


def _poll(call: Call, result: Result) -> list[Action]:
    """Codex waits for a running command with this. Only its failure is news."""
    outcome, what = codex_outcome(result.text), f"the command in session {call.args.get('session_id')}"
    return [Failure(what, cause(outcome.text)) if outcome.failed else Run(f"waited for {what}")]


def _patch(call: Call, result: Result) -> list[Action]:
    text = next((text for key in ("input", "patchText", "patch") if (text := as_text(call.args.get(key)))), "")
    outcome = codex_outcome(result.text)
    changes = read_patch(text)
    if not (result.failed or outcome.failed):
        is_sure = outcome.finished or outcome.text == "{}" or files.confirms(call, result)
        return [*changes] if is_sure else [*(Doubt(each.path) for each in changes), Run(_PATCH_TOOL)]
    # A patch is checked as a whole before any of it is written. After that it can fail half way.
    untouched = "verification failed" in outcome.text[:200] or "rejected" in outcome.text[:200]
    paths = list(dict.fromkeys(change.path for change in changes))
    doubts: list[Action] = [*map(Doubt, [] if untouched or was_skipped(outcome.text) else paths)]
    if missed := _PATCH_MISSED.search(outcome.text[:20_000]):
        doubts.append(Absent(missed[1], missed[2].rstrip()))
    return [Failure(" ".join([_PATCH_TOOL, *paths]), cause(outcome.text)), *doubts]


def _script(call: Call, result: Result) -> list[Action]:
    """Codex's `exec`, in which the model calls its tools from JavaScript."""
    if "input" not in call.args:
        return _bash(call, result)
    script = read_script(as_text(call.args["input"]))
    header = _SCRIPT_HEADER.match(result.text)
    body = result.text[header.end() if header else 0 :]
    if header and header[1] == "completed" and script.straight:
        printed = script.attribute(body)
        return [action for at, each in enumerate(script.calls) for action in _invoked(each, printed.get(at))]
    failed = header[1] == "failed" if header else result.failed or is_refusal(body)
    error = body.rpartition("Script error:\n")[2]
    if failed and script.straight and [each.tool for each in script.calls] == [_PATCH_TOOL]:
        return _patch(script.calls[0].as_call(), Result("", error, failed=True))
    actions = [action for each in script.calls for action in _perhaps_invoked(each, failed)]
    if not failed:
        return actions
    what = "; ".join(_describe(each.as_call()) for each in script.calls) or _describe(call)
    return [Failure(what, cause(error)), *(action for action in actions if isinstance(action, Doubt))]


def _invoked(invocation: Invocation, printed: Outcome | None) -> list[Action]:
    if invocation.argument is None:
        return _perhaps_invoked(invocation, failed=False)
    call = invocation.as_call()
    if shell.command_of(call.args):
        return shell.run(call.args, printed or Outcome(""))
    return understand(call, Result("", ""))


def _perhaps_invoked(invocation: Invocation, failed: bool) -> list[Action]:
    call = invocation.as_call()
    if invocation.tool == _PATCH_TOOL:
        changes = read_patch(as_text(invocation.argument))
        return [shell.unfollowed(change, failed) for change in changes] or [Doubt("*"), Run(_PATCH_TOOL)]
    if shell.command_of(call.args):
        return shell.run(call.args, Outcome("", failed=failed))
    return [] if invocation.argument is None else [Run(_describe(call))]


def _plan(call: Call, result: Result) -> list[Action]:
    return [Plan(arguments_text(call))] if call.args else []


def _create_task(call: Call, result: Result) -> list[Action]:
    created = _TASK_CREATED.match(result.text)
    return [Task(created[1], as_text(call.args.get("subject")), "pending")] if created else []


def _update_task(call: Call, result: Result) -> list[Action]:
    number, subject, status = (as_text(call.args.get(key)) for key in ("taskId", "subject", "status"))
    return [Task(number, subject, status)] if number and (subject or status) else []


# A command may print anything and a failed one may have changed files, so these see failures too.
_JUDGE_THEMSELVES: dict[str, Reader] = {
    "bash": _bash,
    "shell": _shell,
    "shellcommand": _codex_shell,
    "localshellcall": _codex_shell,
    "execcommand": _codex_shell,
    "writestdin": _poll,
    "runshellcommand": gemini_cli.run,
    "applypatch": _patch,
    "exec": _script,
}
_READERS: dict[str, Reader] = {
    "read": _read,
    "readfile": gemini_cli.read,
    "write": files.write,
    "writefile": files.write,
    "edit": _edit,
    "editfile": files.edit,
    "replace": files.edit,
    "multiedit": files.edit,
    "notebookedit": files.edit,
    "todo": oh_my_pi.plan,
    "todowrite": _plan,
    "writetodos": _plan,
    "updateplan": _plan,
    "exitplanmode": _plan,
    "taskcreate": _create_task,
    "taskupdate": _update_task,
}
