"""The pages of the manual that are made from the code."""

import runpy
from pathlib import Path

SCRIPT = Path(__file__).parent.parent / "scripts" / "references.py"


def test_the_generated_pages_are_up_to_date():
    pages = runpy.run_path(str(SCRIPT))["pages"]()
    assert {path.name for path in pages} == {"commands.md", "configuration.md"}
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text, f"docs/{path.name} is stale. Run `make docs`."
