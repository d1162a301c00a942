"""The base URLs that agents are given, and the upstreams behind them."""

import hashlib
from pathlib import Path

from longthread.config.config import Config, load_config
from longthread.config.home import Home
from longthread.config.urls import check_url
from longthread.core.journal.handover import split_handover
from longthread.errors import UserError
from longthread.store import providers
from longthread.store.connect import open_own_store
from longthread.store.database import Database
from longthread.store.projects import register_checkout
from longthread.store.recording import is_recorded

GLOBAL = "any"  # stands in a URL in place of a checkout
WITH_TOOLS = "~tools"  # after a provider's name: the proxy offers the ctx_* tools itself
UNRECORDED = "~unrecorded"  # after a checkout's id: requests only pass through


def upstreams(database: Database, config: Config) -> dict[str, str]:
    return providers.load_upstreams(database) | config.upstreams()


def unknown_provider(name: str, known: dict[str, str]) -> str:
    return (
        f"There is no provider {name[:40]!r}. Use one of {', '.join(sorted(known))}, "
        "or give it a url under [providers.NAME] in config.toml."
    )


def base_url(home: Home, provider: str, directory: Path, *, with_tools: bool = False, recorded: bool = True) -> str:
    config = load_config(home.config_file)
    with open_own_store(home) as database:
        if provider not in (known := upstreams(database, config)):
            raise UserError(unknown_provider(provider, known))
        checkout = register_checkout(database, directory)
    shared = config.store.daemon.rstrip("/")
    daemon = f"{shared}/{home.team_token()}" if shared else home.daemon_url()
    return f"{daemon}/{provider}{WITH_TOOLS * with_tools}/{checkout.id}{UNRECORDED * (not recorded)}"


def is_ours(home: Home, url: str) -> bool:
    """Whether it leads through longthread already. The proxy must not call itself."""
    shared = load_config(home.config_file).store.daemon.rstrip("/")
    return url.startswith(home.daemon_url()) or bool(shared and url.startswith(f"{shared}/"))


def marked_url(home: Home, url: str, mark: str) -> str:
    """The same base URL of ours with `UNRECORDED`, a hand-over or nothing after its checkout.

    A hand-over that it had was for the agent that is starting this one, and goes.
    """
    token = home.token() if url.startswith(home.daemon_url()) else home.team_token()
    daemon, token, path = url.partition(f"/{token}/")
    provider, place, *rest = path.split("/")
    return daemon + token + "/".join([provider, split_handover(place)[0].removesuffix(mark) + mark, *rest])


def records(home: Home, directory: Path) -> bool:
    """False if recording is switched off for the directory's project."""
    with open_own_store(home) as database:
        return is_recorded(database, register_checkout(database, directory).project_id)


def global_url(home: Home, upstream: str) -> str:
    """The base URL that stands in for `upstream` in every project."""
    upstream = upstream.rstrip("/")
    if is_ours(home, upstream):
        return upstream
    root = upstream.removesuffix("/v1")  # providers are named without it, so that one serves every dialect
    return f"{home.daemon_url()}/{name_upstream(home, root)}/{GLOBAL}{upstream.removeprefix(root)}"


def name_upstream(home: Home, url: str) -> str:
    """The provider at this URL. One that an agent was already set to is given a name here."""
    url = url.rstrip("/")
    try:
        check_url(url)
    except ValueError as fault:
        raise UserError(f"The agent's base URL cannot be used: {fault}.") from None
    with open_own_store(home) as database:
        known = upstreams(database, load_config(home.config_file))
        if not (name := next((name for name in known if known[name] == url), None)):
            name = f"custom-{hashlib.sha256(url.encode()).hexdigest()[:8]}"
            providers.save_upstream(database, name, url)
    return name
