"""What was matched in one frame set. Nothing in it depends on where the sensors are thought to be."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from foundation.arrays import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Matches:
    sigmas: Floats  # (N,): the standard deviation expected of each miss, in radians

    def __len__(self) -> int:
        return len(self.sigmas)

    def only(self, chosen: Mask | Integers) -> Self:
        return type(self)(*(getattr(self, each.name)[chosen] for each in fields(self)))

    def strips(self, count: int) -> list[Self]:
        """Equal parts. Matches are listed in the order of their places, so each part is a strip of the view."""
        return [self.only(places) for places in np.array_split(np.arange(len(self)), count)]


@dataclass(frozen=True, eq=False)
class RowMatches(Matches):
    """Unit rays (N, 3) to the same corners, each in its camera's frame."""

    first: Floats
    second: Floats


@dataclass(frozen=True, eq=False)
class DepthMatches(RowMatches):
    """Rays to points on the LiDAR's planes, which are in its frame at the images' instant, by their stamps."""

    centres: Floats
    normals: Floats
    velocities: Floats  # (N, 3): how far a second of time offset moves each centre
    swings: Floats  # (N, 3): and each normal
    wobble: Floats  # (N,): the standard deviation of each normal, in radians
    disparity_sigmas: Floats  # (N,): `sigmas` as disparities, in radians
    places: Floats  # (N, 2): from -1 to 1 across and down the working image


@dataclass(frozen=True, eq=False)
class EdgeMatches(Matches):
    """Image edges, as the normals of planes through the camera, and the LiDAR's points that belong on them."""

    planes: Floats
    centres: Floats
    velocities: Floats
    swelling: (
        Floats  # (N, 3): how far each point stands out from its object, for a radian of the beam's width
    )
