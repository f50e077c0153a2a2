"""Compiled URLs, IP addresses and UUIDs against CPython's."""

import ipaddress
import itertools
import random
import sys
import uuid
from ipaddress import IPv4Address, ip_address, ip_network
from urllib import parse

import pytest
from support.harness import DECLINED, Compiled, check

URLS = [
    "".join(parts)
    for parts in itertools.product(
        ["", "http:", "x-y:"],
        ["", "//", "//u:p@h:1"],
        ["", "a", "//b", "/c/../d;p", "."],
        ["", "?q#f"],
    )
]


def mutants(texts, alphabet, count):
    """Texts with a character dropped, added or changed, or left as they are."""
    rng = random.Random(count)
    for text in rng.choices(texts, k=count):
        at = rng.randrange(len(text))
        yield (text[:at] + rng.choice(["", rng.choice(alphabet)]) + text[at + rng.randrange(2) :],)


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="its results have hidden state")
def test_putting_a_url_together():
    def rebuilt(url: str):
        split, parsed = parse.urlsplit(url), parse.urlparse(url, "ftp")
        changed = split._replace(query="").geturl(), parse.urlunsplit(("s", url, "p", "", "f"))
        return (
            split.username,
            split.password,
            parse.urlunsplit(split),
            parsed.geturl(),
            changed,
            parse.urldefrag(url).url,
        )

    check(rebuilt, [(url,) for url in URLS])


def test_joining_urls():
    def joined(base: str, url: str):
        return parse.urljoin(base, url)

    check(joined, itertools.product([x for x in URLS if "-" not in x][::3], URLS))


def test_encoding_a_query():
    def encoded(text: str, n: int):
        pairs = parse.urlencode([(text, text), ("b", "/")], safe="/", quote_via=parse.quote)
        several = parse.urlencode({"k": [text, "x y"], "n": n, "t": text}, doseq=True)
        return parse.urlencode({"q": text, "n": n, "none": None, "raw": b"\xff"}), pairs, several

    check(encoded, itertools.product(["", "a b&c=d", "é/~+%"], [0, -7]))


NETWORKS = [ip_network("10.0.0.0/8"), ip_network("::/0"), ip_network("192.168.1.0/25")]
ADDRESSES = ["0.0.0.0", "10.2.30.255", "192.168.1.128", "255.255.255.255", "25.100.0.9"]


def test_reading_an_address():
    def read(text: str):
        return int(ip_address(text))

    def read_strictly(text: str):
        ip = IPv4Address(text)
        return ip.packed, ip.exploded, ip.reverse_pointer

    texts = list(mutants(ADDRESSES, "0126..: /a²", 3000))
    check(read, texts)
    check(read_strictly, texts)
    assert Compiled(read)("::1") is DECLINED


def test_kinds_of_address():
    def kinds(number: int):
        ip = ip_address(number)
        scopes = ip.is_private, ip.is_global, ip.is_loopback, ip.is_link_local, ip.is_multicast
        within = [ip in network for network in NETWORKS], ip in ip_network("172.16.0.0/12")
        order = ip < ip_address("128.0.0.0"), ip != IPv4Address(0), len({ip, ip + 0})
        return scopes, ip.is_reserved, ip.is_unspecified, ip.version, within, order, f"{ip - 1}"

    known = [*ipaddress._IPv4Constants._private_networks, *NETWORKS[::2]]
    known += map(ip_network, ["100.64.0.0/10", "224.0.0.0/4", "192.0.0.9/32", "192.0.0.10/32"])
    edges = {int(net[end]) + step for net in known for end in (0, -1) for step in (-1, 0, 1)}
    check(kinds, [(edge,) for edge in edges - {-1, 2**32}])


def test_a_network_from_the_row():
    def described(text: str, strict: bool):
        net = ip_network(text, strict=strict)
        ends = str(net.network_address), str(net.broadcast_address), str(net.netmask)
        return (
            ends,
            str(net),
            net.overlaps(NETWORKS[2]),
            net.num_addresses,
            ip_address("10.2.0.1") in net,
            net == NETWORKS[0],
        )

    texts = map("".join, itertools.product(ADDRESSES, ["", "/0", "/08", "/25", "/32"]))
    check(described, itertools.product(texts, [False, True]))


UUIDS = [uuid.UUID(int=random.Random(seed).getrandbits(128)) for seed in range(40)]


def test_reading_a_uuid():
    def read(text: str):
        value = uuid.UUID(text)
        texts = str(value), value.urn, uuid.UUID(text, version=4).hex
        return texts, value.bytes_le, value.version, value.variant, value < UUIDS[0], value in UUIDS

    forms = [form for x in UUIDS for form in (str(x), x.hex.upper(), x.urn, f"{{{x}}}")]
    check(read, mutants(forms, "0aF-g:{Z", 2000))
    compiled = Compiled(read)
    assert all(compiled(odd.ljust(32, "1")) is DECLINED for odd in ("0x", "+", " ", "1_", "١"))


def test_making_a_uuid():
    def made(name: str, n: int):
        first = uuid.uuid5(uuid.NAMESPACE_DNS, name)
        return str(first), str(uuid.uuid3(first, name)), uuid.UUID(int=n).hex

    def from_bytes(data: bytes):
        return str(uuid.uuid5(uuid.UUID(bytes=data), data))

    check(made, itertools.product(["", "example.org", "é" * 99], [0, -1, 2**62]))
    check(from_bytes, [(b"",), (bytes(range(16)),)])
