"""Our section of a file that is the user's. Everything outside it stays byte for byte."""

import os
import re
import shutil
from pathlib import Path

from longthread.errors import UserError
from longthread.git import digest

_BEGIN, _END = "<!-- longthread:begin", "<!-- longthread:end -->"
_SECTION = re.compile(rf"{_BEGIN}(?: (\w+))? -->((?:(?!{_BEGIN}).)*?){_END}", re.DOTALL)


class MarkedFile:
    """The opening mark holds a hash of what we wrote, which tells whether someone has edited it since."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.text = path.read_bytes().decode(errors="surrogateescape") if os.path.lexists(path) else None
        except OSError as fault:
            raise UserError(f"Cannot read {path}: {fault.strerror}. Check write_to in config.toml.") from None
        text = self.text or ""
        self._found = _SECTION.search(text)
        if path.is_symlink() or "\0" in text:
            raise UserError(f"{path} is a link, or is not UTF-8 text. Name another file in write_to in config.toml.")
        if not text.count(_BEGIN) == text.count(_END) == bool(self._found):
            raise UserError(f"{path} must have one `{_BEGIN} -->` and then one `{_END}`, or neither. Mend its marks.")
        self._newline = "\r\n" if "\r\n" in text else "\n"

    @property
    def section(self) -> str:
        """Our section of the file, with its marks. Empty if there is none."""
        return self._found[0] if self._found else ""

    @property
    def is_edited(self) -> bool:
        return bool(self._found and self._found[2].strip() and self._found[1] != _seal(self._found[2]))

    def section_for(self, body: str) -> str:
        body = body.replace("<!--", "&lt;!--")
        return f"{_BEGIN} {_seal(body)} -->\n{body}\n{_END}".replace("\n", self._newline)

    def put(self, section: str) -> tuple[str, str]:
        """Gives the piece of the file that went, and the piece that came."""
        old = self.section
        new = section if old else f"{self._newline if self.text else ''}{section}{self._newline}"
        self._write(self.text.replace(old, new) if self.text and old else (self.text or "") + new)
        return old, new

    def take_back(self, old: str, new: str, *, created: bool) -> bool:
        if new not in (self.text or ""):
            return False
        if created and self.text == new:
            self.path.unlink()
        else:
            self._write((self.text or "").replace(new, old))
        return True

    def _write(self, text: str) -> None:
        draft = self.path.with_name(f".{self.path.name}.longthread")
        try:
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                file.write(text.encode(errors="surrogateescape"))
            if self.text is not None:
                shutil.copymode(self.path, draft)
            draft.replace(self.path)
        except OSError as fault:
            raise UserError(f"Cannot write {self.path}: {fault.strerror}. Check write_to in config.toml.") from None


def _seal(body: str) -> str:
    return digest(" ".join(body.split()))[:8]  # a formatter may rewrap it
