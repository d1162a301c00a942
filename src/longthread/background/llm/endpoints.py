"""Where a configured model is reached, and with which key. That is never our own proxy, nor a key seen by it."""

import os
import shutil
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from longthread.background.llm.failures import NotConfigured
from longthread.config.background import Effort, ModelChoice
from longthread.config.config import Config
from longthread.config.home import Home
from longthread.config.urls import check_url
from longthread.store.database import Database
from longthread.store.providers import load_upstreams


class _Usual(NamedTuple):
    url: str
    url_variable: str
    key_variables: tuple[str, ...]


_OPENAI = _Usual("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",))
_USUAL = {
    "anthropic": _Usual("https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",)),
    "openai": _OPENAI,
    "openai-chat": _OPENAI,
    "google": _Usual(
        "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
}
NO_KEY = "none"  # the SDKs insist on one, and would otherwise look for the user's


@dataclass(frozen=True)
class Bypass:
    """Turns a URL of our proxy into that of the provider behind it, and leaves others alone."""

    token: str = field(repr=False)
    upstreams: dict[str, str]
    team_token: str = field(default="", repr=False)  # in the URLs of a team's shared daemons

    @classmethod
    def of(cls, home: Home, database: Database, config: Config) -> "Bypass":
        return cls(home.token(), load_upstreams(database) | config.upstreams(), home.team_token())

    def __call__(self, url: str) -> str:
        token = self.team_token if self.team_token and self.team_token in url else self.token
        if token not in url:
            return url
        provider, _, rest = url.partition(token)[2].strip("/").partition("/")
        upstream = self.upstreams.get(provider)
        if not upstream or token in upstream:
            raise NotConfigured("The model's URL is longthread's own. Set [background] url to the provider's.")
        return f"{upstream}/{rest.partition('/')[2]}".rstrip("/")


@dataclass(frozen=True)
class Endpoint:
    name: str  # as in the config
    kind: str
    model: str  # empty for an agent's usual model
    effort: Effort | None
    bypass: Bypass
    url: str = ""
    key: str = field(default="", repr=False)
    agent: str = ""


def find_endpoint(choice: ModelChoice, bypass: Bypass) -> Endpoint:
    """Raises NotConfigured if the model cannot run."""
    name = choice.model or ""
    kind, _, model = name.partition(":")
    if kind == "agent":
        agent, _, model = model.partition(":")
        if not shutil.which(agent):
            raise NotConfigured(f"{name} needs `{agent}` on the PATH. Install it, or pick another [background] model.")
        return Endpoint(name, kind, model, choice.effort, bypass, agent=agent)
    usual = _USUAL[kind]
    url = bypass(choice.url or os.environ.get(usual.url_variable) or usual.url).rstrip("/")
    try:
        check_url(url)
    except ValueError as fault:
        raise NotConfigured(f"{usual.url_variable} cannot be used: {fault}. Set [background] url.") from None
    if kind == "anthropic":
        url = url.removesuffix("/v1")
    elif usual is _OPENAI and not urlsplit(url).path:
        url += "/v1"
    return Endpoint(name, kind, model, choice.effort, bypass, url, _key(choice, usual, url))


def _key(choice: ModelChoice, usual: _Usual, url: str) -> str:
    if not choice.key_env and choice.url and url != usual.url:
        return NO_KEY  # a vendor's key goes to another server only if the user says so
    variables = (choice.key_env,) if choice.key_env else usual.key_variables
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise NotConfigured(f"{variable} holds characters that no key has. Set it again.")
            return key
    raise NotConfigured(f"{choice.model} has no key. Set {variables[0]} in the environment that longthread starts in.")
