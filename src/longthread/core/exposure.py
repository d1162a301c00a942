"""How far a request travels. What one session said may open another only if that one travels no further."""

import ipaddress
import re
from enum import IntEnum
from functools import lru_cache

_LOCAL_NAME = re.compile(r"[^.]++|.*\.(?:localhost|local|lan|internal|home\.arpa|ts\.net)")
_HOSTED_MODEL = re.compile(r"claude|gemini|grok|gpt-\d|^o\d|[:-]cloud$", re.IGNORECASE)


class Exposure(IntEnum):
    LOCAL = 0  # this machine or a private network
    UNSURE = 1  # a hosted model's name at such an address: a gateway, or a local model under an alias
    HOSTED = 2


@lru_cache(maxsize=64)
def exposure_of(host: str, model: str) -> tuple[Exposure, Exposure]:
    """The least and the most that it can be. They differ if the provider's host is not known."""
    if not host:
        return Exposure.LOCAL, Exposure.HOSTED
    try:
        is_local = not ipaddress.ip_address(host).is_global
    except ValueError:
        is_local = bool(_LOCAL_NAME.fullmatch(host.lower().removesuffix(".")))
    if not is_local:
        return Exposure.HOSTED, Exposure.HOSTED
    exposure = Exposure.UNSURE if has_hosted_name(model) else Exposure.LOCAL
    return exposure, exposure


def has_hosted_name(model: str) -> bool:
    """No proof by itself, since a local model can be given any name."""
    return bool(_HOSTED_MODEL.search(model))
