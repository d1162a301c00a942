"""All that is wrong with the config, as seen from one directory."""

from pathlib import Path

from longthread.admin.setup.config_file import check_config, unknown_task
from longthread.background.dreamer.table import TASKS
from longthread.config.config import load_config, read_text
from longthread.config.home import Home
from longthread.config.project import project_layer
from longthread.errors import UserError


def config_faults(home: Home, directory: Path) -> list[str]:
    """The first fault of the user's file or the environment, then each ignored part of the repository's file."""
    faults, project = [], project_layer(directory)
    try:
        check_config(read_text(home.config_file), home.config_file)
        load_config(home.config_file)
    except UserError as fault:
        faults.append(str(fault))
    tasks = [key[2] for key in project.values if key[:2] == ("background", "tasks") and key[2] not in TASKS]
    return [*faults, *project.ignored(), *(unknown_task(project.path, project.text, name) for name in tasks[:10])]
