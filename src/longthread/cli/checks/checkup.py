"""Running every check. One that breaks is a finding, and stops no other."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from longthread.cli.checks import agents, background, process, storage
from longthread.cli.checks.findings import Finding, Patient
from longthread.config.home import Home

Check = Callable[[Patient], Iterator[Finding]]

# The first two find out what the others may rely on.
CHECKS: dict[str, Check] = {
    "config": process.check_config,
    "store": storage.check_store,
    "daemon": process.check_daemon,
    "agents": agents.check_agents,
    "search": storage.check_search,
    "models": background.check_models,
    "backlog": background.check_backlog,
    "disk": storage.check_disk,
    "modes": storage.check_modes,
}


class Result(NamedTuple):
    check: str
    finding: Finding
    fixed: bool = False

    @property
    def is_error(self) -> bool:
        return self.finding.level == "error" and not self.fixed


def examine(home: Home, environment: Mapping[str, str], *, fix: bool = False) -> list[Result]:
    patient = Patient(home, environment)
    try:
        return [
            Result(name, finding, fix and _repaired(finding))
            for name, check in CHECKS.items()
            for finding in _survived(check, patient)
        ]
    finally:
        if patient.database:
            patient.database.close()


def _survived(check: Check, patient: Patient) -> Iterator[Finding]:
    try:
        yield from check(patient)
    except Exception as fault:
        fix = "Fix the other errors first. If this one stays, report it with `longthread doctor --issue`."
        yield Finding("error", f"The check broke off with {type(fault).__name__}.", fix, str(fault))


def _repaired(finding: Finding) -> bool:
    if not finding.repair:
        return False
    try:
        finding.repair()
    except OSError:  # the finding then stands, with the fix to do by hand
        return False
    return True
