"""What `install` writes for Pi: an extension."""

from pathlib import Path

from longthread.agents.agent import config_folder
from longthread.agents.install.plans import Environment, Plan, Site, loader


def folder(environment: Environment) -> Path:
    return config_folder(environment, "PI_CODING_AGENT_DIR", ".pi/agent")


def plan(site: Site) -> Plan:
    return {site.folder / "extensions" / "longthread.js": loader(site, "pi.mjs")}
