"""A camera's rays, and the sharp image and the depth that they give."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from calibration.cameras import Camera
from foundation.arrays import Floats, Floats32, Integers, Mask
from foundation.compiled import inlined, kernel, on_all_cores
from rig.simulation.world.casting.lighting import light_along
from rig.simulation.world.casting.stage import Moment
from rig.simulation.world.casting.tracing import BUNDLE, Rays, trace
from rig.simulation.world.scenery.solids import Daylight

_TILE_PX = int(np.sqrt(BUNDLE))
_RAYS_A_JOB = 64 * BUNDLE
# Rays are interpolated between this many exact ones across the image, which is right to 0.001 px.
_LENS_SAMPLES = 480
# A lattice with one sample in each of 8 columns and 8 rows of a pixel, so that upright edges get 8 shades.
_EDGE_X, _EDGE_Y = (np.array([np.arange(8), (3 * np.arange(8) + 2) % 8]) + 0.5) / 8 - 0.5


class CameraCaster:
    def __init__(self, camera: Camera) -> None:
        self._width, self._height = camera.size_px
        self._step_px = max(1, self._width // _LENS_SAMPLES)
        columns, rows = (self._step_px * np.arange(-1, side // self._step_px + 2) for side in camera.size_px)
        rays = camera.unproject(np.stack(np.meshgrid(columns, rows), axis=-1))
        self._lens = (rays[:, :2] / rays[:, 2:]).reshape(len(rows), len(columns), 2)

        # Numbers of pixels, tile by tile, so that each bundle of rays is narrow.
        pixels = np.arange(self._width * self._height).reshape(self._height, self._width)
        bands = np.split(pixels, range(_TILE_PX, self._height, _TILE_PX))
        self._order = np.concatenate([band.T.ravel() for band in bands])

    def depth(self, moment: Moment, T_world_camera: Floats) -> Floats32:
        depth = np.empty(self._order.size, np.float32)

        def measure(pixels: Integers) -> None:
            hits = trace(moment, self._rays(T_world_camera, pixels, np.zeros(1), np.zeros(1))[0])
            depth[pixels] = np.where(np.isinf(hits.reach), np.nan, hits.reach)

        on_all_cores(measure, _jobs(self._order, _RAYS_A_JOB))
        return depth.reshape(self._height, self._width)

    def solids(self, moment: Moment, T_world_camera: Floats) -> Integers:
        """Which of the moment's solids each pixel's centre shows; -1 for the sky."""
        seen = np.empty(self._order.size, np.int64)
        for pixels in _jobs(self._order, _RAYS_A_JOB):
            seen[pixels] = trace(
                moment, self._rays(T_world_camera, pixels, np.zeros(1), np.zeros(1))[0]
            ).solid
        return seen.reshape(self._height, self._width)

    def light(self, moment: Moment, daylight: Daylight, T_world_camera: Floats) -> Floats32:
        """(3, height, width): the mean red, green and blue over each pixel."""
        image = np.empty((3, self._order.size), np.float32)

        def look(pixels: Integers, rays: Rays, spreads: Floats32) -> tuple[None, Integers]:
            colours, facets = light_along(moment, daylight, rays, spreads)
            _gather(colours, pixels, image)
            return None, facets

        self.survey(T_world_camera, look)
        return image.reshape(3, self._height, self._width)

    def survey[Seen](
        self, T_world_camera: Floats, look: Callable[[Integers, Rays, Floats32], tuple[Seen, Integers]]
    ) -> tuple[list[Seen], list[Seen]]:
        """What `look` makes of each batch of pixels, and then of those at edges. It also numbers the facets.

        One ray does for most pixels, as textures come averaged. Those at an edge are taken again with 8.
        """
        facets = np.empty(self._order.size, np.int32)

        def sample(pixels: Integers, right_px: Floats, down_px: Floats) -> Seen:
            seen, numbers = look(pixels, *self._rays(T_world_camera, pixels, right_px, down_px))
            facets[pixels] = numbers[:: len(right_px)]
            return seen

        whole = on_all_cores(
            lambda pixels: sample(pixels, np.zeros(1), np.zeros(1)), _jobs(self._order, _RAYS_A_JOB)
        )
        edges = self._order[_at_edges(facets.reshape(self._height, self._width)).ravel()[self._order]]
        return whole, on_all_cores(
            lambda pixels: sample(pixels, _EDGE_X, _EDGE_Y), _jobs(edges, _RAYS_A_JOB // len(_EDGE_X))
        )

    def _rays(
        self, T_world_camera: Floats, pixels: Integers, right_px: Floats, down_px: Floats
    ) -> tuple[Rays, Floats32]:
        """For each pixel, a ray at each offset from its centre, scaled so that its reach is depth."""
        count = len(pixels) * len(right_px)
        rays = Rays(np.repeat(T_world_camera[:3, 3:], count, axis=1), np.empty((3, count)), np.zeros(count))
        spreads = np.empty((count, 2, 3), np.float32)
        R = T_world_camera[:3, :3].copy()
        _aim(self._lens, self._step_px, R, self._width, pixels, right_px, down_px, rays.directions, spreads)
        return rays, spreads


def _jobs(pixels: Integers, size: int) -> list[Integers]:
    return [pixels[start : start + size] for start in range(0, len(pixels), size)]


def _at_edges(facets: NDArray[np.int32]) -> Mask:
    edges = np.zeros(facets.shape, bool)
    for marks, numbers in ((edges, facets), (edges.T, facets.T)):
        differs = numbers[1:] != numbers[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    return edges


@kernel
def _aim(
    lens: Floats,
    step_px: int,
    R: Floats,
    width: int,
    pixels: Integers,
    right_px: Floats,
    down_px: Floats,
    directions: Floats,
    spreads: Floats32,
) -> None:
    for i in range(len(pixels)):
        row = int((pixels[i] + 0.5) / width)
        for j in range(len(right_px)):
            ray = i * len(right_px) + j
            u, v = (pixels[i] - row * width + right_px[j]) / step_px + 1, (row + down_px[j]) / step_px + 1
            x, x_across, x_down = _bilinear(lens, u, v, 0)
            y, y_across, y_down = _bilinear(lens, u, v, 1)
            for axis in range(3):
                a, b, c = R[axis, 0], R[axis, 1], R[axis, 2]
                directions[axis, ray] = a * x + b * y + c
                spreads[ray, 0, axis] = (a * x_across + b * y_across) / step_px
                spreads[ray, 1, axis] = (a * x_down + b * y_down) / step_px


@inlined
def _bilinear(grid: Floats, u: float, v: float, layer: int) -> tuple[float, float, float]:
    """The value, and its slopes across and down."""
    left, right, top, bottom = np.uint64(u), np.uint64(int(u) + 1), np.uint64(v), np.uint64(int(v) + 1)
    a, b = grid[top, left, layer], grid[top, right, layer]
    c, d = grid[bottom, left, layer], grid[bottom, right, layer]
    upper, lower = a + (u - np.floor(u)) * (b - a), c + (u - np.floor(u)) * (d - c)
    return upper + (v - np.floor(v)) * (lower - upper), b - a, lower - upper


@kernel
def _gather(colours: Floats32, pixels: Integers, image: Floats32) -> None:
    """Each pixel gets the mean of its rays."""
    each = len(colours) // len(pixels)
    for i in range(len(pixels)):
        for channel in range(3):
            total = 0.0
            for ray in range(i * each, (i + 1) * each):
                total += colours[ray, channel]
            image[channel, pixels[i]] = total / each
