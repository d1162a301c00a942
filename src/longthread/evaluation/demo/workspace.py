"""A small real project with a bug in every module, and the tools that an agent works on it with."""

import shlex
import subprocess
import sys
from pathlib import Path

from longthread.evaluation.simulator import Call, Result, Tool

REGIONS = tuple(f"region_{number:02}" for number in range(1, 51))
TOOLS = (
    Tool("read", "Read the file at `path`."),
    Tool("edit", "Replace `oldText` with `newText` in the file at `path`."),
    Tool("bash", "Run `command` in the project's folder."),
)
BUG, FIX = "// 100", "/ 100"
_PRODUCTS = 150

# Its keys are random and written nowhere, so only the conversation ever knows them.
_SNAPSHOT = """\
import secrets

for shard in range(200):
    print(f"shard {shard:03} saved, restore key {secrets.token_hex(8)}")
"""

_CHECK = """\
import importlib
import sys

failures = 0
for region in sys.argv[1:]:
    module = importlib.import_module(region)
    for product, rate in module.RATES.items():
        got, expected = module.tax(product, 199), round(199 * rate / 100)
        failures += got != expected
        if got != expected:
            print(f"FAIL {region}: the tax on {product} at {rate}% of 199 cents is {got}, but should be {expected}")
print(f"{failures} checks failed" if failures else "All checks passed")
sys.exit(bool(failures))
"""


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir()
        (root / "snapshot.py").write_text(_SNAPSHOT)
        (root / "check.py").write_text(_CHECK)
        for region in REGIONS:
            (root / f"{region}.py").write_text(_module(region))

    def run(self, call: Call) -> Result:
        arguments = call.input
        if call.name == "bash":
            return self._python(call.id, *shlex.split(arguments["command"])[1:])
        path = self.root / arguments["path"]
        text = path.read_text()
        if call.name == "read":
            return Result(call.id, text)
        if text.count(arguments["oldText"]) != 1:
            return Result(call.id, "The old text must occur exactly once.", is_error=True)
        path.write_text(text.replace(arguments["oldText"], arguments["newText"]))
        return Result(call.id, f"Edited {arguments['path']}.")

    def passes(self) -> bool:
        return not self._python("", "check.py", *REGIONS).is_error

    def _python(self, call_id: str, *arguments: str) -> Result:
        """Every command of the demo is `python ...`; this runs it with the interpreter that is sure to exist."""
        done = subprocess.run([sys.executable, "-BSE", *arguments], cwd=self.root, capture_output=True, text=True)
        return Result(call_id, done.stdout + done.stderr, is_error=done.returncode != 0)


def _module(region: str) -> str:
    rates = "".join(f'    "{region}-product-{index:03}": {5 + index * 7 % 20},\n' for index in range(_PRODUCTS))
    return (
        f'"""Sales tax in {region}."""\n\nRATES = {{\n{rates}}}\n\n\n'
        f"def tax(product, cents):\n    return round(cents * RATES[product] {BUG})  # {region}\n"
    )
