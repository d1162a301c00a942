"""How the daemon gets to sign a request for Amazon Bedrock.

An AWS signature covers the host and the body, and the proxy changes both. So the daemon signs again. It never looks
for credentials and never sees a secret key: the agent's side derives signing keys, which are valid for Bedrock
alone and for one day each, and sends them with every request in place of its session token.
"""

import base64
import hmac
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Self

import msgspec

SERVICE = "bedrock"
PREFIX = "longthread-grant."


class Grant(msgspec.Struct):
    access_key: str
    session_token: str | None
    signing_keys: dict[str, bytes]  # by `YYYYMMDD/REGION`

    @classmethod
    def derive(cls, access_key: str, secret_key: str, session_token: str | None, regions: Iterable[str]) -> Self:
        """Tomorrow's keys are included, since the agent keeps a grant for up to an hour."""
        days = [f"{datetime.now(UTC) + timedelta(days=ahead):%Y%m%d}" for ahead in (0, 1)]
        keys = {f"{day}/{region}": _signing_key(secret_key, day, region) for region in regions for day in days}
        return cls(access_key, session_token, keys)

    @classmethod
    def from_token(cls, token: str) -> Self:
        """Raises ValueError if it is damaged."""
        return msgspec.json.decode(base64.urlsafe_b64decode(token.removeprefix(PREFIX)), type=cls)

    def as_token(self) -> str:
        return PREFIX + base64.urlsafe_b64encode(msgspec.json.encode(self)).decode()


def _signing_key(secret_key: str, day: str, region: str) -> bytes:
    """botocore signs only from the secret key, and does not expose this step of Signature Version 4."""
    key = f"AWS4{secret_key}".encode()
    for part in (day, region, SERVICE, "aws4_request"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key
