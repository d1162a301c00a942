"""The tool calls in a script of Codex's `exec`. Nothing is run: only literal arguments are known."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from longthread.core.messages import Call
from longthread.core.text import encode
from longthread.core.tool_calls.outcome import Outcome, codex_outcome

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_KEYWORDS = {"true": True, "false": False, "null": None}
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_DEEPEST = 20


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
    from tree_sitter import Parser

    program = Parser(_javascript()).parse(encode(source)).root_node
    reader = _Reader()
    followed = [reader.statement(statement) for statement in _children(program)]
    reader.script.straight = all(followed) and not program.has_error
    return reader.script


@cache
def _javascript() -> "Language":
    """Loaded on first use, since only Codex needs it."""
    import tree_sitter_javascript
    from tree_sitter import Language

    return Language(tree_sitter_javascript.language())


class _ComputedError(Exception):
    """An expression is more than a literal."""


class _Reader:
    def __init__(self) -> None:
        self.script = Script()
        self._constants: dict[str, object] = {}
        self._positions: dict[int, int] = {}  # of each call in the script, by the id of its node
        self._results: dict[str, int | None] = {}  # the call whose result each variable holds

    def statement(self, node: "Node") -> bool:
        """Notes its calls. True if it only awaits a call, names a value or prints a result."""
        self._note_calls(node)
        if node.type in _DECLARATIONS:
            return all(map(self._bind, _children(node)))
        match node.type, _children(node):
            case "expression_statement", [expression]:
                return self._result(expression) is not None or self._print(expression)
        return node.type == "empty_statement"

    def _note_calls(self, statement: "Node") -> None:
        pending = [statement]
        while pending:
            node = pending.pop()
            if node.type in _DECLARATIONS:
                self._note_constants(node)
            function, arguments = _call(node)
            if function.startswith("tools."):
                self._positions[node.id] = len(self.script.calls)
                self.script.calls.append(Invocation(function.removeprefix("tools."), self._argument(arguments)))
            pending += reversed(node.named_children)

    def _argument(self, arguments: list["Node"]) -> object:
        try:
            return self._literal(arguments[0]) if len(arguments) == 1 else None
        except _ComputedError:
            return None

    def _note_constants(self, declaration: "Node") -> None:
        """Scopes are not followed, so a name that is declared twice has no known value."""
        for name, *value in filter(None, map(_children, _children(declaration))):
            is_known = _text(declaration.children[0]) == "const" and _text(name) not in self._constants
            self._constants[_text(name)] = self._argument(value) if is_known else None

    def _bind(self, declarator: "Node") -> bool:
        match _children(declarator):
            case [name, value] if name.type == "identifier":
                result = self._results[_text(name)] = self._result(value)
                return result is not None or self._constants.get(_text(name)) is not None
        return False

    def _result(self, node: "Node") -> int | None:
        """The position of the call whose result an expression is."""
        match (node := _bare(node)).type, _children(node):
            case "identifier", _:
                return self._results.get(_text(node))
            case "await_expression", [awaited]:
                return self._positions.get(_bare(awaited).id)
        return None

    def _print(self, node: "Node") -> bool:
        function, arguments = _call(node)
        if function != "text" or len(arguments) != 1:
            return False
        value, raw = _bare(arguments[0]), False
        match _call(value), value.type, _children(value):
            case ("JSON.stringify", [inner]), _, _:
                value = inner
            case _, "member_expression", [inner, name] if _text(name) == "output":
                value, raw = inner, True
        if (call := self._result(value)) is not None:
            self.script.prints.append(Print(call, raw))
        return call is not None

    def _literal(self, node: "Node", depth: int = 0) -> object:
        if depth > _DEEPEST or node.has_error:
            raise _ComputedError
        match node.type, _children(node):
            case "string" | "template_string", _:
                text = _ESCAPE.sub(_unescape, _quoted(node))
                return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")  # joins pairs
            case "call_expression", [tag, template] if (
                template.type == "template_string" and _text(tag) == "String.raw"
            ):
                return _quoted(template)
            case "array", items:
                return [self._literal(item, depth + 1) for item in items]
            case "object", members:
                return dict(self._member(member, depth + 1) for member in members)
            case "number", _ if len(digits := _text(node)) < 16 and digits.isdigit():
                return int(digits)
            case "identifier" | "shorthand_property_identifier", _ if self._constants.get(_text(node)) is not None:
                return self._constants[_text(node)]
            case keyword, _ if keyword in _KEYWORDS:
                return _KEYWORDS[keyword]
        raise _ComputedError

    def _member(self, node: "Node", depth: int) -> tuple[str, object]:
        match node.type, _children(node):
            case "pair", [key, value]:
                name = _text(key) if key.type == "property_identifier" else str(self._literal(key, depth))
                return name, self._literal(value, depth)
        return _text(node), self._literal(node, depth)


def _children(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type != "comment"]


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _bare(node: "Node") -> "Node":
    while node.type == "parenthesized_expression" and len(inside := _children(node)) == 1:
        node = inside[0]
    return node


def _call(node: "Node") -> tuple[str, list["Node"]]:
    """The function and arguments of a call such as `f(x)` or `a.b(x)`. Empty for any other node."""
    match _children(node) if node.type == "call_expression" else []:
        case [function, arguments] if arguments.type == "arguments":
            names = _children(function) if function.type == "member_expression" else [function]
            if all(name.type.endswith("identifier") for name in names):
                return ".".join(map(_text, names)), _children(arguments)
    return "", []


def _quoted(string: "Node") -> str:
    if any(child.type == "template_substitution" for child in string.named_children):
        raise _ComputedError
    return _text(string)[1:-1]


def _unescape(match: re.Match[str]) -> str:
    code = match[1] or match[2] or match[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(match[4], match[4])
