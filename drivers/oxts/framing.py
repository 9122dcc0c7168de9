"""Finding NCOM packets in a stream of bytes."""

import math
import struct

PACKET_BYTES = 72
SYNC = 0xE7
STATUS_AT = 21
STRUCTURE_B = 11
_TIME_AND_PLACE = struct.Struct("<xH20xdd")


class NcomFramer:
    """Takes bytes in any pieces and gives whole, checked packets, finding its way back after noise."""

    def __init__(self) -> None:
        self.skipped_bytes = 0  # noise between packets; what precedes the first is not counted
        self._held = b""
        self._in_step = False
        self._started = False

    def feed(self, data: bytes) -> list[bytes]:
        """The structure-A packets that `data` completes."""
        data = self._held + data
        packets, at = [], 0
        while len(data) - at >= PACKET_BYTES:
            packet = data[at : at + PACKET_BYTES]
            if _is_structure_a(packet):
                packets.append(packet)
                accepted = True
            elif _is_structure_b(packet) and not self._in_step:
                # One checksum is too little proof for a fresh start, so a good packet has to follow.
                following = data[at + PACKET_BYTES : at + 2 * PACKET_BYTES]
                if len(following) < PACKET_BYTES:
                    break
                accepted = _is_structure_a(following) or _is_structure_b(following)
            else:
                accepted = _is_structure_b(packet)
            self._in_step = accepted
            self._started |= accepted
            if accepted:
                at += PACKET_BYTES
            else:
                found = data.find(SYNC, at + 1)
                step = (found if found >= 0 else len(data)) - at
                self.skipped_bytes += step * self._started
                at += step
        self._held = data[at:]
        return packets

    @property
    def held_bytes(self) -> int:
        """The start of a packet whose end has not come."""
        return len(self._held)


def _is_structure_b(packet: bytes) -> bool:
    return packet[0] == SYNC and packet[STATUS_AT] == STRUCTURE_B and sum(packet[1:71]) & 255 == packet[71]


def _is_structure_a(packet: bytes) -> bool:
    if packet[0] != SYNC or packet[STATUS_AT] == STRUCTURE_B:
        return False
    first = sum(packet[1:22])
    second = first + sum(packet[22:61])
    if (first & 255, second & 255, (second + sum(packet[61:71])) & 255) != (
        packet[22],
        packet[61],
        packet[71],
    ):
        return False
    if packet[STATUS_AT] not in (3, 4):
        return True
    # Sums cannot see swapped bytes.
    milliseconds, latitude, longitude = _TIME_AND_PLACE.unpack_from(packet)
    return milliseconds < 60_000 and abs(latitude) <= math.pi / 2 and abs(longitude) <= 2 * math.pi
