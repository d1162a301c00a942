"""The files that a command changes. A program that we do not know may change more, hence "last seen"."""

import posixpath
import re
from collections.abc import Iterator

from longthread.core.actions import Change, Copy, Doubt, FileAction, Hunk, Patch, Substitution, Write
from longthread.core.tool_calls.patch import read_patch
from longthread.core.tool_calls.shell_syntax import Command, Word

PATCHERS = ("apply_patch", "applypatch")

_ANYTHING = Doubt("*")
_OUTPUTS = (">", ">|", ">>", "1>", "1>>", "2>", "2>>", "&>", "&>>")
_IN_PLACE = re.compile(r"-[nEprszl0-9]*i|--in-place")
_SCRIPT_OPTION = re.compile(r"-[a-zA-Z0-9]*e|-f|--expression")
_SUBSTITUTION = re.compile(r"s[/|#@,]")
_SPANS_LINES_OR_BRANCHES = re.compile(r"\n|\\[|nxodc]")
_PLAIN_PATTERN = re.compile(r"(?:[^\\\[*^$]|\\\.){1,500}")  # only text and dots
_NEEDS_A_LINE_BREAK = re.compile(r"s.[^\\\[/|#@,]*\\n(?!\*|\\[?{]).*[/|#@,]g?\Z")
_BEYOND_SIMPLE = re.compile(r"\[|.?\\[^.]")
_WILDCARD = re.compile(r"(?:\\\.|.)?\*|\\\.|[.^$\\]")
_REWRITERS = {"rm", "unlink", "tee", "truncate"}
_RUNNERS = {"xargs", "find", "sudo", "env", "time", "timeout", "command"}
_FORMATTERS = {"black", "isort", "rustfmt", "fmt", "format", "--fix", "--write"}
_LAUNCHERS = {"ruff", "cargo", "go", "npm", "npx", "pnpm", "yarn", "uv", "make", "prettier", "eslint", "biome"}
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby")
_WRITES = re.compile(r"write|unlink|rename")
_QUOTED_FILE = re.compile(r"""['"]([\w./-]++)(?=['"])""")
_FILE_NAME = re.compile(r"\.[A-Za-z]{1,5}\Z")
_GIT_REWRITES = {"am", "apply", "checkout", "cherry-pick", "merge", "pull", "rebase", "revert", "stash", "switch"}
_GIT_RESETS_FILES = {"--hard", "--keep", "--merge"}
_IN_PLACE_EDITORS = {"sed", "gsed", "perl"}
_GIT_LEAVES_FILES = {"list", "show", "drop", "--check", "--stat", "--cached"}


def changes_of(command: Command) -> Iterator[FileAction]:
    """What the command does if it succeeds, with paths as it gives them."""
    if write := _document_write(command):
        yield write
        return
    for operator, target in command.redirects:
        if operator in _OUTPUTS and not target.text.startswith("/dev/"):
            yield _touched(target)
    if command.name in PATCHERS:
        patch = command.document or command.words[-1]
        changes = read_patch(patch.text)
        yield from (changes if patch.exact else [Change(change.path) for change in changes]) or [_ANYTHING]
    else:
        yield from _by_program(command)


def _by_program(command: Command) -> list[FileAction]:
    name, arguments = command.name, command.arguments
    if name in _REWRITERS:
        return [*map(_touched, _operands(command.words[1:]))]
    if name in ("mv", "cp"):
        return _copied(command.words)
    if name in _IN_PLACE_EDITORS and any(map(_IN_PLACE.match, arguments)):
        if _NEEDS_A_LINE_BREAK.match(_lone_sed_script(command)):
            return []  # sed sees one line at a time, so this never matches
        return [_rewritten(path, *_substitution(command)) for path in _edited_in_place(command.words[1:])]
    if name == "git":
        return _git(command.words[1:])
    runs_git = name in _RUNNERS and "git" in arguments
    if (runs_git and _git(command.words[arguments.index("git") + 2 :])) or _switches_or_rewrites(name, arguments):
        return [_ANYTHING]
    if _INTERPRETER.fullmatch(name) and not (arguments[:1] == ["-m"] and _FORMATTERS.intersection(arguments)):
        code = command.document.text if command.document else " ".join(arguments)
        names = _QUOTED_FILE.findall(code) if _WRITES.search(code) else []
        return [Doubt("*/" + posixpath.basename(each)) for each in names if _FILE_NAME.search(each)]
    is_launcher = name in _LAUNCHERS or _INTERPRETER.fullmatch(name)
    if name in _FORMATTERS or (is_launcher and _FORMATTERS.intersection(arguments)):
        named: list[FileAction] = [Doubt(each) for each in arguments if _FILE_NAME.search(each)]
        return [] if "--check" in arguments else named or [_ANYTHING]
    edits = _IN_PLACE_EDITORS.intersection(arguments) and any(map(_IN_PLACE.match, arguments))
    indirect = name in _RUNNERS and (edits or {*_REWRITERS, "mv", "cp", "-delete"}.intersection(arguments))
    return [_ANYTHING] if indirect or name == "patch" else []


def _switches_or_rewrites(name: str, arguments: list[str]) -> bool:
    match name:
        case "gh" | "glab":
            return arguments[1:2] == ["checkout"]
        case "awk" | "gawk":
            return "inplace" in arguments
        case "gofmt" | "goimports" | "clang-format":
            return "-w" in arguments or "-i" in arguments
    return False


def _document_write(command: Command) -> Write | Patch | None:
    match command.name, command.words[1:], command.redirects:
        case "cat", [], [(">>", target)] if command.document and command.document.exact and target.exact:
            return Patch(target.text, [Hunk(new=command.document.text.splitlines(), at_end=True)])
        case ("cat", [], [(">", target)]) | ("tee", [target], [] | [(">", Word("/dev/null"))]):
            if command.document and command.document.exact and target.exact and not target.text.startswith("/dev/"):
                return Write(target.text, command.document.text)
    return None


def _touched(path: Word, mark: str = "") -> FileAction:
    named = path.exact and posixpath.normpath(path.text) not in (".", "..")
    return (Change if named else Doubt)(path.text, mark)


def _operands(words: list[Word]) -> list[Word]:
    return [word for word in words if word.text and not word.text.startswith("-")]


def _copied(words: list[Word]) -> list[FileAction]:
    operands = _operands(words[1:])
    if len(operands) < 2 or any(word.text.startswith(("-t", "--target")) for word in words):
        return [_ANYTHING]
    *sources, target = operands
    targets = [target]
    if len(sources) > 1 or target.text.endswith(("/", ".")):
        targets = [
            Word(posixpath.join(target.text, posixpath.basename(each.text)), target.exact and each.exact)
            for each in sources
        ]
    plain = len(operands) == len(words) - 1 and all(word.exact for word in operands)  # an option may keep the target
    arrivals = [
        Copy(to.text, source.text) if plain and _FILE_NAME.search(to.text) else _touched(to)
        for source, to in zip(sources, targets, strict=True)
    ]
    return [*arrivals, *map(_touched, [] if words[0].text.endswith("cp") else sources)]


def _lone_sed_script(command: Command) -> str:
    options = [each for each in command.arguments if each.startswith("-")]
    script = next(iter(_operands(command.words[1:])), Word(""))
    lone = command.name == "sed" and options == ["-i"] and script.exact and _SUBSTITUTION.match(script.text)
    return script.text if lone and script.text.count(script.text[1]) == 3 and "\\|" not in script.text else ""


def _substitution(command: Command) -> tuple[str, str | None]:
    """The pattern of a lone `sed -i s/a/b/`, and the new text if that replaces every match as it stands."""
    if script := _lone_sed_script(command):
        match script.split(script[1]):
            case [_, pattern, new, "" | "g" as flag] if not _SPANS_LINES_OR_BRANCHES.search(pattern + new):
                return pattern, new if flag and "&" not in new and "\\" not in new else None
    return "", None


def _rewritten(path: Word, pattern: str, new: str | None) -> FileAction:
    if path.exact and new is not None and _PLAIN_PATTERN.fullmatch(pattern):
        return Substitution(path.text, re.sub(r"[+?(){}|]", r"\\\g<0>", pattern), new)
    simple = _BEYOND_SIMPLE.split(pattern, maxsplit=1)[0]
    return _touched(path, max(_WILDCARD.split(simple), key=len))


def _edited_in_place(words: list[Word]) -> list[Word]:
    scripts = {at + 1 for at, word in enumerate(words) if _SCRIPT_OPTION.fullmatch(word.text)}
    operands = _operands([word for at, word in enumerate(words) if at not in scripts])
    return operands if scripts or any(word.text.startswith("--expression=") for word in words) else operands[1:]


def _git(words: list[Word]) -> list[FileAction]:
    texts = [word.text for word in words]
    verb, operands = "".join(texts[:1]), _operands(words[1:])
    if verb.startswith("-"):  # such as -C, after which paths are relative to another folder
        return [_ANYTHING] if {*_GIT_REWRITES, *_GIT_RESETS_FILES, "restore", "rm", "mv"}.intersection(texts) else []
    if _GIT_LEAVES_FILES.intersection(texts[1:2]) or (
        verb == "restore" and texts[1:2] == ["--staged"] and "--worktree" not in texts
    ):
        return []
    if verb == "mv":
        return _copied(words)
    if verb in ("checkout", "restore") and "--" in texts:
        return [*map(_touched, words[texts.index("--") + 1 :])]
    if verb in ("checkout", "switch") and texts[1:2] in (["-b"], ["-c"]) and len(operands) == 1:
        return []
    if verb == "rm" or (
        verb in ("checkout", "restore") and operands and all(_FILE_NAME.search(word.text) for word in operands)
    ):
        return [*map(_touched, operands)]
    return (
        [_ANYTHING]
        if verb in _GIT_REWRITES or verb in ("restore", "bisect") or _GIT_RESETS_FILES.intersection(texts)
        else []
    )
