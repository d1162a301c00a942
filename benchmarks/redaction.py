"""Measure the redaction rules: `python benchmarks/redaction.py [--rules gitleaks.toml] [--sessions FOLDER]`.

- Found: secrets are drawn at random from each pattern in gitleaks' `config/gitleaks.toml`. One with a form of its own
  is put into a sentence. One that gitleaks knows only beside a vendor's name is assigned to the name of its rule.
- False alarms: whatever is redacted in gzipped JSON lines of real sessions whose keys have been taken out.
"""

import gzip
import json
import random
import re
import time
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from regex_samples import parse, sample

from longthread.redaction import redact
from longthread.redaction.rules import find_secrets

_DRAWS = 21
_NO_SECRET = re.compile(r"-id$|-pub(?:lic)?-")  # ids and public keys
_NEEDS_CONTEXT = {"curl-auth-header", "curl-auth-user", "kubernetes-secret-yaml", "nuget-config-password"}
_ASSIGNMENTS = ("export {upper}={secret}", '"{lower}": "{secret}",', "{lower}: {secret}")


def _group(tree: Any, number: int) -> Any:
    for operation, value in tree:
        if str(operation) == "SUBPATTERN" and value[0] == number:
            return value[-1]
    return None


def texts_for(rule: dict[str, Any], chance: random.Random) -> Iterator[tuple[str, str]]:
    """Each with its secret. Go allows a flag in the middle of a pattern, and Python does not."""
    source = rule["regex"].replace("(?i)", "").replace("[[:alnum:]]", "[A-Za-z0-9]").replace(r"\z", r"\Z")
    tree, is_assigned = parse(source, re.ASCII), "(?:=|>|" in source
    inner = _group(tree, rule.get("secretGroup", 1)) if is_assigned else None
    for draw in range(_DRAWS):
        secret = sample(inner or tree, chance, extra=20).strip("`'\" \t\r\n;<>(),:\\")
        name = rule["id"].replace("-", "_")
        form = _ASSIGNMENTS[draw % len(_ASSIGNMENTS)] if inner else "Use {secret} for this."
        yield form.format(upper=name.upper(), lower=name, secret=secret), secret


def measure_finding(path: Path) -> None:
    rules = [rule for rule in tomllib.loads(path.read_text())["rules"] if "regex" in rule]
    drawn = [rule for rule in rules if not _NO_SECRET.search(rule["id"]) and rule["id"] not in _NEEDS_CONTEXT]
    chance, missed = random.Random(0), Counter[str]()
    for rule in drawn:
        for text, secret in texts_for(rule, chance):
            left = redact(text).replace("[redacted]", "")
            missed[rule["id"]] += len(text) - len(left) < len(secret) / 2
    total = len(drawn) * _DRAWS
    click.echo(f"Rules: {len(drawn)} of {len(rules)}; the others are for ids, public keys or a file's structure.")
    click.echo(f"Found: {total - missed.total():,} of {total:,} secrets ({1 - missed.total() / total:.1%}).")
    click.echo("Missed: " + ", ".join(f"{name} {count}" for name, count in (+missed).most_common()))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def measure_false_alarms(files: list[Path], *, show: bool) -> None:
    lines = (line for file in files for line in gzip.decompress(file.read_bytes()).splitlines())
    texts = [text for line in lines for text in _strings(json.loads(line))]
    began = time.process_time()
    hits = [(text[max(start - 40, 0) : start], text[start:end]) for text in texts for start, end in find_secrets(text)]
    seconds, size = time.process_time() - began, sum(map(len, texts)) / 1e6
    distinct = {value: before for before, value in hits}
    click.echo(f"In {len(files)} sessions of {size:.1f} million characters: {len(distinct)} distinct values redacted.")
    click.echo(f"Speed: {size / seconds:.1f} million characters a second.")
    for value, before in distinct.items() if show else ():
        click.echo(f"  {before!r} {value[:60]!r}")


@click.command()
@click.option("--rules", type=click.Path(path_type=Path), default="gitleaks.toml")
@click.option("--sessions", type=click.Path(path_type=Path), default="../shared/data/sessions")
@click.option("--show", is_flag=True, help="Print what was redacted in the sessions.")
def main(rules: Path, sessions: Path, show: bool) -> None:
    warnings.simplefilter("ignore", FutureWarning)
    if rules.is_file():
        measure_finding(rules)
    else:
        click.echo(f"Skipped what is found: there is no {rules}. Give --rules the config/gitleaks.toml of gitleaks.")
    if files := sorted(sessions.glob("*.jsonl.gz")):
        measure_false_alarms(files, show=show)
    else:
        click.echo(f"Skipped false alarms: there are no sessions in {sessions}.")


if __name__ == "__main__":
    main()
