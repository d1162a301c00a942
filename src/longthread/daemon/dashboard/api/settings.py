"""The settings page."""

import json
from pathlib import Path

from longthread.admin.setup.config_faults import config_faults
from longthread.admin.setup.config_file import check_config, save_config
from longthread.background.llm.pricing import unpriced_models
from longthread.config.config import Config, load_config, read_text
from longthread.config.effective import effective_settings
from longthread.config.store import with_passwords, without_passwords
from longthread.daemon.dashboard.actions import Count, reads, writes
from longthread.daemon.dashboard.site import Site
from longthread.errors import UserError
from longthread.redaction import redact

_RESTART = "restart needed"


@reads
def file(site: Site, project: Count | None = None) -> object:
    path = site.home.config_file
    directory = site.home.data if project is None else Path(site.checkout(project).path)
    try:
        settings, caveats = effective_settings(path, directory), _caveats(site, load_config(path))
    except UserError:  # it is among the faults, and the file must still open so that it can be mended
        settings, caveats = [], {}
    return {
        "path": str(path),
        "text": without_passwords(read_text(path)),
        "faults": config_faults(site.home, directory),
        "settings": [
            {
                "key": key,
                "value": redact(json.dumps(value, ensure_ascii=False)),
                "layer": layer,
                "caveat": caveats.get(key),
            }
            for key, value, layer in settings
        ],
    }


@writes
def check(site: Site, text: str) -> str:
    check_config(text, site.home.config_file.name)
    return "The config is in order."


@writes
def save(site: Site, text: str, replacing: str) -> str:
    if "\r\n" in replacing:  # a browser's text field knows only one line end
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    stored = read_text(site.home.config_file)
    if without_passwords(stored) == replacing:
        text, replacing = with_passwords(text, stored), stored
    save_config(site.home, text, replacing=replacing)
    waiting = [key for key, (kind, _) in _caveats(site, load_config(site.home.config_file)).items() if kind == _RESTART]
    return f"Saved. A restart is needed for {' and '.join(waiting)}." if waiting else "Saved."


def _caveats(site: Site, config: Config) -> dict[str, tuple[str, str]]:
    """By key, why a value is not simply in force: a label and a sentence."""
    caveats, how = {}, "Run `longthread stop`, then start the daemon and your agents again."
    if config.port and config.port != site.home.last_port():
        caveats["port"] = _RESTART, f"The daemon is on port {site.home.last_port()}. {how}"
    if bool(config.store.url) != site.database.is_team:
        caveats["store.url"] = _RESTART, f"The daemon has another store open. {how}"
    if models := ", ".join(unpriced_models(config)):
        caveats["background.daily_dollars"] = (
            "no price",
            f"It cannot count {models}. Runs are refused if you have changed this cap, or the API is a paid one.",
        )
    return caveats
