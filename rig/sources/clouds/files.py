"""Reading a point cloud file of any format."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from foundation.arrays import Table
from foundation.errors import InputError
from rig.recordings.streams import Scan
from rig.sources.clouds.fields import scan_from_fields
from rig.sources.clouds.kitti_bin import read_rows, scan_from_rows
from rig.sources.clouds.pcd import parse_pcd
from rig.sources.clouds.ply import parse_ply
from rig.sources.clouds.tables import LARGEST_CLOUD_BYTES
from rig.sources.contents import parsing

_NUSCENES_ROW = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity", "ring")])


def read_cloud(path: Path, time_ns: int = 0) -> Scan:
    """The file's points, stamped `time_ns`. Their own times, if any, are not compared with the stamp."""
    suffix = path.suffix.lower()
    if suffix == ".bin" and not path.name.lower().endswith(".pcd.bin"):
        # No times: a loose scan may be from KITTI's odometry set, which is deskewed already.
        return scan_from_rows(read_rows(path), time_ns)
    parse = {".pcd": parse_pcd, ".ply": parse_ply, ".bin": _parse_nuscenes}[suffix]
    with parsing(path, "a point cloud", LARGEST_CLOUD_BYTES) as content:
        return replace(scan_from_fields(parse(content), 0), time_ns=time_ns)


def _parse_nuscenes(content: bytes) -> Table:
    """A `.pcd.bin` has five numbers a point, which would be misread as KITTI's four."""
    if len(content) % _NUSCENES_ROW.itemsize:
        raise InputError(f"It has {len(content):,} bytes, which is not nuScenes' 20 for each point.")
    return np.frombuffer(content, _NUSCENES_ROW)
