"""The connection to providers."""

import asyncio
import io
import os
import ssl
import urllib.request
from collections.abc import AsyncIterable, Mapping

import aiohttp
import truststore
from multidict import CIMultiDict
from yarl import URL

from longthread.core.dialects.request import BadRequest
from longthread.daemon import clouds
from longthread.errors import UserError

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_HOP_BY_HOP = {"connection", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
_CONNECT_SECONDS = 30
_LARGEST_SIGNED = 128 << 20
_ONE_WRITE = 1 << 20  # a larger body is sent in pieces, so that it does not hold up other streams


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    """The headers that a proxy passes on. Those that only speak to us stay here."""
    dropped = _HOP_BY_HOP | {name.strip() for name in headers.get("connection", "").lower().split(",")}
    return CIMultiDict(
        (name, value)
        for name, value in headers.items()
        if name.lower() not in dropped and not name.lower().startswith(("proxy-", "x-longthread-"))
    )


class Upstream:
    """The HTTP client for providers. It has no cookies, no .netrc login, no redirects and no limit on a slow answer."""

    def __init__(self) -> None:
        self._proxies = urllib.request.getproxies()
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_trust()),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
            max_line_size=1 << 16,
            max_field_size=1 << 16,
        )

    async def send(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes | AsyncIterable[bytes] | None
    ) -> aiohttp.ClientResponse:
        url = clouds.regional(url, headers)
        if clouds.has_grant(headers):
            if body is not None and not isinstance(body, bytes):  # the signature covers all of it
                body = await _whole(body)
            headers = await asyncio.to_thread(clouds.signed, method, url, headers, body or b"")
        data = io.BytesIO(body) if isinstance(body, bytes) and len(body) > _ONE_WRITE else body
        proxy = self._proxy_for(url)
        return await self._client.request(method, url, headers=headers, data=data, proxy=proxy, allow_redirects=False)

    async def close(self) -> None:
        await self._client.close()

    def _proxy_for(self, url: URL) -> str | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or urllib.request.proxy_bypass(url.host_port_subcomponent or ""):
            return None
        if proxy.lower().startswith("socks"):
            raise BadRequest(f"SOCKS proxies are not supported. Set {url.scheme.upper()}_PROXY to an HTTP proxy.", 502)
        return proxy if "://" in proxy else f"http://{proxy}"


async def _whole(body: AsyncIterable[bytes]) -> bytes:
    received = bytearray()
    async for chunk in body:
        received += chunk
        if len(received) > _LARGEST_SIGNED:
            raise BadRequest(f"A request to Bedrock may have {_LARGEST_SIGNED >> 20} MiB at most.", 413)
    return bytes(received)


def _trust() -> ssl.SSLContext:
    """The system's certificates, which OpenSSL alone misses on macOS and Windows, and any that are named."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path, name in {os.environ[name]: name for name in _CA_VARIABLES if os.environ.get(name)}.items():
        try:
            context.load_verify_locations(path)
        except OSError as fault:
            raise UserError(f"Cannot read the CA certificates in {path}: {fault}. Correct or unset {name}.") from None
    return context
