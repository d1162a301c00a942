"""`longthread serve` as a service of the user, under systemd or launchd."""

import os
import plistlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from longthread.config.environment import variables
from longthread.config.home import Home, write_private
from longthread.errors import UserError

_COMMAND = ("-P", "-m", "longthread", "serve")
_STOP_SECONDS = 610  # the daemon gives running answers ten minutes
_PASSED_ON = (
    *("PATH", "TZ", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


class Systemd:
    program, _NAME = "systemctl", "longthread.service"

    def __init__(self, home: Home) -> None:
        self._home, self._secrets = home, home.data / "service.env"
        self.file = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd", "user", self._NAME)
        self.secrets_advice = f"put them in {self._secrets} as NAME=VALUE lines"

    def definition(self, python: str, environment: Mapping[str, str]) -> str:
        if any(mark in python for mark in "\"'\\") or not f"{python}{self._home.data}".isprintable():
            raise UserError(f"systemd cannot use the paths {python!r} and {str(self._home.data)!r}. Use plainer ones.")
        lines = [
            "[Unit]",
            "Description=longthread, a proxy for coding agents",
            "",
            "[Service]",
            f"ExecStart={_quoted(':' + python)} {' '.join(_COMMAND)}",  # the colon keeps a $ as it is
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
            f"EnvironmentFile=-{_literal(self._secrets)}",
            f"StandardOutput=append:{_literal(self._home.log)}",
            "UMask=0077",
            "Restart=on-failure",
            "RestartSec=5",
            "KillMode=mixed",
            f"TimeoutStopSec={_STOP_SECONDS}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def is_running(self) -> bool:
        return _call("systemctl", "--user", "is-active", self._NAME, check=False)

    def start(self, make_way: Callable[[], object]) -> None:
        _call("systemctl", "--user", "daemon-reload")
        _call("systemctl", "--user", "enable", self._NAME)
        make_way()
        _call("systemctl", "--user", "restart", self._NAME)

    def remove(self) -> None:
        _call("systemctl", "--user", "disable", "--now", self._NAME)
        self.file.unlink()
        _call("systemctl", "--user", "daemon-reload")


class Launchd:
    program, _NAME = "launchctl", "longthread"
    secrets_advice = "set them with `launchctl setenv` after each login, or use an `agent:` model"

    def __init__(self, home: Home) -> None:
        self._home = home
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self._NAME}.plist"
        if sys.platform == "win32":
            raise UserError("Windows has no launchd.")
        self._domain: str = f"gui/{os.getuid()}"

    def definition(self, python: str, environment: Mapping[str, str]) -> str:
        job = {
            "Label": self._NAME,
            "ProgramArguments": [python, *_COMMAND],
            "EnvironmentVariables": dict(environment),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": _STOP_SECONDS,
            "Umask": 0o077,
            "StandardOutPath": str(self._home.log),
            "StandardErrorPath": str(self._home.log),
        }
        try:
            return plistlib.dumps(job).decode()
        except ValueError as fault:
            raise UserError(f"launchd cannot take one of the paths or variables: {fault}") from None

    def is_running(self) -> bool:
        return self._is_loaded() and self._home.daemon_is_alive()

    def start(self, make_way: Callable[[], object]) -> None:
        _call("launchctl", "print", self._domain)  # over SSH there may be none, and then the daemon should stay
        make_way()
        self._unload()
        _call("launchctl", "bootstrap", self._domain, str(self.file))

    def remove(self) -> None:
        self._unload()
        self.file.unlink()

    def _is_loaded(self) -> bool:
        return _call("launchctl", "print", f"{self._domain}/{self._NAME}", check=False)

    def _unload(self) -> None:
        if self._is_loaded():
            _call("launchctl", "bootout", f"{self._domain}/{self._NAME}")


Service = Systemd | Launchd


def find_service(home: Home) -> Service:
    for kind in Systemd, Launchd:
        if shutil.which(kind.program):
            return kind(home)
    raise UserError("Neither systemd nor launchd is here. `run` and `install` start the daemon without a service.")


def install_service(service: Service, home: Home, make_way: Callable[[], object]) -> bool:
    """Whether there was anything to do. `make_way` stops a daemon that is running, once the manager has answered."""
    text = service.definition(sys.executable, _environment(home))
    before = service.file.read_text(encoding="utf-8", errors="replace") if service.file.exists() else None
    if text == before and service.is_running():
        return False
    try:
        service.file.parent.mkdir(parents=True, exist_ok=True)
        write_private(service.file, text)
        home.log.touch(mode=0o600)
    except OSError as fault:
        raise UserError(f"Cannot write {service.file}: {fault.strerror}. Make its folder writable.") from None
    try:
        service.start(make_way)
    except UserError:
        if before is None:
            service.file.unlink()
        raise
    return True


def _environment(home: Home) -> dict[str, str]:
    """What the daemon would have had from this shell, less keys and logins."""
    names = {*_PASSED_ON, *variables().values()}
    names |= {name for name, value in os.environ.items() if name.lower() in _PROXIES and "@" not in value}
    passed = {name: os.environ[name] for name in sorted(names) if name in os.environ}
    return passed | {"LONGTHREAD_HOME": str(home.data)} if os.environ.get("LONGTHREAD_HOME") else passed


def _literal(text: object) -> str:
    return str(text).replace("%", "%%")


def _quoted(text: str) -> str:
    escaped = (f"\\x{ord(each):02x}" if each in '"\\' or each < " " else each for each in _literal(text))
    return f'"{"".join(escaped)}"'


def _call(*command: str, check: bool = True) -> bool:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if check and done.returncode:
        said = done.stderr.strip()[-400:] or f"exit status {done.returncode}"
        raise UserError(f"`{' '.join(command)}` failed: {said}\nRun this in a login session of your own user.")
    return not done.returncode
