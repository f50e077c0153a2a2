"""`ipaddress`, for IPv4. A row's IPv6 address or network is declined."""

import inspect
import ipaddress
import operator
from ipaddress import AddressValueError, IPv4Address, IPv4Network, IPv6Network
from typing import Any

from udfkit.lower import (
    Fields,
    compile_time,
    decline,
    implements,
    inside,
    is_constant,
    represents,
)
from udfkit.lower.overloads import as_written
from udfkit.lowlevel.integers import word
from udfkit.stdlib.containers.hashing import identify_by

_ALL = 2**32 - 1
_INVALID = -1
_KINDS = "private", "global", "loopback", "multicast", "link_local", "reserved", "unspecified"
_SPELLINGS = (
    *("compressed", "exploded", "_explode_shorthand_ip_string"),
    *("reverse_pointer", "_reverse_pointer"),
)
_PARTS = "network_address", "broadcast_address", "netmask", "prefixlen"


@represents(IPv4Address, constant=lambda address: (int(address),))
class _Address(Fields):
    number: int


@represents(IPv4Network, constant=operator.attrgetter(*_PARTS), is_public=True)
class _Network(Fields):
    network_address: Any
    broadcast_address: Any
    netmask: Any
    prefixlen: int


def _read(text: str) -> int:
    """The number that four octets spell, or _INVALID. None may have a leading zero."""
    number = dots = 0
    octet = _INVALID
    if len(text.encode()) > 15:
        return _INVALID
    for byte in text.encode():
        if byte == ord(".") and octet >= 0:
            number, dots, octet = number << 8 | octet, dots + 1, _INVALID
        elif ord("0") <= byte <= ord("9") and octet != 0:
            octet = 10 * max(octet, 0) + byte - ord("0")
        else:
            return _INVALID
        if octet > 255:
            return _INVALID
    return number << 8 | octet if dots == 3 and octet >= 0 else _INVALID


def _number(address: Any) -> int:
    if isinstance(address, IPv4Address):
        return int(address)
    if isinstance(address, str):
        return _read(address)
    if isinstance(address, bytes):
        return int.from_bytes(address) if len(address) == 4 else _INVALID
    return word(address) if 0 <= address <= _ALL else _INVALID


@implements(IPv4Address, fold=False)
def new_address(address: str | bytes | int | IPv4Address) -> IPv4Address:
    if (number := _number(address)) == _INVALID:
        raise AddressValueError
    return _Address(number)


@implements(ipaddress.ip_address, fold=False)
def any_address(address: str | bytes | int | IPv4Address) -> IPv4Address:
    if (number := _number(address)) != _INVALID:
        return _Address(number)
    if isinstance(address, str) and address.count(":") < 2:
        raise ValueError
    return decline()


@compile_time
def _constant_network(maker: Any, address: str, strict: bool) -> Any:
    try:
        return maker(address, strict)
    except ValueError:
        return None


def _define_network(maker: Any) -> None:
    @implements(maker, fold=False)
    def new_network(address: str, strict: bool = True) -> Any:
        if is_constant((address, strict)) and _constant_network(maker, address, strict) is not None:
            return _constant_network(maker, address, strict)
        host, slash, digits = address.partition("/")
        number = _read(host)
        is_plain = not slash or (len(digits) < 3 and digits.isascii() and digits.isdigit())
        if number == _INVALID or not is_plain or (length := int(digits) if slash else 32) > 32:
            decline()
        hosts = _ALL >> length
        if strict and number & hosts:
            raise ValueError
        first, last = _Address(number & ~hosts), _Address(number | hosts)
        return _Network(first, last, _Address(_ALL ^ hosts), length)


_define_network(IPv4Network)
_define_network(ipaddress.ip_network)


@implements(int, vars(IPv4Address)["_ip"], fold=False)
def number_of(address: IPv4Address, /) -> int:
    return inside(address).number


@implements(str, fold=False)
def address_as_text(address: IPv4Address, /) -> str:
    number = int(address)
    return f"{number >> 24}.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}"


@implements(str, fold=False)
def network_as_text(network: IPv4Network, /) -> str:
    return f"{network.network_address}/{network.prefixlen}"


@implements(operator.add, fold=False)
def add(address: IPv4Address, count: int) -> IPv4Address:
    return new_address(int(address) + count)


@implements(operator.sub, fold=False)
def subtract(address: IPv4Address, count: int) -> IPv4Address:
    return new_address(int(address) - count)


@implements(operator.contains, fold=False)
def holds(network: IPv4Network | IPv6Network, address: IPv4Address) -> bool:
    if isinstance(network, IPv6Network):
        return False
    return int(address) & int(network.netmask) == int(network.network_address)


@implements(vars(IPv4Address)["packed"].fget, fold=False)
def packed(address: IPv4Address) -> bytes:
    return int(address).to_bytes(4)


@implements(inspect.getattr_static(IPv4Network, "prefixlen").fget, fold=False)
def prefix_length(network: IPv4Network) -> int:
    return inside(network).prefixlen


as_written(*(getattr(IPv4Address, f"is_{kind}") for kind in _KINDS))
as_written(IPv4Network.overlaps, IPv4Network.num_addresses, IPv4Network.with_prefixlen)
as_written(*(getattr(IPv4Address, name) for name in _SPELLINGS))
if isinstance(IPv4Address.version, property):
    as_written(IPv4Address.version)
identify_by(IPv4Address, lambda address: int(address))
identify_by(IPv4Network, lambda network: (int(network.network_address), network.prefixlen))
