"""A scan as small planes, each of which averages away the noise of its points."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial import KDTree

from foundation.arrays import Floats, Floats32, Integers, Mask

NEAREST_M, FARTHEST_M = 1.0, 70.0
_CELL_RAD = np.radians(1.0)
_POINTS = 20
_WIDER = 4  # times as many points give the normal, where they are as flat
_LEAST_BREADTH = 0.3  # of a usual patch, as a share of its length: one ring alone is a line, and no plane
_MOST_POINTS = 160
_LONGEST_S = 0.02  # a patch that took longer to scan lies across the seam of the sweep


@dataclass(frozen=True, eq=False)
class Surfaces:
    """In the LiDAR's frame, each at its own instant."""

    centres: Floats  # (N, 3)
    normals: Floats  # (N, 3), pointing away from the LiDAR
    roughness: Floats  # (N,): the RMS by which inverse range leaves the plane, in 1/m
    wobble: Floats  # (N,): the normal's standard deviation, in radians
    delays_s: Floats  # (N,), after the scan's instant

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: Mask | Integers) -> Surfaces:
        return Surfaces(*(getattr(self, each.name)[chosen] for each in fields(self)))


def surfaces_of(points: Floats32, delays_s: Floats32, towards: Floats, within_rad: float) -> Surfaces:
    """Of the points that lie within an angle of a direction."""
    ranges = np.sqrt(np.einsum("ni,ni->n", points, points))
    kept = (ranges > NEAREST_M) & (ranges < FARTHEST_M) & (points @ towards > ranges * np.cos(within_rad))
    ranges, delays_s = ranges[kept].astype(float), delays_s[kept]
    rays = points[kept] / ranges[:, None]
    if len(rays) < _WIDER * _MOST_POINTS:
        return Surfaces(*np.zeros((2, 0, 3)), *np.zeros((3, 0)))
    tree, seeds = KDTree(rays, balanced_tree=False), _seeds(rays)
    count = _points_in_a_patch(tree, rays, seeds[:: len(seeds) // 50 + 1])
    members = np.asarray(tree.query(rays[seeds], _WIDER * count)[1])
    near_rays, nearness = rays[members], 1 / ranges[members]
    plane, roughness, wobble = _planes(near_rays[:, :count], nearness[:, :count])
    wide_plane, wide_roughness, wide_wobble = _planes(near_rays, nearness)
    as_flat = wide_roughness < 1.4 * roughness
    middles = near_rays[:, :count].mean(axis=1)
    centres = middles / nearness[:, :count].mean(axis=1, keepdims=True)
    plane = np.where(as_flat[:, None], wide_plane, plane)
    delays = delays_s[members[:, :count]]
    return Surfaces(
        centres,
        plane / np.linalg.norm(plane, axis=1, keepdims=True),
        np.where(as_flat, np.maximum(roughness, wide_roughness), roughness),
        np.where(as_flat, wide_wobble, wobble),
        delays.mean(axis=1, dtype=float),
    )[np.ptp(delays, axis=1) < _LONGEST_S]


def _seeds(rays: Floats) -> Integers:
    """The point nearest to the middle of each cell of bearing and elevation."""
    places = np.column_stack([np.arctan2(rays[:, 1], rays[:, 0]), np.arcsin(rays[:, 2].clip(-1, 1))])
    cells = np.rint(places / _CELL_RAD)
    keys = cells @ [1000, 1]
    order = np.argsort(keys + np.abs(places / _CELL_RAD - cells).sum(axis=1) / 2)
    return order[np.flatnonzero(np.diff(keys[order], prepend=np.inf))]


def _points_in_a_patch(tree: KDTree, rays: Floats, seeds: Integers) -> int:
    count = _POINTS
    while count < _MOST_POINTS:
        patches = rays[tree.query(rays[seeds], count)[1]]
        spreads = np.linalg.svd(patches - patches.mean(axis=1, keepdims=True), compute_uv=False)
        if np.median(spreads[:, 1] - _LEAST_BREADTH * spreads[:, 0]) > 0:
            break
        count *= 2
    return count


def _planes(rays: Floats, nearness: Floats) -> tuple[Floats, Floats, Floats]:
    """A LiDAR's noise is along its rays, and a plane's inverse range is linear in the ray: `plane @ ray`."""
    inverse = np.linalg.inv(rays.mT @ rays + 1e-12 * np.eye(3))
    plane = inverse @ (rays.mT @ nearness[..., None])
    roughness = np.sqrt(np.sum(((rays @ plane)[..., 0] - nearness) ** 2, axis=1) / (rays.shape[1] - 3))
    size = np.linalg.norm(plane[..., 0], axis=1)
    along = (plane.mT @ inverse @ plane)[:, 0, 0] / size**2
    across = (np.trace(inverse, axis1=1, axis2=2) - along).clip(0) / 2
    return plane[..., 0], roughness, roughness * np.sqrt(across) / size
