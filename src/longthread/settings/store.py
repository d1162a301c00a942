"""The `[store]` table."""

from typing import Annotated

from msgspec import Struct

from longthread.settings.keys import about


class StoreSettings(Struct, forbid_unknown_fields=True, frozen=True):
    url: Annotated[str, about("A team's PostgreSQL, as `postgresql://…`. Empty for SQLite in the data folder.")] = ""
