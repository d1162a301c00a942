"""What a command or a search printed. It may quote files, and loses those lines when the files change."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from longthread.core.folding.known_file import Excerpt

SCRAP = 160  # characters; less of a longer text is no passage to read

_SEARCH_HIT = re.compile(r"(?P<path>[^\s:]{1,300}?)(?P<mark>[:-])\d{1,9}(?P=mark)(?P<text>.*)")
_PRINTED_PATTERN = re.compile(r"(?:^|[;&] *)(?:cat|head|tail|nl) (?:[^\s|;&*]++ )*+([^\s|;&*]*+\*[^\s|;&]*+)")
_LISTED_FILE = re.compile(r"^(?:[ AMD?]{1,2}\s)?([\w./@$-]{1,300}\.[A-Za-z]{1,5})(?::|$)", re.MULTILINE)


class Output(Struct, frozen=True):
    ref: int
    tool: str
    call: str  # the command, or the tool's arguments
    excerpts: list[Excerpt]  # numbered by the lines of the output
    whole: bool = True
    quotes_files: bool = False
    folder: str = ""  # in which the command ran
    files: list[str] = []  # if it printed nothing but lines of files: those files

    def mentions(self, name: str) -> bool:
        return self._asks_for(name) or any(name in excerpt.text for excerpt in self.excerpts)

    def _asks_for(self, name: str) -> bool:
        """Whether the call names the file, or prints it through a pattern, as `cat src/*.py` does."""
        patterns = _PRINTED_PATTERN.findall(self.call) if "*" in self.call else []
        return name in self.call or any(fnmatchcase(name, posixpath.basename(each)) for each in patterns)

    def without(self, is_stale: Callable[[str], object]) -> "Output":
        """The scraps between stale lines go too. A search hit is none, since it says where it stands."""
        parts = [part for excerpt in self.excerpts for part in excerpt.without(is_stale)]
        if parts == self.excerpts:
            return self
        parts = [part for part in parts if len(part.text) >= SCRAP or search_hit(part.text)]
        return replace(self, excerpts=parts, whole=False)

    def without_text(self, texts: list[str]) -> "Output":
        present = [text for text in texts if any(text in excerpt.text for excerpt in self.excerpts)]
        return self.without(lambda line: any(text in line for text in present)) if present else self

    def without_file(self, name: str) -> "Output":
        """A search names the file on each line. Of any other output we cannot tell which lines are the file's."""
        named = [line for line in self.lines() if name in line]
        if not self._asks_for(name) and all(map(search_hit, named)):
            return self.without(lambda line: name in line)
        return replace(self, excerpts=[])

    def lines(self) -> Iterator[str]:
        return (line for excerpt in self.excerpts for line in excerpt.text.split("\n"))


def files_named(text: str) -> Counter[str]:
    """The files in the output of a search or a listing, with the number of lines for each."""
    return Counter(path.removeprefix("./") for path in _LISTED_FILE.findall(text))


def search_hit(line: str) -> tuple[str, str] | None:
    """The path and the text in a line of `grep -n`."""
    hit = _SEARCH_HIT.match(line)
    return (hit["path"], hit["text"]) if hit else None
