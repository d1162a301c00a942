"""Check that every regular expression in the package takes linear time: `python benchmarks/patterns.py [MODULE...]`.

Each one meets texts that repeat its own pieces and then fail to match. It exits with 1 if four times the text takes
over ten times as long. Patterns that are built inside a function are not seen.
"""

import ast
import importlib
import random
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from regex_samples import parse, pumps

import longthread

_SIZE = 3_000  # characters
_SUSPECT, _NOISE, _HOPELESS = 0.0005, 0.03, 1.0  # seconds
_SCANS = {"search", "sub", "subn", "split", "findall", "finditer"}
_ANCHORED = {"match", "fullmatch"}


class Use(NamedTuple):
    place: str
    pattern: re.Pattern[Any]
    methods: set[str]


def uses() -> Iterator[Use]:
    root = Path(longthread.__file__).parent
    for path in sorted(root.rglob("*.py")):
        if "migrations" in path.parts or not re.search("^import re$", source := path.read_text(), re.MULTILINE):
            continue
        name = path.relative_to(root.parent).with_suffix("").as_posix().replace("/", ".").removesuffix(".__init__")
        for variable, value in vars(importlib.import_module(name)).items():
            passed_on = re.findall(r"\b(?!re\.)[a-z]+\.(\w+)\(", source)  # what may be called on it under another name
            methods = set(re.findall(rf"\b{variable}\.(\w+)", source) or passed_on)
            yield from (Use(f"{name}.{variable}", pattern, methods) for pattern in _patterns_in(value))
        for call in ast.walk(ast.parse(source)):
            match call:
                case ast.Call(ast.Attribute(ast.Name("re"), method), [ast.Constant(str() | bytes() as text), *_]):
                    if method in _SCANS | _ANCHORED:
                        yield Use(f"{name}:{call.lineno}", re.compile(text), {method})


def _patterns_in(value: object, depth: int = 3) -> Iterator[re.Pattern[Any]]:
    if isinstance(value, re.Pattern):
        yield value
    elif depth and isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _patterns_in(item, depth - 1)


def attacks(pattern: re.Pattern[Any]) -> Iterator[tuple[str, str]]:
    """A start, and a piece to repeat after it."""
    source = pattern.pattern.decode("latin-1") if isinstance(pattern.pattern, bytes) else pattern.pattern
    for before, piece in dict.fromkeys(pumps(parse(source, pattern.flags), random.Random(0))):
        yield from [(before, piece), ("", before + piece), ("", f"{before}{piece}\n")]


def seconds(use: Use, start: str, piece: str, size: int) -> float:
    text: Any = start + piece * (size // len(piece)) + "\0\n\0"
    text = text.encode() if isinstance(use.pattern.pattern, bytes) else text
    anchored = use.methods & _ANCHORED and not use.methods & _SCANS
    run: Callable[[Any], object] = getattr(use.pattern, min(use.methods & _ANCHORED) if anchored else "findall")
    began = time.thread_time()
    signal.setitimer(signal.ITIMER_REAL, _HOPELESS)
    try:
        run(text)
    except KeyboardInterrupt:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return time.thread_time() - began


def fault_of(use: Use) -> str:
    for start, piece in attacks(use.pattern):
        if seconds(use, start, piece, _SIZE) > _SUSPECT:
            short, long = (min(seconds(use, start, piece, size) for _ in range(2)) for size in (_SIZE * 4, _SIZE * 16))
            if long >= max(short * 10, _NOISE):
                return f"{use.place}: {start!r} and {piece!r} for {_SIZE * 16:,} characters take {long:.2f} s"
    return ""


def main() -> int:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    found = [use for use in uses() if any(part in use.place for part in sys.argv[1:] or [""])]
    faults = list(filter(None, map(fault_of, found)))
    print(*faults, f"{len(found)} patterns, {len(faults)} not linear", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
