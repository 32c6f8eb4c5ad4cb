"""Where the ranks find each other, and on which addresses this one listens."""

from __future__ import annotations

import datetime
import ipaddress
import os
import socket
from typing import Any
from urllib.parse import urlsplit

# The owner keeps the deadlines, as it can leave out the time for which the job is suspended.
FOREVER = datetime.timedelta(days=20)


def _host_and_port(url: str) -> tuple[str, int] | None:
    """None for a file."""
    parts = urlsplit(url)
    if parts.scheme == "file" and parts.path:
        return None
    if parts.scheme == "tcp" and parts.hostname and parts.port:
        return parts.hostname, parts.port
    if parts.scheme != "env":
        raise ValueError(
            f"ranks.rendezvous is {url!r}; expected env://, tcp://HOST:PORT or file:///PATH"
        )
    host, port = os.environ.get("MASTER_ADDR"), os.environ.get("MASTER_PORT", "")
    if not (host and port.isdecimal() and 0 < int(port) < 1 << 16):
        raise ValueError("set the variables MASTER_ADDR and MASTER_PORT, or set ranks.rendezvous")
    return host, int(port)


class Rendezvous:
    """Making one checks the settings, and opens no socket."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self._url: str = setup["rendezvous"]
        self._rank: int = setup["rank"]
        self._count: int = setup["count"]
        self._one_host: bool = setup["one_host"]
        self._place = _host_and_port(self._url)
        # torchrun has started a store there already.
        launchers = os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True" and (
            self._place is not None and str(self._place[1]) == os.environ.get("MASTER_PORT")
        )
        self._serves = self._rank == 0 and not launchers

    def open_store(self, dist: Any) -> Any:
        if self._place is None:
            return next(dist.rendezvous(self._url, self._rank, self._count, timeout=FOREVER))[0]
        host, port = self._place
        if not self._serves:
            return dist.TCPStore(host, port, timeout=FOREVER)
        # The store would listen on every interface, unless it is given a socket.
        listener = _listen(host, port)
        return dist.TCPStore(
            listener.getsockname()[0],
            port,
            is_master=True,
            timeout=FOREVER,
            wait_for_workers=False,
            master_listen_fd=listener.detach(),
        )

    def gloo_address(self) -> str | None:
        """This host's address on the way to the store. None leaves the choice to Gloo."""
        if os.environ.get("GLOO_SOCKET_IFNAME"):
            return None
        local = "127.0.0.1" if self._one_host else None
        if self._place is None:
            return local
        for family, *_, address in socket.getaddrinfo(*self._place, type=socket.SOCK_DGRAM):
            target = ipaddress.ip_address(address[0])
            if target.is_unspecified or (self._one_host and not target.is_loopback):
                return local
            try:
                with socket.socket(family, socket.SOCK_DGRAM) as probe:
                    probe.connect(address)  # It only looks the route up.
                    return str(target if target.is_loopback else probe.getsockname()[0])
            except OSError:
                continue
        return local


def _listen(host: str, port: int) -> socket.socket:
    """On the first of the name's addresses that is this host's."""
    problems = []
    for family, *_, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
        try:
            return socket.create_server(address, family=family)
        except OSError as error:
            problems.append(error.strerror)
    raise OSError(
        f"cannot listen on {host}, port {port}: {problems[0]}; the first rank needs an address of "
        "its own host, and a free port"
    )
