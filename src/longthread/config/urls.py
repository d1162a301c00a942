"""What a provider's address may look like."""

import re
from urllib.parse import urlsplit


def check_url(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"\s", url):
        raise ValueError("url must be a full address such as https://api.example.com")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("url must hold no login, query or fragment; the agent sends those itself")
