"""Captures built from the formats' descriptions, sharing no code with the reader."""

import struct
from ipaddress import ip_address

MACS = bytes(range(12))
# By name: the link type, and the header before an IP packet of a given EtherType.
LINKS = {
    "ethernet": (1, lambda kind: MACS + kind),
    "vlan": (1, lambda kind: MACS + b"\x81\x00\x00\x07" + kind),
    "two vlans": (1, lambda kind: MACS + b"\x88\xa8\x00\x02\x81\x00\x00\x07" + kind),
    "cooked": (113, lambda kind: bytes(14) + kind),
    "cooked 2": (276, lambda kind: kind + bytes(18)),
    "raw": (101, lambda kind: b""),
    "loopback": (0, lambda kind: b"\x02\0\0\0"),
}


def sent(payloads, times_ns, address="192.168.1.201", port=2368):
    return [(int(t), address, port, bytes(p)) for t, p in zip(times_ns, payloads, strict=True)]


def frame(link, address, port, payload):
    source = ip_address(address).packed
    udp = struct.pack(">4H", 443, port, 8 + len(payload), 0) + payload
    if len(source) == 16:
        return LINKS[link][1](b"\x86\xdd") + struct.pack(">IHBB", 6 << 28, len(udp), 17, 1) + source * 2 + udp
    ip = struct.pack(">BxHHHBBH", 0x45, 20 + len(udp), 0, 0x4000, 64, 17, 0) + source + b"\xff" * 4
    return LINKS[link][1](b"\x08\x00") + ip + udp


def pcap(datagrams, link="ethernet", order="<", tick_ns=1000, snap=65535):
    magic = 0xA1B2C3D4 if tick_ns == 1000 else 0xA1B23C4D
    parts = [struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, snap, LINKS[link][0])]
    for time_ns, *datagram in datagrams:
        whole = frame(link, *datagram)
        stamp = time_ns // 10**9, time_ns % 10**9 // tick_ns
        parts += [struct.pack(order + "4I", *stamp, len(whole[:snap]), len(whole)), whole[:snap]]
    return b"".join(parts)


def pcapng(datagrams, link="ethernet", order="<", tick_ns=1000):
    """The packets are on a second interface, as when Wireshark listens on several."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return (
            struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)
        )

    resolution = struct.pack(order + "HHB7x", 9, 1, 9) if tick_ns == 1 else b""
    parts = [block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))]
    parts += [block(1, struct.pack(order + "HHI", 105, 0, 0))]
    parts += [block(1, struct.pack(order + "HHI", LINKS[link][0], 0, 0) + resolution), block(4, bytes(4))]
    for time_ns, *datagram in datagrams:
        whole = frame(link, *datagram)
        head = struct.pack(order + "5I", 1, *divmod(time_ns // tick_ns, 2**32), len(whole), len(whole))
        parts.append(block(6, head + whole))
    return b"".join(parts)
