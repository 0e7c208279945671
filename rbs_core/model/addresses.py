from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from rbs_core.model.settings import Network

Address = IPv4Address | IPv6Address


@lru_cache(maxsize=4096)
def parse_address(text: str) -> Address:
    """Each address has one form: ::ffff:1.2.3.4 is 1.2.3.4, and a zone is dropped. Raises ValueError."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped
    return address


@lru_cache(maxsize=4096)
def canonical_address(text: str) -> str:
    """The text of `parse_address`."""
    return str(parse_address(text))


@lru_cache(maxsize=4096)
def source_of(text: str) -> str:
    """What counts as one sender. For IPv6 that is the /64, as one host may choose any address within it."""
    address = parse_address(text)
    return str(IPv6Network((int(address), 64), strict=False) if address.version == 6 else address)


class Networks:
    """Any number of networks, among which an address is found with one look for each size of network."""

    def __init__(self, networks: Iterable[Network]) -> None:
        # The first address of each, by its IP version and its mask.
        self._starts: dict[tuple[int, int], set[int]] = defaultdict(set)
        for network in networks:
            self._starts[network.version, int(network.netmask)].add(int(network.network_address))

    def __contains__(self, text: str) -> bool:
        for (version, mask), starts in self._starts.items():
            address = parse_address(text)
            if address.version == version and int(address) & mask in starts:
                return True
        return False
