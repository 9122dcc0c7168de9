"""NCOM packets built from the manual's layout, sharing no code with the driver or the simulator."""

import struct

MINUTE = 23_000_000  # since 1980-01-06; in 2023
GPS_EPOCH_S = 315_964_800
MINUS_18 = bytes(7) + b"\xdd"


def i24(*values):
    return b"".join(round(value).to_bytes(3, "little", signed=True) for value in values)


def summed(body):
    return body + bytes([sum(body[1:]) % 256])


def packet(ms, channel=2, content=bytes(8), status=4, latitude=0.9, attitude=(0.3, -0.2, 0.1)):
    body = summed(b"\xe7" + struct.pack("<H", ms) + i24(1e4, 2e4, -98e3, 100, 200, 300) + bytes([status]))
    body += struct.pack("<ddf", latitude, -0.04, 54.5) + i24(3e4, 4e4, 5e3, *(1e6 * a for a in attitude))
    return summed(summed(body) + bytes([channel]) + content)


def minute(number=MINUTE, codes=(11, 6, 5, 255)):
    return struct.pack("<i4B", number, *codes)


def event(number, ms, fine, count):
    return struct.pack("<iHbB", number, ms, fine, count)


def structure_b(filler=0x55):
    return summed(b"\xe7" + bytes([filler] * 20 + [11] + [filler] * 49))


def drive(count, first_ms=0, number=MINUTE, **options):
    """100 Hz, northwards, with the minute and the leap seconds in every tenth packet."""
    packets = []
    for n in range(count):
        minutes, ms = divmod(first_ms + 10 * n, 60_000)
        channel = {3: (0, minute(number + minutes)), 6: (16, MINUS_18)}.get(n % 10, ())
        packets.append(packet(ms, *channel, latitude=0.9 + 1e-8 * n, **options))
    return packets


def utc_ns(ms, number=MINUTE, leaps=18):
    return (GPS_EPOCH_S + 60 * number - leaps) * 10**9 + round(ms * 10**6)
