"""The `[retention]` table."""

from typing import Annotated

from msgspec import Meta, Struct

from longthread.config.keys import about

_Limit = Annotated[int, Meta(ge=1, le=100_000_000)]


class RetentionSettings(Struct, forbid_unknown_fields=True, frozen=True):
    max_age_days: Annotated[_Limit | None, about("Delete a session that has had no message for this many days.")] = None
    max_store_mib: Annotated[
        _Limit | None, about("Delete the sessions that were used longest ago while the store holds more MiB than this.")
    ] = None
    backups: Annotated[int, Meta(ge=0, le=1_000), about("How many automatic backups to keep. 0 makes none.")] = 7
    max_backups_mib: Annotated[
        _Limit, about("Delete the oldest automatic backups while all take more MiB than this. The newest stays.")
    ] = 2_000

    @property
    def is_on(self) -> bool:
        return bool(self.max_age_days or self.max_store_mib)
