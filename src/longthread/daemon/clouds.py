"""What a request to Vertex AI or Amazon Bedrock needs on its way out: the host of its region, and a signature."""

import hmac
import re

from multidict import CIMultiDict
from yarl import URL

from longthread.agents.aws import PREFIX, SERVICE, Grant
from longthread.core.dialects.request import BadRequest

_VERTEX_LOCATION = re.compile(r"/projects/[^/]+/locations/([a-z0-9-]+)/publishers/anthropic/")
_BEDROCK_HOST = re.compile(r"bedrock-runtime(-fips)?\.([a-z0-9-]+)\.amazonaws\.com")
_SIGNED_REGION = re.compile(r"Credential=[^/]{0,128}+/\d+/([a-z0-9-]+)/")
_TOKEN = "X-Amz-Security-Token"


def regional(url: URL, headers: CIMultiDict[str]) -> URL:
    """The URL for the request's region. Behind our base URL, Claude Code can no longer pick the host itself."""
    if url.host == "aiplatform.googleapis.com" and (found := _VERTEX_LOCATION.search(url.raw_path)):
        if (location := found[1]) in ("us", "eu"):
            return url.with_host(f"aiplatform.{location}.rep.googleapis.com")
        return url if location == "global" else url.with_host(f"{location}-aiplatform.googleapis.com")
    if found := _BEDROCK_HOST.fullmatch(url.host or ""):
        if _signed_region(headers) and not has_grant(headers):  # AWS would only say that the signature is wrong
            raise BadRequest(
                "This request is signed for longthread's URL, which AWS refuses. Start Claude Code with "
                "`longthread run claude`, or unset ANTHROPIC_BEDROCK_BASE_URL for this program.",
                403,
            )
        service = "bedrock" if url.raw_path.startswith("/inference-profiles") else "bedrock-runtime"
        return url.with_host(f"{service}{found[1] or ''}.{_signed_region(headers) or found[2]}.amazonaws.com")
    return url


def has_grant(headers: CIMultiDict[str]) -> bool:
    return headers.get(_TOKEN, "").startswith(PREFIX)


def signed(method: str, url: URL, headers: CIMultiDict[str], body: bytes) -> CIMultiDict[str]:
    """The headers with a signature for this URL and body, in place of the agent's signature and its grant."""
    from botocore.auth import SigV4Auth  # slow to import, and only Bedrock needs it
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    try:
        grant = Grant.from_token(headers[_TOKEN])
    except ValueError:
        raise BadRequest("The AWS grant is damaged. Start the agent again.", 403) from None
    region = _signed_region(headers)

    class Signer(SigV4Auth):  # type: ignore[misc]
        def signature(self, string_to_sign: str, request: AWSRequest) -> str:
            scope = f"{request.context['timestamp'][:8]}/{region}"
            if scope not in grant.signing_keys:  # On a 403, Claude Code fetches a new grant.
                raise BadRequest(f"The AWS grant does not cover {scope}. Set AWS_REGION and start again.", 403)
            return hmac.digest(grant.signing_keys[scope], string_to_sign.encode(), "sha256").hex()

    replaced = ("authorization", "x-amz-date", "x-amz-content-sha256", _TOKEN.lower())
    kept = CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in replaced)
    # AWS demands a signature over its own headers. A company's proxy may change the others.
    covered = {name: value for name, value in kept.items() if name.lower().startswith(("x-amz", "content-type"))}
    request = AWSRequest(method, str(url), covered, body)
    Signer(Credentials(grant.access_key, "", grant.session_token), SERVICE, region).add_auth(request)
    kept.update(request.headers.items())
    return kept


def _signed_region(headers: CIMultiDict[str]) -> str:
    found = _SIGNED_REGION.search(headers.get("Authorization", ""))
    return found[1] if found else ""
