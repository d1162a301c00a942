"""Checks of the store, the search index, the disk and the files' modes."""

import os
import shlex
import shutil
import sqlite3
import stat
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from longthread.admin.salvage.salvage import salvage
from longthread.cli.checks.findings import Finding, Patient, mebibytes
from longthread.errors import UserError
from longthread.knowledge.search.model import NO_RUNTIME, can_run, is_on_disk
from longthread.knowledge.search.sqlite.files import discard, index_path, indexed_projects
from longthread.store import backup_checksum, jobs
from longthread.store.connect import open_store, store_url
from longthread.store.copies import backups_of
from longthread.store.integrity import files_of, find_damage, is_newer, revision_of, size_of
from longthread.store.safeguards import is_lost
from longthread.store.sizes import store_bytes, used_bytes
from longthread.store.team import is_exposed

_TOO_LITTLE, _LITTLE = 100 << 20, 1 << 30  # free bytes
_OTHERS = stat.S_IRWXG | stat.S_IRWXO
# LONGTHREAD_HOME may name a folder that holds other things too, and those are not ours to change.
_PRIVATE = (
    "*token",
    "longthread.db*",
    "replaced-*",
    "backups",
    "daemon.log*",
    "search",
    "search/*.db*",
    "installs",
    "launch",
)
_SALVAGE = (
    "Close your agents, run `longthread stop`, then `longthread doctor --fix`. That saves what is readable, takes the "
    "rest from the newest backup, and keeps the damaged file."
)


def check_store(patient: Patient) -> Iterator[Finding]:
    try:
        is_team = bool(store_url(patient.home))
    except UserError:
        yield Finding("error", "The config does not say which store to open.", "Correct the config first.")
    else:
        yield from _check_team_store(patient) if is_team else _check_file(patient)


def _check_team_store(patient: Patient) -> Iterator[Finding]:
    try:
        patient.database = database = open_store(patient.home)
    except UserError as fault:
        yield Finding("error", "The team's store cannot be opened.", "See docs/teams.md.", str(fault))
        return
    part = "its owner" if database.is_admin else "a member"
    yield Finding("ok", f"The team's store is open to you as {part}: {mebibytes(store_bytes(database))} in all.")
    if is_exposed(database):
        fix = "Give the server a certificate, and add ?sslmode=verify-full to [store] url."
        yield Finding("warning", "Sessions and your token cross the network to the store unencrypted.", fix)


def _check_file(patient: Patient) -> Iterator[Finding]:
    path = patient.home.database
    try:
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            yield Finding("error", f"{path} cannot be read and written.", "Make it your own, with mode 600.")
        elif size_of(path) and (damage := find_damage(path)):
            yield Finding("error", f"{path} is damaged: {damage}.", _SALVAGE, repair=partial(_salvage, patient))
        elif is_lost(patient.home):
            summary = f"{path} is {'empty' if path.exists() else 'missing'}, but there was a store."
            yield Finding("error", summary, _SALVAGE, repair=partial(_salvage, patient))
        elif not path.exists():
            yield Finding("ok", "There is no store yet. The first session makes it.")
        elif is_newer(revision_of(path)):
            yield Finding("error", f"{path} was written by a newer longthread.", "Upgrade longthread.")
        else:
            patient.database = open_store(patient.home)
            yield Finding("ok", f"{path} is sound: {mebibytes(size_of(*files_of(path)))}, schema {revision_of(path)}.")
    except (UserError, sqlite3.Error) as fault:
        fix = "Check its disk, and end any other program that holds it locked."
        yield Finding("error", f"{path} cannot be opened.", fix, str(fault))


def _salvage(patient: Patient) -> str:
    report = salvage(patient.home)
    patient.database = open_store(patient.home)
    return "\n".join(report)


def check_backups(patient: Patient) -> Iterator[Finding]:
    if not (patient.database and (store := patient.database.path)):
        return
    backups = backups_of(store)
    for path in (broken := list(filter(backup_checksum.is_broken, backups))):
        yield Finding("warning", f"The backup {path} is damaged.", "Delete it, and check the disk.")
    if sound := [path for path in backups if path not in broken]:
        newest = time.strftime("%Y-%m-%d %H:%M", time.localtime(sound[0].stat().st_mtime))
        yield Finding(
            "ok", f"Automatic backups: {len(sound)}, {mebibytes(size_of(*sound))}. The newest is of {newest}."
        )
    elif not broken:
        is_off = patient.config and not patient.config.retention.backups
        yield Finding("ok", "Automatic backups are off." if is_off else "No backup yet. One follows the next reply.")


def check_search(patient: Patient) -> Iterator[Finding]:
    if not (patient.config and patient.config.store.url):  # a team's index is part of its store
        yield from _check_index_files(patient)
    model = patient.config.search.model if patient.config else ""
    if model and not can_run():
        yield Finding("warning", "Search goes by words alone.", f'{NO_RUNTIME} Or set model = "" under [search].')
    elif model and not is_on_disk(model):
        fix = 'Run `longthread index`, which downloads it. Or set model = "" under [search].'
        yield Finding("warning", "The embedding model is not on disk, so search goes by words alone.", fix)


def _check_index_files(patient: Patient) -> Iterator[Finding]:
    projects = sorted(indexed_projects(patient.home))
    paths = {project_id: index_path(patient.home, project_id) for project_id in projects}
    damaged = {project_id: damage for project_id, path in paths.items() if (damage := find_damage(path))}
    for project_id, damage in damaged.items():
        summary, fix = f"The index {paths[project_id]} is damaged.", "Delete it. It is built again from the store."
        yield Finding("warning", summary, fix, damage, partial(_index_anew, patient, project_id))
    if not damaged:
        size = mebibytes(size_of(*paths.values()))
        yield Finding("ok", f"The index is sound: {size}." if paths else "Nothing is indexed yet.")


def check_disk(patient: Patient) -> Iterator[Finding]:
    free = shutil.disk_usage(patient.home.data).free
    fix = "Free some space, or set [retention] and run `longthread prune`."
    if free < _TOO_LITTLE:
        yield Finding("error", f"Only {mebibytes(free)} are free. What cannot be stored cannot be folded.", fix)
    elif free < max(_LITTLE, 2 * size_of(patient.home.database)):  # rebuilding the store takes twice its size
        yield Finding("warning", f"Only {mebibytes(free)} are free.", fix)
    else:
        yield Finding("ok", f"{free / 2**30:,.1f} GiB are free.")
    limit = patient.config and patient.config.retention.max_store_mib
    if limit and patient.database and (used := used_bytes(patient.database)) > limit << 20:
        fix = "Run `longthread prune`. Sessions of the last day stay, so max_store_mib may have to rise."
        yield Finding("warning", f"The store holds {mebibytes(used)}, over its limit of {limit:,} MiB.", fix)


def check_modes(patient: Patient) -> Iterator[Finding]:
    if os.name != "posix":
        return
    data = patient.home.data
    exposed = [path for pattern in _PRIVATE for path in sorted(data.glob(pattern)) if _mode(path) & _OTHERS]
    for path in exposed:
        summary = f"{path} is open to other users, with mode {_mode(path):o}."
        yield Finding("warning", summary, f"chmod go= {shlex.quote(str(path))}", repair=partial(_make_private, path))
    if not exposed:
        yield Finding("ok", "The token, the store, the index and the log are private.")


def _index_anew(patient: Patient, project_id: int) -> None:
    discard(index_path(patient.home, project_id))
    if patient.database:
        jobs.enqueue(patient.database, "index", str(project_id), time.time())


def _mode(path: Path) -> int:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except FileNotFoundError:  # a database's side files come and go
        return 0


def _make_private(path: Path) -> None:
    if mode := _mode(path):
        path.chmod(mode & ~_OTHERS)
