"""Finding in a cluttered scan the flat things that are about as large as the board.

Nothing here knows of rings, reflectance or which way is up. Which patch is the board is settled later, by
how the patches move from pose to pose.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from foundation.arrays import Floats, Integers

MOST_APART_M = 4.0  # the LiDAR from the cameras
_LEAST_RADIUS_M = 0.25
_THICKNESS_M = 0.035  # either side of a plane: range noise, and the lasers' disagreement
_CELLS = 9  # to a radius
_REACHES = (1.25, 1.9)  # in radii of the print: a plate with a narrow margin, and one with a wide one
_MOST_PATCHES = 40
_MOST_TRIES = 600


@dataclass(frozen=True, eq=False)
class Patches:
    centres: Floats  # (K, 3)
    normals: Floats  # (K, 3), towards the LiDAR


def find_patches(points: Floats, radius_m: float, distance_m: float) -> Patches:
    """`radius_m` is half the print's diagonal, and `distance_m` how far the cameras see it."""
    size_m = max(radius_m, _LEAST_RADIUS_M)
    near = np.abs(np.linalg.norm(points, axis=1) - distance_m) < MOST_APART_M + size_m
    cloud = _thinned(points[near], size_m / _CELLS)
    found: list[tuple[float, Floats, Floats]] = []
    if len(cloud):
        tree, tried = KDTree(cloud), np.zeros(len(cloud), bool)
        tries = 0
        for seed, normal in zip(*_flat_seeds(cloud, tree, size_m), strict=True):
            if tried[seed] or (tries := tries + 1) > _MOST_TRIES:
                continue
            around = np.array(tree.query_ball_point(cloud[seed], 3.2 * size_m))
            for reach in _REACHES:
                centre, facing, members, beyond = _settle(cloud[around], cloud[seed], normal, reach * size_m)
                merit = _merit(cloud[around[members]] - centre, beyond, radius_m)
                if merit > 0:
                    found.append((merit, centre, -facing * np.sign(facing @ centre)))
                if reach == _REACHES[0]:
                    tried[around[members]] = True
                if beyond < 0.1 * len(members):
                    break
    return _best(found, size_m)


def _thinned(points: Floats, cell_m: float) -> Floats:
    """The mean of each cell, so that near and far, dense and sparse count alike."""
    cells = np.floor(points / cell_m).astype(np.int64) @ np.array([1, 2**20, 2**40])
    _, members, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(members, axis) for axis in points.T]) / counts[:, None]


def _flat_seeds(cloud: Floats, tree: KDTree, size_m: float) -> tuple[Integers, Floats]:
    """Points whose surroundings are flat and more than one scan line, with their normals; flattest first."""
    seeds = np.unique(tree.query(_thinned(cloud, 0.4 * size_m))[1])
    pairs = KDTree(cloud[seeds]).sparse_distance_matrix(tree, 0.6 * size_m, output_type="ndarray")
    owners = pairs["i"]
    offsets = cloud.T[:, pairs["j"]] - cloud[seeds].T[:, owners]
    counts = np.bincount(owners, minlength=len(seeds)).clip(1)
    means = np.array([np.bincount(owners, a, len(seeds)) for a in offsets]) / counts
    moments = np.array([[np.bincount(owners, a * b, len(seeds)) for a in offsets] for b in offsets]) / counts
    variances, axes = np.linalg.eigh((moments - means * means[:, None]).T)
    thickness, width = np.sqrt(variances[:, :2].clip(0)).T
    # One laser's cone is flat too, but is seen edge on.
    facing = np.abs(np.sum(axes[:, :, 0] * cloud[seeds], axis=1)) > 0.2 * np.linalg.norm(cloud[seeds], axis=1)
    flat = np.flatnonzero(facing & (counts >= 8) & (width > 0.08 * size_m) & (thickness < 0.4 * width))
    flat = flat[np.argsort((thickness[flat] + 0.01) / width[flat])]
    return seeds[flat], axes[flat, :, 0]


def _settle(
    cloud: Floats, centre: Floats, normal: Floats, reach_m: float
) -> tuple[Floats, Floats, Integers, int]:
    """Slides a disc to the middle of its plane. Gives its centre, normal, points and how many lie just beyond."""
    for _ in range(4):
        offsets = cloud - centre
        on_plane = np.flatnonzero(np.abs(offsets @ normal) < _THICKNESS_M)
        distances = np.linalg.norm(offsets[on_plane], axis=1)
        members = on_plane[distances < reach_m]
        if len(members) < 8:
            break
        centre = cloud[members].mean(axis=0)
        spread = cloud[members] - centre
        normal = np.linalg.eigh(spread.T @ spread)[1][:, 0]
    return centre, normal, members, int(np.sum(distances < 1.4 * reach_m)) - len(members)


def _merit(offsets: Floats, beyond: int, radius_m: float) -> float:
    """1 for a plate of the print's size that stands free; 0 or less for a wall, a sliver or a speck."""
    if len(offsets) < 8:
        return 0.0
    _, width, length = np.sqrt(np.linalg.eigvalsh(offsets.T @ offsets / len(offsets)).clip(1e-12))
    if width < 0.1 * radius_m or length < 0.25 * radius_m:
        return 0.0
    size = np.hypot(width, length) * np.sqrt(3) / radius_m
    return float((1 - 2 * beyond / len(offsets)) * min(size, 1.3 / size, 1))


def _best(found: list[tuple[float, Floats, Floats]], size_m: float) -> Patches:
    centres, normals = np.zeros((2, 0, 3))
    for _, centre, normal in sorted(found, key=lambda each: -each[0]):
        same = (np.linalg.norm(centres - centre, axis=1) < 0.25 * size_m) & (normals @ normal > 0.98)
        if len(centres) < _MOST_PATCHES and not same.any():
            centres, normals = np.vstack([centres, centre]), np.vstack([normals, normal])
    return Patches(centres, normals)
