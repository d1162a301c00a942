"""What Amazon Bedrock puts around Messages: a signature on the request, and binary frames on the answer.

Sources: AWS's "Create a signed AWS API request", Smithy's event stream specification, and botocore's reader of it.
"""

import base64
import hashlib
import hmac
import re
import zlib
from collections.abc import Mapping
from urllib.parse import quote

from longthread.evaluation.simulator.codec import encode
from longthread.evaluation.simulator.request import Json, Refusal

SECRET_KEY = "made-up-secret"  # of every access key
CONTENT_TYPE = "application/vnd.amazon.eventstream"

_AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)")


def check_signature(path: str, headers: Mapping[str, str], body: bytes) -> None:
    """Any API key is accepted in place of a signature."""
    if (given := headers.get("authorization", "")).startswith("Bearer "):
        return
    if not (found := _AUTHORIZATION.fullmatch(given)):
        raise Refusal("Authorization header is missing or incomplete.", 403)
    scope, names, signature = found.groups()
    if unsigned := {"host", *(name for name in headers if name.startswith("x-amz-"))} - set(names.split(";")):
        raise Refusal(f"There were headers present in the request which were not signed: {min(unsigned)}", 403)
    route, _, query = path.partition("?")
    lines = "".join(f"{name}:{' '.join(headers.get(name, '').split())}\n" for name in names.split(";"))
    canonical = "\n".join(["POST", quote(route), query, lines, names, hashlib.sha256(body).hexdigest()])
    to_sign = ["AWS4-HMAC-SHA256", headers.get("x-amz-date", ""), scope, hashlib.sha256(canonical.encode()).hexdigest()]
    digest = f"AWS4{SECRET_KEY}".encode()
    for text in (*scope.split("/"), "\n".join(to_sign)):
        digest = hmac.digest(digest, text.encode(), "sha256")
    if digest.hex() != signature or scope.split("/")[2:3] != ["bedrock"]:
        raise Refusal("The request signature we calculated does not match the signature you provided.", 403)


def frame(event: Json | str) -> bytes:
    labels = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + b"\x07" + len(value).to_bytes(2) + value.encode()
        for name, value in labels.items()
    )
    payload = encode({"bytes": base64.b64encode(encode(event)).decode(), "p": "abcdefgh"})  # `p` is padding
    prelude = (16 + len(headers) + len(payload)).to_bytes(4) + len(headers).to_bytes(4)
    message = prelude + zlib.crc32(prelude).to_bytes(4) + headers + payload
    return message + zlib.crc32(message).to_bytes(4)
