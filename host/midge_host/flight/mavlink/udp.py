"""The UDP socket to a ground station. MAVLink has no password here, so that must be on this computer."""

import ipaddress
import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from midge_tools.errors import MidgeError

_LARGEST_DATAGRAM = 65_535
_MOST_AT_ONCE = 16  # datagrams, so that a flood cannot hold up the simulation


@dataclass(frozen=True)
class Address:
    host: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """No name is ever looked up."""
        found = re.fullmatch(r"udpout:(?://)?\[?(.+?)\]?:([0-9]{1,5})", text.strip(), re.IGNORECASE)
        if not (found and 1 <= int(found[2]) <= 65_535):
            raise ValueError(f"{text!r} is not udpout:HOST:PORT with a port up to 65535, as in udpout:127.0.0.1:14550")
        with suppress(ValueError):
            host = ipaddress.ip_address("127.0.0.1" if found[1].lower() == "localhost" else found[1])
            if host.is_loopback and "%" not in found[1]:
                return cls(host, int(found[2]))
        raise ValueError(f"{found[1]!r} is not a loopback address; the simulator talks only to 127.0.0.1 or localhost")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.host.version == 6 else f"{self.host}:{self.port}"


class Udp:
    """It hears only that address. Nothing need be listening there yet."""

    def __init__(self, address: Address) -> None:
        try:
            self._socket = socket.socket(
                socket.AF_INET6 if address.host.version == 6 else socket.AF_INET, socket.SOCK_DGRAM
            )
            self._socket.setblocking(False)
            self._socket.connect((str(address.host), address.port))
        except OSError as error:
            raise MidgeError(f"cannot send to {address} ({error.strerror})") from None

    def close(self) -> None:
        self._socket.close()

    def send(self, frame: bytes) -> None:
        with suppress(BlockingIOError, ConnectionError):
            self._socket.send(frame)

    def receive(self) -> list[bytes]:
        datagrams: list[bytes] = []
        with suppress(BlockingIOError, ConnectionError):
            while len(datagrams) < _MOST_AT_ONCE:
                datagrams.append(self._socket.recv(_LARGEST_DATAGRAM))
        return datagrams
