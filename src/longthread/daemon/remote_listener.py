"""The address at which a shared daemon takes requests from other machines."""

import ipaddress
import logging
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from longthread.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteListener:
    address: str  # HOST:PORT
    certificate: Path | None = None
    key: Path | None = None  # without it, the key is in the certificate's file

    def tls(self) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")  # or OpenSSL would ask on the terminal
        except OSError as fault:
            raise UserError(
                f"Cannot read the certificate {self.certificate} and its key: {fault}. "
                "Give both in PEM, the key with no passphrase."
            ) from None
        return context

    def listen(self) -> socket.socket:
        host, port = self._parts()
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as fault:
            raise UserError(f"Cannot listen on {self.address}: {fault.strerror}. Choose another address.") from None
        if not (self.certificate or ipaddress.ip_address(listener.getsockname()[0]).is_loopback):
            log.warning("%s has no TLS, and tokens, keys and code pass through it. Give --certificate.", self.address)
        return listener

    def _parts(self) -> tuple[str, int]:
        try:
            parts = urlsplit(f"//{self.address}")
            if parts.hostname and parts.port is not None and parts.netloc == self.address:
                return parts.hostname, parts.port
        except ValueError:
            pass
        raise UserError(f"--listen takes HOST:PORT, such as 0.0.0.0:7443, not {self.address[:60]!r}.")
