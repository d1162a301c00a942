"""What `install` writes for Codex: the base URL of its current provider, and the MCP server."""

import shutil
from pathlib import Path

from longthread.agents.agent import config_folder
from longthread.agents.codex import launch
from longthread.agents.config_files import merge, read_toml, table_at
from longthread.agents.install.changes import Setting
from longthread.agents.install.plans import WAKE, Environment, Plan, Site
from longthread.agents.wiring import SERVER
from longthread.errors import UserError

# Codex starts an MCP server with almost no environment, and the daemon needs these to reach a provider.
_NETWORK_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"]


def folder(environment: Environment) -> Path:
    return config_folder(environment, "CODEX_HOME", ".codex")


def plan(site: Site) -> Plan:
    path = site.folder / "config.toml"
    config = merge(read_toml(launch.SYSTEM_CONFIG), site.read(path))
    provider = str(config.get("model_provider", "openai"))
    if launch.is_on_aws(config, provider):
        raise UserError("Codex cannot go through longthread, because it signs its calls for AWS. Nothing was changed.")
    keys = ["openai_base_url"] if provider == "openai" else ["model_providers", provider, "base_url"]
    if provider != "openai" and not table_at(config, *keys[:-1]):
        raise UserError(f"Codex's provider {provider!r} has no URL. Define it under [model_providers] in {path}.")
    upstream = table_at(config, *keys[:-1]).get(keys[-1]) or _default_upstream(site)
    # Codex asks before it runs a hook, so the MCP server starts the daemon.
    server = launch.mcp_server(site.wiring) | {"args": [*WAKE[1:], "mcp"], "env_vars": _NETWORK_VARIABLES}
    return {path: [Setting(keys, site.url_for(str(upstream))), Setting(["mcp_servers", SERVER], server)]}


def _default_upstream(site: Site) -> str:
    if program := shutil.which("codex", path=site.environment.get("PATH")):
        return launch.default_upstream(program, site.environment)
    # An IDE brings its own copy of Codex.
    return launch.OPENAI if site.read(site.folder / "auth.json").get("OPENAI_API_KEY") else launch.CHATGPT
