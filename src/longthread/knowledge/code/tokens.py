"""Code as a list of tokens, less whatever a formatter or a comment may change.

Two texts with the same tokens mean the same. The lexer knows only comments, strings and brackets, so one linear pass
serves every language and any fragment of a file.
"""

import re
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from longthread.git import digest

_BLOCK = r"/\*(?s:.*?)(?:\*/|\Z)"
_SLASHES = rf"//(?!go:|\ \+build).*|{_BLOCK}"  # Go's directives are code
_HASH = r"(?<!\S)\#(?!!).*"
_QUOTED = r""""(?:\\.|[^"\\\n])*+"?|(?<!\w)'(?:\\.|[^'\\\n])*+'?"""
_LONG = r'''"""(?s:\\.|.)*?(?:"""|\Z)|\'\'\'(?s:\\.|.)*?(?:\'\'\'|\Z)'''
_PYTHON_STRING = rf"""[rRbBfFuU]{{0,2}}(?:{_LONG}|{_QUOTED})"""
_C_STRING = rf"""{_LONG}|`(?s:\\[^`]|[^`])*+`?|"(?:\\.|[^"\\\n])*+"?|'(?:\\[^']{{1,9}}|\\'|[^'\\\n])'"""
_JS_STRING = rf"`(?s:\\.|[^`\\])*+`?|{_QUOTED}"
_WORD = r"\\.|\d[\w.]*|[\w$]+|\+\+|--|=>|\S"
_NEVER = "(?!)"

_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_NEWLINE, _INDENT, _DEDENT = "\n", "\n>", "\n<"
_BEFORE_EXPRESSION = {"=", "return", "if", "elif", "while", "assert", "import", "yield", "=>"}
_AFTER_EXPRESSION = {_NEWLINE, ":", ";"}
_KEYWORDS = {"return", "in", "yield", "else", "and", "or", "not", "is", "if"}
_ENDS = {",", ";", _NEWLINE, *_CLOSERS}


class _Syntax(NamedTuple):
    comment: str = _NEVER
    string: str = _QUOTED
    word: str = _WORD
    lines: bool = False  # a line break ends a statement
    indents: bool = False
    either_quote: bool = False
    optional_semicolons: bool = False
    optional_key_quotes: bool = False


_PYTHON = _Syntax(r"\#(?!!).*", _PYTHON_STRING, lines=True, indents=True, either_quote=True)
_SHELL = _Syntax(_HASH, word=r"""[;|&(){}]|(?:\\.|[^\s;|&(){}"\\])+|\S""", lines=True)
_PROSE = _Syntax(string=_NEVER)
_UNKNOWN = _Syntax(_HASH, lines=True, indents=True)
_SYNTAXES = {
    name: syntax
    for names, syntax in {
        ".py .pyi .bzl": _PYTHON,
        ".js .jsx .mjs .cjs .ts .mts .cts .tsx .vue .svelte": _Syntax(
            _SLASHES, _JS_STRING, either_quote=True, optional_semicolons=True, optional_key_quotes=True
        ),
        ".go .rs .java .c .h .cc .cpp .cxx .hh .hpp .cs .kt .kts .swift .scala .zig .json .jsonc": _Syntax(
            _SLASHES, _C_STRING
        ),
        ".php .dart .gradle .groovy .proto .prisma .scss": _Syntax(rf"(?<!:){_SLASHES}"),
        ".mod": _Syntax(_SLASHES, lines=True),
        ".tf .hcl": _Syntax(f"{_HASH}|{_SLASHES}"),
        ".css": _Syntax(_BLOCK, either_quote=True),
        ".sql": _Syntax(rf"--.*|{_BLOCK}"),
        ".lua": _Syntax(r"--\[\[(?s:.*?)(?:\]\]|\Z)|--.*", either_quote=True),
        ".hs .elm": _Syntax(r"--\ .*", lines=True, indents=True),
        ".rb .ex .exs .r gemfile rakefile": _Syntax(_HASH, lines=True, either_quote=True),
        ".toml": _Syntax(r"\#.*", f"{_LONG}|{_QUOTED}", lines=True, either_quote=True),
        ".yml .yaml": _UNKNOWN._replace(either_quote=True),
        ".ini .cfg .conf .properties": _Syntax(rf"{_HASH}|(?<![^\n]);.*", lines=True),
        ".sh .bash .zsh .fish dockerfile": _SHELL,
        ".xml .html .csproj": _Syntax(r"<!--(?s:.*?)(?:-->|\Z)"),
        ".md .mdx .rst .adoc": _PROSE,
    }.items()
    for name in names.split()
}


class Token(NamedTuple):
    text: str
    line: int


def is_prose(path: str) -> bool:
    return _syntax_of(path, "") is _PROSE


def meaning_of(path: str, text: str) -> str:
    """A digest that spacing, comments, docstrings, quotes and Python's parameter types leave as it is."""
    return digest("\0".join(token.text for token in tokens_of(path, text)))


def tokens_of(path: str, text: str) -> tuple[Token, ...]:
    return _tokens(_syntax_of(path, text), text, is_stub=path.endswith(".pyi"))


def ends_phrase(tokens: tuple[Token, ...], end: int) -> bool:
    """Whether nothing after `tokens[:end]` carries on its expression."""
    return end == len(tokens) or tokens[end].text in _ENDS or tokens[end].line != tokens[end - 1].line


def list_goes_on(tokens: tuple[Token, ...], start: int, end: int) -> bool:
    """Whether the span ends inside a list that has a further plain item on that line."""
    if end + 1 >= len(tokens) or tokens[end].text != "," or _starts_phrase(tokens, end + 1):
        return False
    return tokens[end + 1].text not in _ENDS and any(each.text in (",", *_OPENERS) for each in tokens[start:end])


def phrases_of(tokens: tuple[Token, ...]) -> list[tuple[int, int]]:
    """The span of each line, and of each `key = value` where a line has several."""
    starts = [0, *(at for at in range(1, len(tokens)) if _starts_phrase(tokens, at))]
    spans = []
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True):
        kept = [at for at in range(start, end) if tokens[at].text not in (*_ENDS, _INDENT, _DEDENT)]
        spans += [(kept[0], kept[-1] + 1)] if kept else []
    return spans


def _starts_phrase(tokens: tuple[Token, ...], at: int) -> bool:
    has_key = tokens[at - 1].text in (",", ";") and any(each.text in ("=", ":") for each in tokens[at : at + 2])
    return has_key or tokens[at].line != tokens[at - 1].line


def _syntax_of(path: str, text: str) -> _Syntax:
    file = PurePosixPath(path.lower())
    first = text[:80].partition("\n")[0]
    script = (_PYTHON if "python" in first else _SHELL if "sh" in first else None) if first[:2] == "#!" else None
    return _SYNTAXES.get(file.suffix) or _SYNTAXES.get(file.stem) or script or _UNKNOWN


@cache
def _lexer(syntax: _Syntax) -> re.Pattern[str]:
    return re.compile(rf"(?P<skip>\\\n|{syntax.comment})|(?P<line>\n[ \t]*)|(?P<string>{syntax.string})|{syntax.word}")


@lru_cache(maxsize=4)  # a memory's checks share it
def _tokens(syntax: _Syntax, text: str, *, is_stub: bool) -> tuple[Token, ...]:
    tokens = _lex(syntax, text)
    if syntax is _PYTHON:
        tokens = _without_docstrings(tokens if is_stub else _without_annotations(tokens))
    tokens = _without_spare_punctuation(tokens, keeps_tuples=syntax is _PYTHON)
    if syntax.optional_semicolons:
        tokens = [token for at, token in enumerate(tokens) if token.text != ";" or not _ends_line(tokens, at)]
    if syntax.optional_key_quotes:
        tokens = _without_key_quotes(tokens)
    return tuple(tokens)


def _ends_line(tokens: list[Token], at: int) -> bool:
    return at + 1 == len(tokens) or tokens[at + 1].line != tokens[at].line or tokens[at + 1].text == "}"


def _lex(syntax: _Syntax, text: str) -> list[Token]:
    tokens: list[Token] = []
    line, depth, indent, indents = 0, 0, None, [0]
    for found in _lexer(syntax).finditer(text):
        word = found[0]
        if found.lastgroup == "line":
            indent = len(word) - 1
        elif found.lastgroup != "skip":
            if indent is not None and syntax.lines and tokens and not depth:
                tokens.append(Token(_NEWLINE, tokens[-1].line))
                while syntax.indents and indent < indents[-1]:
                    indents.pop()
                    tokens.append(Token(_DEDENT, line))
                if syntax.indents and indent > indents[-1]:
                    indents.append(indent)
                    tokens.append(Token(_INDENT, line))
            indent = None
            if syntax is not _SHELL:
                depth = max(depth + (word in _OPENERS) - (word in _CLOSERS), 0)
            requoted = found.lastgroup == "string" and syntax.either_quote
            tokens.append(Token(_requoted(word) if requoted else word, line))
        line += word.count("\n")
    return tokens


def _requoted(string: str) -> str:
    if "#{" in string:  # Ruby fills it in between double quotes only
        return string
    return string.replace("\\'", "'").replace('\\"', '"').replace("'", '"')


def _without_key_quotes(tokens: list[Token]) -> list[Token]:
    kept = list(tokens)
    for at in range(1, len(tokens) - 1):
        is_key = tokens[at + 1].text == ":" and tokens[at - 1].text in ("{", ",")
        if is_key and (name := tokens[at].text.strip('"')).isidentifier():
            kept[at] = Token(name, tokens[at].line)
    return kept


def _without_docstrings(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    skip = False
    for at, token in enumerate(tokens):
        starts = not at or tokens[at - 1].text.startswith(_NEWLINE)
        ends = at + 1 == len(tokens) or tokens[at + 1].text == _NEWLINE
        is_docstring = starts and ends and token.text.lstrip("rRuU").startswith('"')
        if not (skip or is_docstring):
            kept.append(token)
        skip = is_docstring
    return kept


def _without_annotations(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    depth, in_signature, skipping = 0, False, False
    for at, token in enumerate(tokens):
        word = token.text
        depth += (word in _OPENERS) - (word in _CLOSERS)
        if word == "def":
            depth, in_signature = 0, True
        elif in_signature and depth == 0:
            in_signature = word != ":"
            skipping = in_signature and (word == "-" or (skipping and word != ")"))
        elif in_signature and depth == 1 and word in (":", "=", ","):
            is_return_type = skipping and kept[-1].text == ")"
            is_parameter = word == ":" and tokens[at - 2].text in ("(", ",", "*")
            skipping = is_return_type or is_parameter
        if not skipping:
            kept.append(token)
    return kept


def _without_spare_punctuation(tokens: list[Token], *, keeps_tuples: bool) -> list[Token]:
    """Less the trailing commas and the outer parentheses that come and go as lines are wrapped."""
    spare: set[int] = set()
    opened: list[int] = []
    commas: dict[int, int] = {}
    for at, (word, _) in enumerate(tokens):
        if word in _OPENERS:
            opened.append(at)
        elif word == "," and opened:
            commas[opened[-1]] = commas.get(opened[-1], 0) + 1
        elif word in _CLOSERS and opened:
            start = opened.pop()
            before = tokens[start - 1].text if start else _NEWLINE
            after = tokens[at + 1].text if at + 1 < len(tokens) else _NEWLINE
            is_call = before in _CLOSERS or (before.isidentifier() and before not in _KEYWORDS)
            is_tuple = keeps_tuples and commas.get(start) == 1 and word != "}" and is_call == (word == "]")
            if tokens[at - 1].text == "," and not is_tuple:
                spare.add(at - 1)
            starts_statement = after == "}" or after.isidentifier()
            is_whole = before in _BEFORE_EXPRESSION and (
                after in _AFTER_EXPRESSION or (_ends_line(tokens, at) and starts_statement)
            )
            is_bare_tuple = keeps_tuples and before in ("=", "return", "yield") and after == _NEWLINE
            is_whole = is_whole and (start not in commas or before == "import" or is_bare_tuple)
            if word == ")" and at > start + 1 and (is_whole or (after == "=>" and at == start + 2)):
                spare.update((start, at))
    return [token for at, token in enumerate(tokens) if at not in spare]
