"""The value of every key, and the layer that it comes from."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from longthread.config.config import load_config, parse_toml, read_text
from longthread.config.environment import variables_for
from longthread.config.keys import dotted, flatten
from longthread.config.project import project_layer
from longthread.config.store import without_passwords

Layer = Literal["default", "user", "project", "environment"]


class Setting(NamedTuple):
    key: str
    value: Any
    layer: Layer


def effective_settings(path: Path, directory: Path) -> list[Setting]:
    """Keys that have no value are left out."""
    project, variables = project_layer(directory), variables_for(path)
    values = dict(flatten(msgspec.to_builtins(load_config(path)))) | project.values
    values["store", "url"] = without_passwords(values["store", "url"])
    own = dict(flatten(parse_toml(read_text(path), path)))
    layers: dict[Layer, Any] = {"environment": variables, "project": project.values, "user": own, "default": values}
    return [
        Setting(dotted(key), value, next(layer for layer, keys in layers.items() if key in keys))
        for key, value in values.items()
        if value is not None
    ]
