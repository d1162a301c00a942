"""The user's folders. The status line runs on every prompt, so this must not load the config's schema."""

import os
import tomllib
from pathlib import Path

CONFIG_FILE = "config.toml"
NOT_RECORDING = "not-recording"  # in the data folder, for as long as the daemon cannot write the store


def user_folders() -> tuple[Path, Path]:
    """The config folder and the data folder. Neither need exist."""
    if named := os.environ.get("LONGTHREAD_HOME"):
        folder = Path(named).expanduser().absolute()
        return folder, folder
    import platformdirs

    return platformdirs.user_config_path("longthread"), platformdirs.user_data_path("longthread")


def may_name_another_store(config_folder: Path) -> bool:
    """Whether the SQLite file in the data folder may be out of use."""
    try:
        config = tomllib.loads((config_folder / CONFIG_FILE).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        config = {}
    except (OSError, ValueError):
        return True
    return bool(config.get("store")) or any(name.startswith("LONGTHREAD_STORE__") for name in os.environ)
