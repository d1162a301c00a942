"""Which API Claude Code is about to call, and the settings that send those calls through the proxy."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from longthread.agents.config_files import Table, merge, read_json, table_at
from longthread.agents.wiring import Wiring

ANTHROPIC = "https://api.anthropic.com"
VERTEX = "https://aiplatform.googleapis.com/v1"  # the daemon takes the region from each request's path
BEDROCK_HELPER = [sys.executable, "-P", "-m", "longthread.agents.claude.bedrock"]
MANAGED_SETTINGS = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code",
    "managed-settings.json",
)
# For each switch that we carry, the variable that holds its base URL. Anthropic's own API needs no switch.
URL_VARIABLES = {
    "": "ANTHROPIC_BASE_URL",
    "BEDROCK": "ANTHROPIC_BEDROCK_BASE_URL",
    "FOUNDRY": "ANTHROPIC_FOUNDRY_BASE_URL",
    "VERTEX": "ANTHROPIC_VERTEX_BASE_URL",
}
_SWITCH = "CLAUDE_CODE_USE_"
_NOT_CARRIED = {"MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"}
_RESOURCE = "ANTHROPIC_FOUNDRY_RESOURCE"
_HELPER_SECONDS = 30


class NotCarried(Exception):
    """The calls cannot go through the proxy. The message says why."""


class Route(NamedTuple):
    variables: dict[str, str]
    settings: Table
    is_certain: bool  # false if a switch that we do not know may lead the calls elsewhere


def find_route(settings: Table, url_for: Callable[[str], str], wiring: Wiring) -> Route:
    """`settings` are those that Claude Code would have, with the whole environment under `env`."""
    managed = _managed_settings()
    settings = merge(settings, managed)
    variables = {name: str(value) for name, value in table_at(settings, "env").items()}
    switches = {
        name.removeprefix(_SWITCH)
        for name, value in variables.items()
        if name.startswith(_SWITCH) and value.strip().lower() in ("1", "true", "yes", "on")
    }
    if others := sorted(switches & _NOT_CARRIED):
        raise NotCarried(f"{_SWITCH}{others[0]} is set, and longthread does not carry that API")
    cloud = next((name for name in URL_VARIABLES if name in switches), "")
    url_variable = URL_VARIABLES[cloud]
    fixed = {url_variable, *([_RESOURCE] if cloud == "FOUNDRY" else [])} & table_at(managed, "env").keys()
    if fixed := fixed | ({"allowedProviders", "forceLoginGatewayUrl"} & managed.keys()):
        raise NotCarried(f"{MANAGED_SETTINGS} sets {min(fixed)}, so only its administrator can allow a proxy")

    route = Route({}, {}, is_certain=switches <= URL_VARIABLES.keys())
    upstream = variables.get(url_variable)
    if cloud == "BEDROCK":
        upstream = upstream or _ask_helper(variables, "endpoint")
        if _is_signed(settings, variables):
            route.settings["awsCredentialExport"] = wiring.shell_line(BEDROCK_HELPER)
    elif cloud == "FOUNDRY":
        if not (upstream or variables.get(_RESOURCE)):
            raise NotCarried(f"neither {url_variable} nor {_RESOURCE} is set")
        upstream = upstream or f"https://{variables[_RESOURCE]}.services.ai.azure.com/anthropic"
        route.variables[_RESOURCE] = ""  # Claude Code refuses to have both.
    elif cloud == "VERTEX":
        upstream = upstream or VERTEX
    elif (upstream := upstream or ANTHROPIC).rstrip("/") == ANTHROPIC and "ENABLE_TOOL_SEARCH" not in variables:
        route.variables["ENABLE_TOOL_SEARCH"] = "true"  # Some versions switch it off behind any other base URL.
    route.variables[url_variable] = url_for(upstream)
    return route


def is_our_helper(command: object) -> bool:
    return BEDROCK_HELPER[-1] in str(command)


def _managed_settings() -> Table:
    settings = read_json(MANAGED_SETTINGS)
    for path in sorted(MANAGED_SETTINGS.with_suffix(".d").glob("*.json")):
        settings = merge(settings, read_json(path))
    return settings


def _is_signed(settings: Table, variables: dict[str, str]) -> bool:
    """Whether the calls to Bedrock bear an AWS signature. An API key, or a gateway's own login, passes through."""
    if variables.get("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "").lower() in ("1", "true", "yes", "on"):
        return False
    if variables.get("AWS_BEARER_TOKEN_BEDROCK"):
        if variables.get("ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION"):
            raise NotCarried("with an API key, longthread cannot follow ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION")
        return False
    if (own := settings.get("awsCredentialExport")) and not is_our_helper(own):
        raise NotCarried("you have set awsCredentialExport, which longthread needs for itself")
    # Our helper was tried when it was installed. With awsAuthRefresh, Claude Code logs in if credentials are missing.
    if not (own or settings.get("awsAuthRefresh")):
        _ask_helper(variables)
    return True


def _ask_helper(variables: dict[str, str], *question: str) -> str:
    """In a process of its own, because botocore reads the environment, and settings files add to that."""
    try:
        done = subprocess.run(
            [*BEDROCK_HELPER, *question],
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_HELPER_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise NotCarried(f"your AWS credentials were not ready within {_HELPER_SECONDS} seconds") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].rstrip(".")
        raise NotCarried(f"longthread cannot use your AWS set-up ({cause})")
    return done.stdout.strip()
