"""Reading the caller's checkout at a fold, so that the view shows no text that a file has lost."""

import os
import stat
from pathlib import Path

from longthread.core.folding.paths import locate

_LARGEST_FILE = 2_000_000  # bytes
_MOST_BYTES, _MOST_FILES = 16_000_000, 400  # for one fold


class CheckoutReader:
    """A `Witness`. It reads only regular files inside the checkout, each once, and never raises."""

    def __init__(self, checkout: str, stated_directory: str) -> None:
        self._checkout, self._stated = checkout, stated_directory
        self._root = Path(os.path.realpath(checkout))
        self._texts: dict[str, str | None] = {}
        self._bytes_left = _MOST_BYTES

    def __call__(self, path: str) -> str | None:
        if path not in self._texts and len(self._texts) < _MOST_FILES:
            try:
                self._texts[path] = self._read(path)
            except (FileNotFoundError, NotADirectoryError):
                # Unless the agent says where it works, a relative path may start in any folder of the checkout.
                is_gone = os.path.isdir(self._root) and bool(self._stated or os.path.isabs(path))  # noqa: PTH112, PTH117
                self._texts[path] = "" if is_gone else None
            except (OSError, ValueError):
                self._texts[path] = None
        return self._texts.get(path)

    def _read(self, path: str) -> str | None:
        located = Path(os.path.expanduser(locate(path, self._stated or self._checkout)))  # noqa: PTH111 (it never raises)
        # Look at no path outside, not even for links: it may be on a mount that hangs.
        if not (located.is_relative_to(self._checkout) or located.is_relative_to(self._root)):
            return None
        file = Path(os.path.realpath(located))
        if not file.is_relative_to(self._root):
            return None
        status = file.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > min(_LARGEST_FILE, self._bytes_left):
            return None
        self._bytes_left -= status.st_size
        return file.read_bytes().decode(errors="replace")
