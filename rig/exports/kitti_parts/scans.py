"""Scans as KITTI stores them."""

import numpy as np

from foundation.arrays import Floats32
from rig.recordings.streams import Scan
from rig.sources.clouds.kitti_bin import rings_from_order, turned_from_ahead


def kitti_rows(scan: Scan) -> Floats32:
    """x, y, z and reflectance from 0 to 1: laser by laser from the highest, each anticlockwise from ahead."""
    rows = np.column_stack([scan.points, np.clip(scan.intensity / scan.full_intensity, 0, 1)]).astype("<f4")
    azimuths = np.arctan2(rows[:, 1], rows[:, 0])
    # KITTI's own rings take small steps backwards, which sorting would change.
    if (scan.rings < 0).any() or np.array_equal(scan.rings, rings_from_order(azimuths)):
        return rows
    return rows[np.argsort(turned_from_ahead(azimuths) - 8.0 * scan.rings.astype(np.float64))]
