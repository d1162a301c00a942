"""A shell command as actions: which of its parts surely ran, in which folder, and whose the output is."""

import posixpath
import re
import shlex

from msgspec.structs import replace

from longthread.core.actions import (
    Action,
    Change,
    Copy,
    Doubt,
    Enter,
    Failure,
    FileAction,
    Patch,
    Run,
    Substitution,
    Write,
    mark_of,
)
from longthread.core.tool_calls.outcome import Outcome, cause
from longthread.core.tool_calls.shell_changes import PATCHERS, changes_of
from longthread.core.tool_calls.shell_reads import reads_of, share_out
from longthread.core.tool_calls.shell_syntax import Command, Script, pipelines_of
from longthread.jsontext import JsonObject, as_text

_SHELLS = ("sh", "bash", "zsh", "dash")
_COMMAND_OPTIONS = ("-c", "-lc")
_COMPLAINT = re.compile(
    r"^(?:/[\w/]*/)?(?:(?:ba|z|da)?sh|cat|sed|head|tail|nl|cd|tee|mkdir|rm|mv|cp|chmod|\(eval\)):", re.MULTILINE
)
_MISSING = re.compile(r"^\w+: (?:can't read |cannot \w+ )?'?([^\s':]++)[^\n:]*+: No such file", re.MULTILINE)
_MOST_MISSING = 20
_SILENT = {"cd", "mkdir", "rm", "mv", "cp", "chmod"}  # unless they fail, and then they say so
_LEAVES = {"exit", "return", "exec"}
_LONGEST_PATH = 1_000


def command_of(args: JsonObject) -> str:
    """The script in a tool's arguments, out of its `bash -lc`."""
    given = args.get("command") or args.get("cmd")
    command = shlex.join(map(as_text, given)) if isinstance(given, list) else as_text(given)
    if command.partition(" ")[0].rpartition("/")[2] in _SHELLS:
        match Script(command).commands:
            case [Command(words=[_, option, inner], redirects=[])] if option.text in _COMMAND_OPTIONS and inner.exact:
                return inner.text
    return command


def run(args: JsonObject, outcome: Outcome, *, keeps_directory: bool = False) -> list[Action]:
    command = command_of(args)
    if not command:
        return []
    script = Script(command)
    pipelines = pipelines_of(script.commands)
    clean = script.straight and outcome.finished and not _COMPLAINT.search(outcome.text)
    directory = as_text(args.get("workdir") or args.get("working_directory"))
    printing = [pipeline for pipeline in pipelines if not _is_silent(pipeline)]
    shares = share_out(printing, outcome.text) if outcome.verbatim else []
    printed = dict(zip(map(id, printing), shares, strict=False))
    missing = _MISSING.findall(outcome.text)[:_MOST_MISSING] if "No such file" in outcome.text else []
    learnt: list[FileAction] = []
    sure = worked = True  # that this pipeline runs, and that the one before it succeeded
    for pipeline in pipelines:
        first = pipeline[0]
        sure = clean and (first.joint == ";" or (first.joint == "&&" and sure and worked))
        worked = _is_silent(pipeline) or (first.name in PATCHERS and outcome.text.startswith("Success"))
        worked |= bool(printed.get(id(pipeline))) and len(printed) > 1
        followed = sure and (worked or not (outcome.failed or first.name in PATCHERS))
        actions = [change for each in pipeline for change in changes_of(each)]
        actions += [Doubt(path) for path in missing if path in first.arguments]
        if not followed:
            actions = [unfollowed(action, outcome.failed) for action in actions]
        elif id(pipeline) in printed:
            actions += reads_of(pipeline, printed[id(pipeline)])
        learnt += [_inside(directory, action) for action in actions]
        if first.name in ("cd", "pushd", "popd"):
            directory = _entered(directory, first, sure)
        clean &= first.name not in _LEAVES and not (first.name == "set" and outcome.failed)
    if keeps_directory and not outcome.failed and (outcome.reset_to or directory):
        learnt.append(Enter(outcome.reset_to or directory))
    if outcome.failed:
        return [*learnt, Failure(command, cause(outcome.text))]
    # A command that only read or wrote files is told by its actions.
    told = (
        clean
        and len(printing) <= max(len(printed), 1)
        and any(not isinstance(each, Change | Substitution | Copy | Doubt | Enter) for each in learnt)
    )
    others = any(pipeline[0].name not in ("cat", "sed", "head", "tail", "nl", *PATCHERS) for pipeline in printing)
    return [*learnt] if told and not others else [*learnt, Run(command)]


def unfollowed(action: FileAction, failed: bool) -> FileAction:
    """What is left of a change that may not have been made as written."""
    kind = Doubt if failed or isinstance(action, Doubt) else Change
    return kind(action.path, mark_of(action))


def _is_silent(pipeline: list[Command]) -> bool:
    command = pipeline[0]
    if len(pipeline) > 1:
        return False
    if command.name in _SILENT:
        return not command.redirects and all(
            each in ("-p", "-f", "-r", "-rf") or each[:1] != "-" for each in command.arguments
        )
    return command.name == "cat" and isinstance(next(changes_of(command), None), Write | Patch)


def _entered(directory: str, command: Command, sure: bool) -> str:
    """A `*` in the result says that the folder is not known."""
    known = sure and command.name == "cd" and len(command.words) == 2 and _is_silent([command])
    if not known or command.arguments[0].startswith("*") or len(directory) > _LONGEST_PATH:
        return "*"
    return posixpath.join(directory, command.arguments[0][:_LONGEST_PATH])


def _inside(directory: str, action: FileAction) -> FileAction:
    if isinstance(action, Copy):
        source = posixpath.join(directory, action.source)
        action = Change(action.path) if "*" in source else Copy(action.path, source)
    if not directory or action.path.startswith(("/", "*")):
        return action
    if "*" in directory:  # even a read may be of a known file, whose text it then puts in doubt
        return Doubt("*/" + posixpath.basename(action.path), mark_of(action))
    return replace(action, path=posixpath.normpath(posixpath.join(directory, action.path)))
