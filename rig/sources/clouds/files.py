"""Reading a point cloud file of any format."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from foundation.errors import InputError
from rig.recordings.streams import Scan
from rig.sources.clouds.fields import scan_from_fields
from rig.sources.clouds.kitti_bin import parse_bin, scan_from_rows
from rig.sources.clouds.pcd import parse_pcd
from rig.sources.clouds.ply import parse_ply
from rig.sources.contents import parsing

LARGEST_CLOUD_BYTES = 2**31
_NUSCENES_ROW = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity", "ring")])


def read_cloud(path: Path, time_ns: int = 0) -> Scan:
    """The file's points, stamped `time_ns`. Their own times, if any, are not compared with the stamp."""
    with parsing(path, "a point cloud", LARGEST_CLOUD_BYTES) as content:
        if path.name.lower().endswith(".pcd.bin") and len(content) % _NUSCENES_ROW.itemsize == 0:
            table = np.frombuffer(content, _NUSCENES_ROW)
        elif path.suffix.lower() == ".bin":
            # No times: a loose scan may be from KITTI's odometry set, which is deskewed already.
            return scan_from_rows(parse_bin(content), time_ns)
        else:
            table = parse_ply(content) if path.suffix.lower() == ".ply" else parse_pcd(content)
        return replace(scan_from_fields(table, 0), time_ns=time_ns)
