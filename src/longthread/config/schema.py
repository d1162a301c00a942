"""The JSON schema of config.toml."""

from typing import Any

import msgspec

from longthread.config.config import Config
from longthread.config.keys import Table


def config_schema() -> Table:
    schema = _for_toml(msgspec.json.schema(Config))
    root = schema["$defs"].pop("Config") | {"title": "longthread's config.toml"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": schema["$defs"]}


def _for_toml(node: Any) -> Any:
    """TOML has no null: such a key is left out."""
    if isinstance(node, list):
        return [_for_toml(item) for item in node if item != {"type": "null"}]
    if not isinstance(node, dict):
        return node
    table = {name: _for_toml(value) for name, value in node.items() if value is not None}
    if "$ref" in table:  # the defaults of a table stand with its keys
        table.pop("default", None)
    return table.pop("anyOf")[0] | table if len(table.get("anyOf", ())) == 1 else table
