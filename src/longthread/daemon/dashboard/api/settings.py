"""The settings page."""

import json
from pathlib import Path

from longthread.admin.setup.config_faults import config_faults
from longthread.admin.setup.config_file import check_config, save_config
from longthread.config.config import read_text
from longthread.config.effective import effective_settings
from longthread.config.store import with_passwords, without_passwords
from longthread.daemon.dashboard.actions import Count, reads, writes
from longthread.daemon.dashboard.site import Site
from longthread.errors import UserError
from longthread.redaction import redact


@reads
def file(site: Site, project: Count | None = None) -> object:
    path = site.home.config_file
    directory = site.home.data if project is None else Path(site.checkout(project).path)
    try:
        settings = effective_settings(path, directory)
    except UserError:  # it is among the faults, and the file must still open so that it can be mended
        settings = []
    return {
        "path": str(path),
        "text": without_passwords(read_text(path)),
        "faults": config_faults(site.home, directory),
        "settings": [
            {"key": key, "value": redact(json.dumps(value, ensure_ascii=False)), "layer": layer}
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
    return "Saved."
