"""PointCloud2 and Livox messages as a LiDAR's stream."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from foundation.arrays import Table
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.recordings.streams import LidarStream, Scan
from rig.sources.bags.containers.container import Channel, Data
from rig.sources.bags.parsing import parse
from rig.sources.bags.sensors.livox import livox_points
from rig.sources.bags.topics import Topic
from rig.sources.clouds.fields import scan_from_fields
from rig.sources.read_ahead import ReadAhead
from rig.sync.matching import DEFAULT_PERIOD_NS

POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), start=1))
_SAMPLES = 5


def open_clouds(topic: Topic) -> LidarStream:
    """Drivers stamp a sweep's start, middle or end. A few sweeps' point times tell which, for them all."""
    times_ns = topic.times_ns

    def read(index: int) -> Scan:
        return topic.read(index, lambda table: scan_from_fields(table, int(times_ns[index])), _points)

    samples = []
    for index in np.unique(np.linspace(0, len(topic) - 1, _SAMPLES).astype(int)).tolist():
        with suppress(InputError):
            samples.append(read(index).offsets_s)
    spans_s = [
        (float(offsets_s.min()), float(offsets_s.max()))
        for offsets_s in samples or [read(0).offsets_s]
        if len(offsets_s)
    ]
    first_ns, last_ns = np.rint(np.median(np.array(spans_s or [(0, 0)], float), axis=0) * SECOND).astype(
        np.int64
    )
    return LidarStream(times_ns, times_ns + first_ns, times_ns + last_ns, ReadAhead(read, len(topic)))


def for_matching(lidar: LidarStream) -> LidarStream:
    """With spans that meet, so that an image joins the nearest sweep however its stamps jitter."""
    middles_ns = lidar.starts_ns + (lidar.ends_ns - lidar.starts_ns) // 2
    steps_ns = np.diff(middles_ns)
    reach_ns = int(0.6 * np.median(steps_ns)) if len(steps_ns) else DEFAULT_PERIOD_NS // 2
    starts_ns = middles_ns - np.minimum(np.append(reach_ns, steps_ns // 2), reach_ns)
    return replace(lidar, starts_ns=starts_ns, ends_ns=middles_ns + reach_ns)


def _points(channel: Channel, data: Data) -> Table:
    return point_table(parse(channel, data)) if channel.kind == POINT_CLOUD else livox_points(channel, data)


def point_table(message: Any) -> Table:
    height, width, step = message.height, message.width, message.point_step
    if not height * width:
        return np.empty(0, [(axis, "f4") for axis in "xyz"])
    order = ">" if message.is_bigendian else "<"
    fields = {
        field.name: (order + FIELD_TYPES[field.datatype], field.offset)
        for field in message.fields
        if field.datatype in FIELD_TYPES and field.count <= 1 and field.name
    }
    formats, offsets = [kind for kind, _ in fields.values()], [offset for _, offset in fields.values()]
    try:
        point = np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": step})
        # Filters often leave the row length of the cloud that they were given.
        padded = message.row_step > width * step and len(message.data) >= height * message.row_step
        strides = message.row_step if padded else width * step, step
        return np.ndarray((height, width), point, message.data, strides=strides)
    except ValueError, TypeError, OverflowError:
        raise InputError(
            f"Its fields and its {len(message.data):,} bytes make no {width} x {height} points of "
            f"{step} bytes. Record it again."
        ) from None
