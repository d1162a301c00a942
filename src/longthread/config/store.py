"""The `[store]` table."""

import re
from typing import Annotated

from msgspec import Struct

from longthread.config.keys import about
from longthread.config.urls import check_url

# With a stray `@` or `/`, part of a password would be taken for the host, and errors quote the host.
_URL = re.compile(r"postgres(?:ql)?://(?:[^@/\s]*@)?[^@/\s]*(?:/[^@\s]*)?")
_ANY_URL = re.compile(r"postgres(?:ql)?://[^\r\n\"]*")
_PASSWORD = re.compile(r"^(\w+://[^:/]*:).*(?=@)|([?&](?:ssl)?password=)[^&']*")


class StoreSettings(Struct, forbid_unknown_fields=True, frozen=True):
    url: Annotated[str, about("A team's PostgreSQL, as `postgresql://…`. Empty for SQLite in the data folder.")] = ""
    daemon: Annotated[str, about("The address of the team's shared daemons, if agents are to go through those.")] = ""

    def __post_init__(self) -> None:
        if self.url and not _URL.fullmatch(self.url):
            raise ValueError(
                "url must look like postgresql://USER@HOST/DATABASE, with any @, / or space in a password %-encoded"
            )
        if self.daemon and not self.url:
            raise ValueError("daemon needs url too, since commands and tools read the store themselves")
        try:
            if self.daemon:
                check_url(self.daemon)
        except ValueError:
            raise ValueError("daemon must be an address such as https://longthread.example, with no login") from None


def without_passwords(text: str) -> str:
    """The text, with the passwords of its PostgreSQL URLs hidden."""
    return _ANY_URL.sub(lambda url: _PASSWORD.sub(lambda found: f"{found[1] or found[2]}***", url[0]), text)


def with_passwords(edited: str, original: str) -> str:
    """Put the hidden passwords back, but only into unchanged URLs, so that none is sent to another server."""
    urls = {without_passwords(url): url for url in _ANY_URL.findall(original)}
    return _ANY_URL.sub(lambda url: urls.get(url[0], url[0]), edited)
