"""Checks of each agent: where it is, and whether what `install` wrote still holds."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from longthread.agents.discovery import Installation, find_installations
from longthread.agents.install.installer import Installer
from longthread.agents.table import AGENTS, INSTALLABLE
from longthread.cli.checks.findings import Finding, Patient
from longthread.errors import UserError

_INSTALLED_URL = re.compile(r"(http://127\.0\.0\.1:\d+/\w+)/[\w.-]+/any\b")


def check_agents(patient: Patient) -> Iterator[Finding]:
    absent, any_installed = [], False
    for agent in INSTALLABLE:
        found = find_installations(agent, patient.environment)
        try:
            installer = Installer(patient.home, agent, patient.environment)
            if installer.is_installed:
                any_installed = True
                yield _check_install(patient, agent, installer)
            elif found:
                yield _not_installed(found[0])
            else:
                absent.append(agent)
        except UserError as fault:
            fix = f"Run `longthread install {agent}`, which names the cause."
            yield Finding("error", f"The wiring of {agent} cannot be read.", fix, str(fault))
    run_only = [find_installations(agent, patient.environment) for agent in AGENTS if agent not in INSTALLABLE]
    yield from (_not_installed(found[0]) for found in run_only if found)
    if len(absent) == len(INSTALLABLE) and not any(run_only):
        fix = f"Install one of {', '.join(AGENTS)}, or give another client the URL from `longthread url PROVIDER`."
        yield Finding("warning", "No agent was found.", fix)
    elif absent:
        yield Finding("ok", f"Not found: {', '.join(absent)}.")
    if any_installed and _is_behind_a_proxy(patient):
        summary = "An HTTP proxy is set, and an installed agent would send it what is meant for the daemon."
        yield Finding("warning", summary, "Add 127.0.0.1 to NO_PROXY.")


def _not_installed(found: Installation) -> Finding:
    agent = found.agent
    if found.is_program:
        return Finding("ok", f"{agent} is at {found.describe()}. `longthread run {agent}` starts it.")
    summary = f"{agent} is at {found.describe()}, and does not go through longthread."
    return Finding("warning", summary, f"Run `longthread install {agent}`.")


def _check_install(patient: Patient, agent: str, installer: Installer) -> Finding:
    """`--fix` does not install again: this shell's variables could give the agent another upstream."""
    if not (patient.config and patient.database):
        summary = f"The wiring of {agent} cannot be checked without a sound config and store."
        return Finding("warning", summary, f"Fix any errors in those, then run `longthread install {agent}`.")
    if not (stale := installer.stale_files()):
        return Finding("ok", f"{agent} goes through longthread, as set in {installer.folder}.")
    fix = f"Run `longthread install {agent}`."
    if misled := [path for path in stale if _daemon_urls(path) - {patient.home.daemon_url()}]:
        return Finding("error", f"{agent} is sent to an old port or token by {misled[0]}.", fix)
    return Finding("warning", f"The wiring of {agent} is out of date in {', '.join(map(str, stale))}.", fix)


def _daemon_urls(path: Path) -> set[str]:
    return set(_INSTALLED_URL.findall(path.read_text(encoding="utf-8"))) if path.exists() else set()


def _is_behind_a_proxy(patient: Patient) -> bool:
    def variable(name: str) -> str:
        return patient.environment.get(name) or patient.environment.get(name.upper(), "")

    is_exempt = proxy_bypass_environment("127.0.0.1", {"no": variable("no_proxy")})
    return bool(variable("http_proxy") or variable("all_proxy")) and not is_exempt
