"""Finding an installed agent. Many are not on PATH, least of all on that of a service or a desktop app."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from longthread.agents.table import AGENTS, INSTALLABLE
from longthread.errors import UserError

Kind = Literal[
    "PATH", "own installer", "npm", "pnpm", "bun", "volta", "nvm", "fnm", "Homebrew", "IDE extension", "desktop app"
]

# Folders that may hold any agent's program, as patterns inside the home folder.
_IN_HOME: dict[Kind, tuple[str, ...]] = {
    "own installer": (".local/bin", ".claude/local", ".opencode/bin"),
    "npm": (".npm-global/bin", ".npm-packages/bin", "AppData/Roaming/npm"),
    "pnpm": (".local/share/pnpm", "Library/pnpm"),
    "bun": (".bun/bin",),
    "volta": (".volta/bin",),
    "nvm": (".nvm/versions/node/*/bin", ".config/nvm/versions/node/*/bin"),
    "fnm": (".local/share/fnm/node-versions/*/installation/bin",),
    "Homebrew": (".linuxbrew/bin",),
}
_BY_VARIABLE: dict[str, tuple[Kind, str]] = {
    "NPM_CONFIG_PREFIX": ("npm", "bin"),
    "npm_config_prefix": ("npm", "bin"),
    "BUN_INSTALL": ("bun", "bin"),
    "VOLTA_HOME": ("volta", "bin"),
    "NVM_DIR": ("nvm", "versions/node/*/bin"),
    "HOMEBREW_PREFIX": ("Homebrew", "bin"),
}
_HOMEBREW = (
    "opt/homebrew/bin",
    "home/linuxbrew/.linuxbrew/bin",
    *(["usr/local/bin"] if sys.platform == "darwin" else []),
)

_EDITORS = (".vscode", ".vscode-insiders", ".vscode-server", ".vscode-oss", ".cursor", ".cursor-server", ".windsurf")


@dataclass(frozen=True)
class Installation:
    agent: str
    kind: Kind
    path: Path

    @property
    def is_program(self) -> bool:
        """Whether `run` can start it. The others go through the proxy by `install`."""
        return self.kind not in ("IDE extension", "desktop app")

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        """A script from npm needs the `node` that lies beside it."""
        if self.kind == "PATH":
            return dict(base)
        return {**base, "PATH": os.pathsep.join(filter(None, [base.get("PATH", os.defpath), str(self.path.parent)]))}

    def describe(self) -> str:
        return f"{self.path} ({'on PATH' if self.kind == 'PATH' else self.kind})"


def find_installations(agent: str, environment: Mapping[str, str], root: Path = Path("/")) -> list[Installation]:
    """The one on PATH first, then other programs, then extensions and apps. Nothing is run."""
    found: dict[str, Installation] = {}
    for kind, path in _candidates(agent, environment, root):
        found.setdefault(os.path.realpath(path), Installation(agent, kind, path))
    return list(found.values())


def find_agents(environment: Mapping[str, str]) -> dict[str, list[Installation]]:
    """Of the agents that `install` knows, those that are here."""
    return {agent: found for agent in INSTALLABLE if (found := find_installations(agent, environment))}


def find_program(agent: str, environment: Mapping[str, str]) -> Installation:
    found = find_installations(agent, environment)
    if found and found[0].is_program:
        return found[0]
    get_it = f"`npm install -g {AGENTS[agent].npm_package}`"
    if found:
        raise UserError(
            f"`{agent}` is here only as {found[0].describe()}. Use `longthread install {agent}` for that, "
            f"or get the command with {get_it}."
        )
    raise UserError(f"`{agent}` is not on your PATH, nor where installers put it. Install it with {get_it}.")


def _candidates(agent: str, environment: Mapping[str, str], root: Path) -> Iterator[tuple[Kind, Path]]:
    home = Path(environment.get("HOME") or Path.home())
    if program := shutil.which(agent, path=environment.get("PATH", os.defpath)):
        yield "PATH", Path(program)
    for kind, folder in _program_folders(environment, home, root):
        if program := shutil.which(folder / agent):
            yield kind, Path(program)
    extension = AGENTS[agent].ide_extension
    for editor in _EDITORS if extension else ():
        yield from (("IDE extension", path) for path in _newest_first(home / editor / "extensions", extension)[:1])
    for pattern in AGENTS[agent].desktop_apps:
        yield from (("desktop app", path) for base in (home, root) for path in _newest_first(base, pattern))


def _program_folders(environment: Mapping[str, str], home: Path, root: Path) -> Iterator[tuple[Kind, Path]]:
    places: list[tuple[Kind, Path, str]] = [
        (kind, Path(environment[name]), pattern)
        for name, (kind, pattern) in _BY_VARIABLE.items()
        if environment.get(name)
    ]
    places += [(kind, home, pattern) for kind, patterns in _IN_HOME.items() for pattern in patterns]
    places += [("npm", prefix, "bin") for prefix in _npm_prefixes(home)]
    places += [("Homebrew", root, pattern) for pattern in _HOMEBREW]
    # A relative one would name a folder of whichever repository is open.
    return (
        (kind, folder)
        for kind, base, pattern in places
        if base.is_absolute()
        for folder in _newest_first(base, pattern)
    )


def _npm_prefixes(home: Path) -> list[Path]:
    try:
        text = (home / ".npmrc").read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return []
    prefixes = [value.strip().strip("\"'") for value in re.findall(r"^[ \t]*+prefix[ \t]*+=(.+)", text, re.MULTILINE)]
    return [home / re.sub(r"^(?:~|\$\{HOME\})/", "", prefix) for prefix in prefixes]


def _newest_first(base: Path, pattern: str) -> list[Path]:
    try:
        paths = list(base.glob(pattern))
    except OSError:
        return []
    return sorted(
        paths, key=lambda path: [int(number) for number in re.findall(r"\d+", str(path), re.ASCII)], reverse=True
    )
