"""Enough of the shell's grammar to list a script's commands, in one pass.

`shlex` will not do: it knows no here-documents, and does not say which words the shell would expand.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_OPERATOR = re.compile(r"&&|\|\||\|&|&>>?|\d?(?:<<<|<<-?|>>|>&|<&|>\||[<>])|[;&|()\n]")
_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*+(?:#[^\n]*)?")
_PLAIN = re.compile(r"[^ \t\r\n;&|()<>'\"\\$`*?\[\]{}]+")
_PLAIN_IN_QUOTES = re.compile(r'(?:[^"\\$`]|\\(?![\n"\\$`])|\$(?![\w{(@*#?!$-]))++')
_EXPANSION = re.compile(r"\$'(?:[^'\\]|\\.)*+'?|\$\{[^}]*\}?|\$\w+|\$[@*#?!$-]|`[^`]*`?|.", re.DOTALL)
_NESTING = re.compile(r"[()]|<<-? *['\"]?(\w+)")
_ASSIGNMENT = re.compile(r"\w+=")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac", "!", "*"}


class Word(NamedTuple):
    text: str  # with `*` for whatever the shell would expand
    exact: bool = True


@dataclass
class Command:
    joint: str = ";"  # the operator before it
    words: list[Word] = field(default_factory=list)
    redirects: list[tuple[str, Word]] = field(default_factory=list)
    document: Word | None = None

    @property
    def name(self) -> str:
        return self.words[0].text.rpartition("/")[2] if self.words else ""

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]


def pipelines_of(commands: list[Command]) -> list[list[Command]]:
    pipelines: list[list[Command]] = []
    for command in commands:
        if pipelines and command.joint in ("|", "|&"):
            pipelines[-1].append(command)
        else:
            pipelines.append([command])
    return pipelines


class Script:
    """`straight` says that there is no branch, loop, subshell or background job."""

    def __init__(self, source: str) -> None:
        self.commands = [Command()]
        self.straight = True
        self._source, self._at = source, 0
        self._awaited: list[tuple[Command, str, bool, bool]] = []
        while self._skip_blanks():
            if operator := self._take(_OPERATOR):
                self._operator(operator)
            else:
                self._add(self._word())
        self.commands = [command for command in self.commands if command.words or command.redirects]

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._source, self._at)
        self._at = match.end() if match else self._at
        return match[0] if match else ""

    def _skip_blanks(self) -> bool:
        self._take(_BLANK)
        return self._at < len(self._source)

    def _add(self, word: Word) -> None:
        words = self.commands[-1].words
        if not words and word.text in _KEYWORDS:
            self.straight = False
        elif words or not _ASSIGNMENT.match(word.text):
            words.append(word)

    def _operator(self, operator: str) -> None:
        command = self.commands[-1]
        if "<" in operator or ">" in operator:
            self._skip_blanks()
            start, target = self._at, self._word()
            if operator in ("<<", "<<-"):
                quoted = self._source[start : self._at] != target.text
                self._awaited.append((command, target.text, quoted, operator == "<<-"))
            else:
                command.redirects.append((operator, target))
            return
        self.straight &= operator not in ("(", ")", "&")
        if operator == "\n":
            for awaited in self._awaited:
                self._document(*awaited)
            self._awaited = []
        if operator != "\n" or command.words or command.redirects:
            self.commands.append(Command(operator if operator in ("&&", "||", "|", "|&") else ";"))

    def _document(self, command: Command, delimiter: str, quoted: bool, dedent: bool) -> None:
        lines: list[str] = []
        while self._at < len(self._source):
            line = self._until("\n")
            line = line.lstrip("\t") if dedent else line
            if line == delimiter:
                text = "".join(lines)
                command.document = Word(text, quoted or not any(mark in text for mark in "$`\\"))
                return
            lines.append(line + "\n")
        self.straight = False

    def _until(self, end: str) -> str:
        start, found = self._at, self._source.find(end, self._at)
        stop = len(self._source) if found < 0 else found
        self._at = stop + len(end)
        return self._source[start:stop]

    def _word(self) -> Word:
        pieces: list[str | None] = []  # None stands for an expansion
        in_quotes = False
        if self._source.startswith("~", self._at):
            pieces, self._at = [None], self._at + 1
        while self._at < len(self._source):
            character = self._source[self._at]
            if plain := self._take(_PLAIN_IN_QUOTES if in_quotes else _PLAIN):
                pieces.append(plain)
            elif character == '"':
                in_quotes, self._at = not in_quotes, self._at + 1
            elif character == "'":
                self._at += 1
                pieces.append(self._until("'"))
            elif character == "\\":
                pieces.append(self._source[self._at + 1 : self._at + 2].strip("\n"))
                self._at += 2
            elif character in "$`*?[]{}":
                self._skip_expansion()
                pieces.append(None)
            else:
                break
        self.straight &= not in_quotes and self._at <= len(self._source)
        return Word("".join("*" if piece is None else piece for piece in pieces), None not in pieces)

    def _skip_expansion(self) -> None:
        if not self._source.startswith("$(", self._at):
            self._take(_EXPANSION)
            return
        depth = 0
        while match := _NESTING.search(self._source, self._at):
            self._at = match.end()
            if match[1]:  # a commit message, say, whose brackets need not balance
                self._until(f"\n{match[1]}")
            elif not (depth := depth + (1 if match[0] == "(" else -1)):
                return
        self._at, self.straight = len(self._source), False
