"""Scans from Velodyne packets, wherever those were stored."""

import numpy as np

from drivers.velodyne.points import PointDecoder
from foundation.arrays import Bytes, Integers
from foundation.timescales import SECOND
from rig.recordings.streams import Scan


def scan_from_packets(decoder: PointDecoder, rows: Bytes, times_ns: Integers, forward_ns: int) -> Scan:
    """`times_ns` holds each packet's instant."""
    columns = decoder.decode(rows, times_ns)
    offsets_s = columns[:, 4] + np.float32((int(times_ns[0]) - forward_ns) / SECOND)
    return Scan(columns[:, :3], columns[:, 3], offsets_s, columns[:, 6].astype(np.int16), forward_ns)
