"""The definitions in a file: by tree-sitter where we have a grammar, and by indentation elsewhere."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from longthread.knowledge.code.outline import outline

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_GRAMMARS = {
    suffix: grammar
    for grammar, suffixes in {
        "python.language": ".py .pyi",
        "javascript.language": ".js .jsx .mjs .cjs",
        "typescript.language_typescript": ".ts .mts .cts",
        "typescript.language_tsx": ".tsx",
        "go.language": ".go",
        "rust.language": ".rs",
        "java.language": ".java",
        "c.language": ".c",
        "cpp.language": ".h .cc .cpp .cxx .hh .hpp",
        "c_sharp.language": ".cs",
        "ruby.language": ".rb",
    }.items()
    for suffix in suffixes.split()
}
_NO_CODE = {".md", ".mdx", ".rst", ".txt", ".html", ".csv", ".lock", ".log", ".svg", ".jsonl", ".png", ".jpg", ".pdf"}

# The grammars name their nodes alike, so one set of rules serves them all.
_DEFINITION = re.compile(
    r".*_(definition|declaration|item|spec|signature)|(struct|class|enum|union)_specifier|(variable|init)_declarator"
    r"|preproc_(function_)?def|assignment|(singleton_)?method|class|module|enumerator|enum_(constant|variant)"
)
_NOT_A_DEFINITION = re.compile(r"(import|package|using|parameter|optional_parameter|type_parameter)_.*")
_FUNCTION = re.compile(r"function|method|constructor|lambda|^func_literal$")
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration"}
_NAME = re.compile(r"[\w$]+(?:(?:::|\.)[\w$]+)*[?!]?")


def may_define(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() not in _NO_CODE


def has_grammar(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _GRAMMARS


def find_symbols(path: str, text: str) -> dict[str, str]:
    """The text of each definition, by its dotted name. Overloads count as one. A function's locals do not count."""
    suffix = PurePosixPath(path).suffix.lower()
    if not may_define(path) or "\0" in text:
        return {}
    found = defaultdict(list)
    for name, body in _parse(_GRAMMARS[suffix], text) if suffix in _GRAMMARS else outline(text):
        found[name].append(body)
    return {name: "\n".join(bodies) for name, bodies in found.items()}


@cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    module, function = grammar.split(".")
    return Language(getattr(import_module(f"tree_sitter_{module}"), function)())


def _parse(grammar: str, text: str) -> Iterator[tuple[str, str]]:
    from tree_sitter import Parser

    pending = [(Parser(_language(grammar)).parse(text.encode(errors="replace")).root_node, "")]
    while pending:
        node, scope = pending.pop()
        if _is_definition(node.type) and (name := _name(node)):
            scope += name
            if node.type != "impl_item":  # it only lends its type's name to its functions
                yield scope, _text(node.parent if node.parent and node.parent.type in _WRAPPERS else node)
            scope += "."
        if not _is_function(node.type):
            pending += [(child, scope) for child in reversed(node.named_children)]


@cache
def _is_definition(kind: str) -> bool:
    return bool(_DEFINITION.fullmatch(kind)) and not _NOT_A_DEFINITION.fullmatch(kind)


@cache
def _is_function(kind: str) -> bool:
    return bool(_FUNCTION.search(kind))


def _name(node: "Node") -> str | None:
    if node.type.endswith("_specifier") and not node.child_by_field_name("body"):
        return None  # C's `struct point p;` uses the type
    declarator = node.child_by_field_name("declarator")
    if declarator and declarator.type == "variable_declarator":
        return None  # it is named when the walk reaches it
    while declarator and (inner := declarator.child_by_field_name("declarator")):
        declarator = inner
    fields = ("type",) if node.type == "impl_item" else ("name", "left", "property")
    named = declarator or next(filter(None, map(node.child_by_field_name, fields)), None)
    name = _text(named).partition("<")[0] if named else ""
    if not _NAME.fullmatch(name):
        return None
    receiver = node.child_by_field_name("receiver")  # Go's `func (s *Server) Start()`
    owner = re.findall(r"\w+", _text(receiver).partition("[")[0])[-1:] if receiver else []
    return ".".join([*owner, name.replace("::", ".")])


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
