"""Labels as points in space."""

import numpy as np

from calibration.calibration import Rectification
from foundation.arrays import Floats, Floats32, Pixels
from labeling.scene.matching.estimates import strips

_VERTEX = np.dtype([*((axis, "<f4") for axis in "xyz"), *((name, "u1") for name in ("red", "green", "blue"))])


def lifting(pair: Rectification) -> Floats:
    """4 x 4, from (x, y, disparity, 1) to homogeneous metres in the rectified left camera's frame."""
    (fx, _, cx), (_, fy, cy) = pair.left.K[:2]
    return np.array(
        [[1, 0, 0, -cx], [0, fx / fy, 0, -cy * fx / fy], [0, 0, 0, fx], [0, 0, 1 / pair.baseline_m, 0]]
    )


def ply_file(disparity: Floats32, picture: Pixels, pair: Rectification) -> bytes:
    """Binary, with a vertex for each labelled pixel, row by row. `picture` is 8-bit BGR."""
    lift, pieces, count = lifting(pair).astype(np.float32), [], 0
    columns = np.arange(disparity.shape[1], dtype=np.float32)
    for rows in strips(len(disparity), 32):
        known = disparity[rows] > 0
        scale = 1 / (lift[3, 2] * np.where(known, disparity[rows], 1))
        vertices = np.empty(known.shape, _VERTEX)
        vertices["x"], vertices["z"] = (columns + lift[0, 3]) * scale, lift[2, 3] * scale
        vertices["y"] = (
            lift[1, 1] * np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] + lift[1, 3]
        ) * scale
        for channel, name in enumerate(("blue", "green", "red")):
            vertices[name] = picture[rows, :, channel]
        pieces.append(vertices.view(f"V{_VERTEX.itemsize}")[known].tobytes())
        count += int(known.sum())
    properties = "".join(
        f"property {'float' if name in 'xyz' else 'uchar'} {name}\n" for name in _VERTEX.names or ()
    )
    header = (
        "ply\nformat binary_little_endian 1.0\ncomment metres, in the rectified left camera's frame\n"
        f"element vertex {count}\n{properties}end_header\n"
    )
    return b"".join([header.encode(), *pieces])
