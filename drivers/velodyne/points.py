"""From a turn's packets to points, through velodyne-decoder."""

import threading

import numpy as np
import velodyne_decoder as vd

from drivers.velodyne.laser_table import check_table
from drivers.velodyne.models import S2, S3, VLS_128, StreamFormat
from drivers.velodyne.packets import fields
from drivers.velodyne.wrapping import wrapped
from foundation.arrays import Bytes, Floats32, Integers
from foundation.errors import InputError
from foundation.timescales import MICROSECOND

NEAREST_M, FARTHEST_M = 0.1, 200.0  # the decoder's own limits
_DUAL, _STRONGEST = 0x39, 0x37


class PointDecoder:
    def __init__(self, sensor: str, stream: StreamFormat, laser_table: str | None) -> None:
        self._stream = stream
        self._config = vd.Config(
            model=getattr(vd.Model, _decoder_name(stream)),
            calibration=_calibration(sensor, stream, laser_table),
            min_range=NEAREST_M,
            max_range=FARTHEST_M,
            timestamp_first_packet=True,
        )
        # Kept, because a new one spends longer on getting its memory than on decoding.
        self._decoder = vd.ScanDecoder(self._config)
        self._lock = threading.Lock()

    def decode(self, rows: Bytes, times_ns: Integers) -> Floats32:
        """(N, 8): x, y, z, intensity, seconds after `times_ns[0]`, column, ring, return type."""
        if not len(rows):  # the decoder would read the first packet unchecked
            return np.empty((0, 8), np.float32)
        # The decoder takes its times from the counter and its model from the product byte. Neither can be
        # relied on, so it is given a copy that holds what was established.
        rows = rows.copy()
        packets = fields(rows)
        packets["counter_us"] = 1_000_000 + (times_ns - times_ns[0] + MICROSECOND // 2) // MICROSECOND
        if self._stream.model.product is not None:
            packets["product"] = self._stream.model.product
            packets["mode"] = _DUAL if self._stream.dual else _STRONGEST
        turn = wrapped(rows)
        if self._stream.model is VLS_128:  # its decoder carries the last turn's rate into the next
            return vd.ScanDecoder(self._config).decode(turn)[1]
        with self._lock:
            return self._decoder.decode(turn)[1]


def count_points(rows: Bytes, stream: StreamFormat) -> int:
    """How many points `decode` gives, found without decoding."""
    distances = fields(rows)["blocks"]["returns"]["distance"]
    if stream.model.lasers == 64:  # its corrections of about a metre put every return within the limits
        kept = distances != 0
    else:
        metres = distances * np.float32(stream.model.distance_unit_m)
        kept = (metres >= np.float32(NEAREST_M)) & (metres <= FARTHEST_M)
    if not stream.dual:
        return int(np.count_nonzero(kept))
    blocks = 8 if stream.model is VLS_128 else 12
    pairs = (len(rows), -1, 2, 64 if stream.model.lasers == 64 else 32)
    distances, kept = distances[:, :blocks].reshape(pairs), kept[:, :blocks].reshape(pairs)
    distinct = distances[:, :, 0] != distances[:, :, 1]  # equal returns make one point
    return int(np.count_nonzero(kept[:, :, 0]) + np.count_nonzero(kept[:, :, 1] & distinct))


def _decoder_name(stream: StreamFormat) -> str:
    """The decoder picks firing times by model, but an HDL-64E's follow its return mode."""
    if not stream.has_status_bytes:
        return stream.model.decoder_name
    column_ns = stream.period_ns / (3 if stream.dual else 6)
    return (S3 if column_ns > 52_800 else S2).decoder_name


def _calibration(sensor: str, stream: StreamFormat, laser_table: str | None) -> object:
    model = stream.model
    if laser_table is not None:
        check_table(sensor, model, laser_table)
        return vd.Calibration.from_string(laser_table)
    if model.lasers == 64:
        raise InputError(
            f"{sensor} is a {model.name} whose packets do not hold a whole laser table, and another "
            "unit's would be wrong by decimetres. Give its db.xml with --laser-table, or `laser_table` in "
            "the rig file."
        )
    return vd.Calibration.default_calibs[getattr(vd.Model, model.decoder_name)]
