"""The UDP datagrams among link-layer frames."""

from collections.abc import Iterator
from ipaddress import ip_address
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foundation.arrays import Bytes, Integers, Mask
from rig.sources.captures.records import Frames, numbers_at

# By link type: where the payload's EtherType is, if anywhere, and the length of the header.
LINK_TYPES = {
    1: (12, 14),  # Ethernet
    113: (14, 16),  # Linux cooked, as `tcpdump -i any` writes
    276: (0, 20),  # its second version
    **dict.fromkeys((0, 108), (None, 4)),  # loopback on BSD, macOS and Windows
    **dict.fromkeys((12, 14, 101, 228, 229), (None, 0)),  # raw IP
}
_VLAN_TAGS = (0x8100, 0x88A8, 0x9100)
_IP_TYPES = (0x0800, 0x86DD)
_MOST_TAGS = 3
_UDP = 17


class Sender(NamedTuple):
    address: str
    port: int  # to which it sends

    def __str__(self) -> str:
        return f"{self.address} to port {self.port}"


class Datagrams(NamedTuple):
    data: Bytes
    starts: Integers  # of the payloads in `data`
    sizes: Integers  # as sent
    whole: Mask  # False where the capture kept only the beginning
    host_ns: Integers
    senders: Integers  # (N, 5): the address as four 32-bit words, and the port

    def payloads(self, chosen: Integers, size: int) -> Bytes:
        return sliding_window_view(self.data, size)[self.starts[chosen]]

    def payload(self, index: int) -> bytes:
        return self.data[self.starts[index] :][: self.sizes[index]].tobytes()

    def by_sender(self, chosen: Mask) -> Iterator[tuple[Sender, Integers]]:
        """The chosen datagrams' indices, for each sender in the order of its first."""
        left = np.flatnonzero(chosen)
        while len(left):
            first = self.senders[left[0]]
            same = (self.senders[left] == first).all(axis=1)
            packed = first[:4].astype(">u4").tobytes()
            yield (
                Sender(str(ip_address(packed if first[:3].any() else packed[12:])), int(first[4])),
                left[same],
            )
            left = left[~same]


def find_datagrams(frames: Frames) -> Datagrams:
    data, ends = frames.data, frames.starts + frames.lengths
    ip_at, is_ip = _after_link_header(frames)
    version, header_words = data[ip_at] >> 4, (data[ip_at] & 15).astype(np.int64)
    unfragmented = _short(data, ip_at + 6) & 0x3FFF == 0
    over_4 = (version == 4) & (data[ip_at + 9] == _UDP) & unfragmented & (header_words >= 5)
    over_6 = (version == 6) & (data[ip_at + 6] == _UDP)
    udp_at = ip_at + np.where(over_4, 4 * header_words, 40)
    kept = is_ip & (over_4 | over_6) & (udp_at + 8 <= ends)
    ip_at, udp_at, over_4 = ip_at[kept], udp_at[kept], over_4[kept]
    senders = np.column_stack([numbers_at(data, ip_at + 8, ">u4", 4), _short(data, udp_at + 2)])
    senders[over_4, 3] = senders[over_4, 1]
    senders[over_4, :3] = 0
    # Only UDP's length is believed: a VLP-16 gives its position packets the IP length of a data packet.
    sizes = _short(data, udp_at + 4) - 8
    return Datagrams(data, udp_at + 8, sizes, udp_at + 8 + sizes <= ends[kept], frames.host_ns[kept], senders)


def _after_link_header(frames: Frames) -> tuple[Integers, Mask]:
    """Where each frame's network header starts, and whether that may be IP."""
    starts, is_ip = frames.starts.copy(), np.zeros(len(frames.starts), bool)
    for link_type in LINK_TYPES.keys() & set(np.unique(frames.link_types).tolist()):
        type_at, length = LINK_TYPES[link_type]
        chosen = frames.link_types == link_type
        ends = frames.starts[chosen] + length
        is_ip[chosen] = True
        if type_at is not None:
            ether_types = _short(frames.data, frames.starts[chosen] + type_at)
            for _ in range(_MOST_TAGS):
                if not (tagged := np.isin(ether_types, _VLAN_TAGS)).any():
                    break
                ether_types[tagged] = _short(frames.data, ends[tagged] + 2)
                ends[tagged] += 4
            is_ip[chosen] = np.isin(ether_types, _IP_TYPES)
        starts[chosen] = ends
    return starts, is_ip


def _short(data: Bytes, at: Integers) -> Integers:
    return data[at].astype(np.int64) << 8 | data[at + 1]
