"""The light that comes back along rays: matt surfaces under the sky and the sun."""

import numpy as np

from foundation.arrays import Floats, Floats32, Integers
from foundation.compiled import kernel
from rig.simulation.world.casting.stage import Moment
from rig.simulation.world.casting.surfaces import surfaces_at
from rig.simulation.world.casting.tracing import MISS, Rays, trace
from rig.simulation.world.scenery.materials import Colour
from rig.simulation.world.scenery.solids import Daylight, Triple

# A ray to the sun starts this far off its surface, so as not to meet it.
_LIFT_M = 0.003


def light_along(
    moment: Moment, daylight: Daylight, rays: Rays, spreads: Floats32
) -> tuple[Floats32, Integers]:
    """Red, green and blue, (N, 3), and a number that differs between rays on either side of an edge."""
    hits = trace(moment, rays)
    colours, normals, facets = surfaces_at(moment, rays, hits, spreads)
    blockers = np.full(len(facets), MISS)
    if daylight.casts_shadows:
        to_sun = Rays(np.empty_like(rays.origins), np.empty_like(rays.directions), rays.delays_s)
        _aim_at_sun(rays.origins, rays.directions, hits.reach, normals, daylight.towards_sun, *to_sun[:2])
        blockers = trace(moment, to_sun).solid
    _illuminate(colours, normals, facets, blockers, daylight.towards_sun, daylight.sun, daylight.sky)
    return colours, facets


@kernel
def _aim_at_sun(
    origins: Floats,
    directions: Floats,
    reach: Floats,
    normals: Floats32,
    towards_sun: Triple,
    new_origins: Floats,
    new_directions: Floats,
) -> None:
    x, y, z = towards_sun
    for i in range(len(reach)):
        faces_sun = normals[i, 0] * x + normals[i, 1] * y + normals[i, 2] * z > 0
        for axis in range(3):
            lifted = origins[axis, i] + reach[i] * directions[axis, i] + _LIFT_M * normals[i, axis]
            new_origins[axis, i] = lifted if faces_sun else np.nan
            new_directions[axis, i] = towards_sun[axis]


@kernel
def _illuminate(
    colours: Floats32,
    normals: Floats32,
    facets: Integers,
    blockers: Integers,
    towards_sun: Triple,
    sun: Colour,
    sky: Colour,
) -> None:
    """Turns reflectance into light, and splits each facet's number into a lit and a shaded one."""
    x, y, z = towards_sun
    for i in range(len(facets)):
        if facets[i] != MISS:
            lit = blockers[i] == MISS
            direct = lit * max(0.0, normals[i, 0] * x + normals[i, 1] * y + normals[i, 2] * z)
            # Uneven from side to side, so that the walls of a corner differ in the shade too.
            diffuse = 0.85 + 0.15 * normals[i, 2] + 0.06 * normals[i, 0]
            for channel in range(3):
                colours[i, channel] *= direct * sun[channel] + diffuse * sky[channel]
            facets[i] = 2 * facets[i] + lit
