"""A LiDAR's rays, each cast at its own time."""

from collections.abc import Callable

import numpy as np

from foundation.arrays import Floats, Floats32, Integers
from foundation.compiled import on_all_cores
from rig.simulation.world.casting.sensor import LUMINANCE
from rig.simulation.world.casting.stage import Stage
from rig.simulation.world.casting.surfaces import surfaces_at
from rig.simulation.world.casting.tracing import Rays, trace

# All motion is taken as straight within a slice of time this long.
_SLICE_S = 0.01
_BEAM_DIVERGENCE_RAD = 0.002
_BAND_RAD = 0.06


def lidar_returns(
    stage: Stage,
    T_world_lidar: Callable[[Floats], Floats],
    origins: Floats,
    directions: Floats,
    times_s: Floats,
) -> tuple[Floats, Floats]:
    """Range and reflectance of rays (N, 3) in the LiDAR's frame; infinity and 0 for a miss."""
    range_m, reflectance = np.empty((2, len(times_s)))
    # The nudge puts an instant such as 0.15 s, which a float holds as slightly less, in the later slice.
    slices = np.floor(times_s / _SLICE_S + 1e-8)

    def cast(fired: Integers) -> None:
        # Bundles of like elevation each meet fewer solids than whole columns of lasers do.
        band = (directions[:, 2].take(fired) / _BAND_RAD).astype(np.int8)
        chosen = fired[np.argsort(band, kind="stable")]
        start_s = slices[chosen[0]] * _SLICE_S
        delays_s = times_s[chosen] - start_s
        start, end = T_world_lidar(np.array([start_s, start_s + _SLICE_S]))[:, :3]
        change = (end - start) / _SLICE_S
        origin, direction = origins.take(chosen, axis=0).T, directions.take(chosen, axis=0).T
        direction = direction / np.sqrt(np.einsum("in,in->n", direction, direction))
        rays = Rays(
            start[:, :3] @ origin + start[:, 3:] + delays_s * (change[:, :3] @ origin + change[:, 3:]),
            start[:, :3] @ direction + delays_s * (change[:, :3] @ direction),
            delays_s,
        )
        moment = stage.at(start_s, _SLICE_S)
        hits = trace(moment, rays)
        colours = surfaces_at(moment, rays, hits, _beam_spreads(rays.directions)).colours
        range_m[chosen] = hits.reach
        reflectance[chosen] = np.where(np.isinf(hits.reach), 0.0, colours @ LUMINANCE)

    if len(times_s):
        order = np.argsort(slices, kind="stable")
        on_all_cores(cast, np.split(order, np.flatnonzero(np.diff(slices[order])) + 1))
    return range_m, reflectance


def _beam_spreads(directions: Floats) -> Floats32:
    """Across and down a beam that is not far from level."""
    spreads = np.zeros((directions.shape[1], 2, 3), np.float32)
    spreads[:, 0, 0], spreads[:, 0, 1], spreads[:, 1, 2] = directions[1], -directions[0], -1.0
    spreads *= _BEAM_DIVERGENCE_RAD
    return spreads
