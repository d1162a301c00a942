"""Reading and writing what belongs to the user."""

import shutil
import tempfile
from pathlib import Path

import webencodings


def decode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or whatever a byte order mark names: PowerShell writes UTF-16."""
    text: str = webencodings.decode(data, "utf-8", errors)[0]
    return text


def replace_file(path: Path, text: str) -> None:
    """Through a link, with the mode kept, and never seen half written. A new file is private."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        draft.write_bytes(text.encode())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
