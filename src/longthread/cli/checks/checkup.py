"""Running every check. One that breaks is a finding, and stops no other."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from longthread.cli.checks import agents, background, process, storage
from longthread.cli.checks.findings import Finding, Patient
from longthread.config.home import Home
from longthread.errors import UserError

Check = Callable[[Patient], Iterator[Finding]]

# The first two find out what the others may rely on.
CHECKS: dict[str, Check] = {
    "config": process.check_config,
    "store": storage.check_store,
    "backups": storage.check_backups,
    "daemon": process.check_daemon,
    "agents": agents.check_agents,
    "search": storage.check_search,
    "models": background.check_models,
    "backlog": background.check_backlog,
    "disk": storage.check_disk,
    "modes": storage.check_modes,
}


class Checked(NamedTuple):
    check: str
    finding: Finding
    fixed: bool = False
    outcome: str = ""  # what the repair did, or why it could not

    @property
    def is_error(self) -> bool:
        return self.finding.level == "error" and not self.fixed


def examine(home: Home, environment: Mapping[str, str], *, fix: bool = False) -> list[Checked]:
    patient = Patient(home, environment)
    try:
        return [
            Checked(name, finding, *(_repair(finding) if fix else (False, "")))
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


def _repair(finding: Finding) -> tuple[bool, str]:
    if not finding.repair:
        return False, ""
    try:
        return True, finding.repair() or ""
    except (OSError, UserError) as fault:  # the finding then stands, with the fix to do by hand
        return False, str(fault)
