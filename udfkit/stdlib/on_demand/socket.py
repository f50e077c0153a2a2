"""The functions of `socket` that only spell an IPv4 address."""

import socket
from ipaddress import IPv4Address

from udfkit.lower import decline, implements


@implements(socket.inet_aton, fold=False)
def packed(address: str, /) -> bytes:
    try:
        return IPv4Address(address).packed
    except ValueError:
        return decline()  # The C library also reads octal, hexadecimal and short forms.


@implements(socket.inet_ntoa, fold=False)
def spelled(address: bytes, /) -> str:
    if len(address) != 4:
        raise OSError
    return str(IPv4Address(address))
