"""The model's view of the repository: tracked files, read only."""

from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice

from longthread.background.llm import Refusal
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.redaction import redact

_PAGE_LINES, _MOST_PATHS, _MOST_HITS = 300, 300, 60
_LONGEST_LINE, _LONGEST_ANSWER = 400, 16_000  # characters


def tracked_text(tree: WorkingTree, path: str) -> str | None:
    """Redacted, as a model sees it. A link is never followed, since its target may be untracked or outside."""
    text = tree.read(path) if path in tree.tracked else None
    return None if text is None or "\0" in text else redact(text)


def required_text(tree: WorkingTree, path: str) -> str:
    if (text := tracked_text(tree, path)) is None:
        raise Refusal(f"{path[:200]!r} is not a tracked text file. Give its path from the root, as list_files does.")
    return text


class Reader:
    def __init__(self, tree: WorkingTree) -> None:
        self._tree = tree

    def tools(self) -> list[Callable[..., object]]:
        return [self.list_files, self.search_files, self.read_file]

    def list_files(self, pattern: str = "*") -> str:
        """List the repository's files. `pattern` is a folder, or a glob over the whole path such as `src/*.py`."""
        return _page(self._paths(pattern), _MOST_PATHS, "Narrow the pattern.") or "No file matches."

    def search_files(self, text: str, pattern: str = "*") -> str:
        """Find the lines that hold `text`, in any case. It is not a regular expression. `pattern` limits the files."""
        if not text.strip():
            raise Refusal("Give some text to look for.")
        return _page(self._hits(text.lower(), pattern), _MOST_HITS, "Narrow the search.") or "No line matches."

    def read_file(self, path: str, first_line: int = 1) -> str:
        """Read a page of a file, with line numbers."""
        lines = enumerate(required_text(self._tree, path).split("\n"), 1)
        numbered = (f"{number}: {line}" for number, line in lines if number >= first_line)
        return _page(numbered, _PAGE_LINES, "Read on with first_line.") or "The file ends before that line."

    def _paths(self, pattern: str) -> list[str]:
        patterns = pattern, pattern.replace("**/", ""), f"{pattern.rstrip('/')}/*"
        return sorted(
            path for path in self._tree.tracked if pattern in ("", ".") or any(fnmatchcase(path, p) for p in patterns)
        )

    def _hits(self, text: str, pattern: str) -> Iterator[str]:
        for path in self._paths(pattern):
            if text in (self._tree.read(path) or "").lower():  # redacting every file would be slow
                lines = enumerate((tracked_text(self._tree, path) or "").split("\n"), 1)
                yield from (f"{path}:{number}: {line.strip()}" for number, line in lines if text in line.lower())


def _page(lines: Iterable[str], most: int, advice: str) -> str:
    shown: list[str] = []
    room = _LONGEST_ANSWER
    for line in islice(lines, most + 1):
        if len(shown) == most or room <= 0:
            return "\n".join([*shown, f"[There is more. {advice}]"])
        shown.append(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [cut]")
        room -= len(shown[-1])
    return "\n".join(shown)
