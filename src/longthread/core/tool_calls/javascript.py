"""The tool calls in a script of Codex's `exec`. Nothing is run: only literal arguments are known."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from longthread.core.messages import Call
from longthread.core.tool_calls.outcome import Outcome, codex_outcome

# A string or comment that is never closed runs to the end, so no text is scanned twice.
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|(?:String\.raw)?`(?:[^`\\]|\\.)*+`?"""
    r"|[\w$]+|\S",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_CONSTANTS = {"true": True, "false": False, "null": None}
_DEEPEST = 20
# Statements of a script's outline, in which `@N` stands for its Nth tool call and `#` for a literal.
_STATEMENT = re.compile(
    r"(?:(?:const|let|var) (?P<name>\w+) = (?:await @(?P<bound>\d+)|#)|await @\d+"
    r"|text \( (?P<json>JSON \. stringify \( )?(?P<bracket>\( )?(?:await @(?P<call>\d+)|(?P<variable>\w+))"
    r"(?(bracket) \))(?P<raw> \. output)?(?(json) \)) \)) (?:; )*"
)


class Invocation(NamedTuple):
    tool: str
    argument: object  # None if it is computed

    def as_call(self) -> Call:
        return Call("", self.tool, self.argument if isinstance(self.argument, dict) else {"input": self.argument})


class Print(NamedTuple):
    call: int
    raw: bool  # the command's output as it is, and not a line of JSON


@dataclass
class Script:
    calls: list[Invocation] = field(default_factory=list)
    prints: list[Print] = field(default_factory=list)
    straight: bool = False  # each call is made once and in order, and `prints` is all that is printed

    def attribute(self, output: str) -> dict[int, Outcome]:
        """The outcomes of calls by their position. Two raw outputs cannot be told apart."""
        raw = [at for at, each in enumerate(self.prints) if each.raw]
        lines = output.split("\n")
        spare = len(lines) - len(self.prints)
        if len(raw) > 1 or spare < 0 or (spare and not raw):
            return {}
        for at in raw:
            lines[at : at + spare + 1] = ["\n".join(lines[at : at + spare + 1])]
        if len(lines) > 1 and not Outcome(output, finished=True).verbatim:
            return {}
        return {
            each.call: Outcome(text, finished=True) if each.raw else codex_outcome(text)
            for each, text in zip(self.prints, lines, strict=True)
        }


def read_script(source: str) -> Script:
    parser = _Parser([token for token in _TOKEN.findall(source) if not token.startswith(("//", "/*"))])
    outline = parser.outline()
    script, results, at = Script(parser.calls), dict[str, str | None](), 0
    while statement := _STATEMENT.match(outline, at):
        at = statement.end()
        if statement["name"]:
            results[statement["name"]] = statement["bound"]
        elif statement["call"] or statement["variable"]:
            call = statement["call"] or results.get(statement["variable"])
            if call is None or int(call) >= len(script.calls) or (statement["json"] and statement["raw"]):
                return script
            script.prints.append(Print(int(call), bool(statement["raw"])))
    script.straight = at == len(outline)
    return script


class _ComputedError(Exception):
    """An expression is more than a literal."""


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens, self.at = tokens, 0
        self.constants: dict[str, object] = dict(_CONSTANTS)
        self.calls: list[Invocation] = []

    def outline(self) -> str:
        words = []
        while self.at < len(self.tokens):
            match self.tokens[self.at : self.at + 4]:
                case ["tools", ".", tool, "("]:
                    self.at += 4
                    words.append(f"@{len(self.calls)}")
                    self.calls.append(Invocation(tool, self._argument()))
                case ["const", name, "=", first] if first != "tools" and first != "await":
                    self.at += 3
                    words.append(f"const {name} = {self._constant(name)}")
                case _:
                    token = self._take()
                    words.append(token if token[0] not in "\"'`@#" else "?")
        return "".join(f"{word} " for word in words)

    def _argument(self) -> object:
        with suppress(_ComputedError):
            value = self._literal()
            self._skip(",")
            if self._skip(")"):
                return value
        return None

    def _constant(self, name: str) -> str:
        self.constants.pop(name, None)
        with suppress(_ComputedError):
            value = self._literal()
            if self._peek() == ";" or self._peek().isidentifier():
                self.constants[name] = value
                return "#"
        return "?"

    def _literal(self, depth: int = 0) -> object:
        token = self._peek()
        if depth > _DEEPEST or token in ("", "tools"):
            raise _ComputedError
        self.at += 1
        if token == "[":
            return [self._literal(depth + 1) for _ in iter(lambda: self._closes("]"), True)]
        if token == "{":
            return dict(self._member(depth + 1) for _ in iter(lambda: self._closes("}"), True))
        if token.isascii() and token.isdigit() and len(token) < 16:
            return int(token)
        return self.constants[token] if token in self.constants else _string(token)

    def _member(self, depth: int) -> tuple[str, object]:
        key = self._take()
        if self._skip(":"):
            return key if key.isidentifier() else _string(key), self._literal(depth)
        if key not in self.constants:
            raise _ComputedError
        return key, self.constants[key]

    def _closes(self, bracket: str) -> bool:
        self._skip(",")
        return self._skip(bracket)

    def _peek(self) -> str:
        return self.tokens[self.at] if self.at < len(self.tokens) else ""

    def _take(self) -> str:
        token = self._peek()
        self.at += 1
        return token

    def _skip(self, token: str) -> bool:
        found = self._peek() == token
        self.at += found
        return found


def _string(token: str) -> str:
    quoted = token.removeprefix("String.raw")
    if len(quoted) < 2 or quoted[0] not in "\"'`" or quoted[-1] != quoted[0]:
        raise _ComputedError
    if quoted[0] == "`" and "${" in _ESCAPE.sub(" ", quoted):
        raise _ComputedError
    if quoted != token:
        return quoted[1:-1]
    text = _ESCAPE.sub(_unescape, quoted[1:-1])
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")  # joins surrogate pairs


def _unescape(match: re.Match[str]) -> str:
    code = match[1] or match[2] or match[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(match[4], match[4])
