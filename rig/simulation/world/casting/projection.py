"""A camera's rays into the lab, cast once, and the light that any patterns then send back along them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.cameras import Camera
from calibration.geometry import invert
from foundation.arrays import Floats, Floats32, Integers, Pixels
from foundation.compiled import inlined, kernel, on_all_cores
from rig.simulation.world.casting.camera import CameraCaster
from rig.simulation.world.casting.stage import Moment, Stage
from rig.simulation.world.casting.surfaces import surfaces_at
from rig.simulation.world.casting.tracing import MISS, Rays, trace
from rig.simulation.world.scenery.materials import Colour
from rig.simulation.world.scenery.solids import Movers, Scenery, Solid, Triple
from rig.simulation.world.scenery.table import Exhibit

_LIFT_M = 1e-4  # a new ray starts this far off its surface, so as not to meet it
_GAMMA = 2.2
_BLACK = 0.004  # of a projector's white
_DEFOCUS_PX = 0.5
_ALL_WHITE = 1.1  # all projectors together, on a white surface that faces them at 1 m
_UNIT = 4096  # of the stored colours and gains, which can reach 16
_GLASS_BEND = 0.12
_HIGHLIGHT, _HIGHLIGHT_SHARPNESS = 10.0, 300
Words = NDArray[np.uint16]


@dataclass(frozen=True)
class Lighting:
    """The room's lamps, which are wide and cast no shadows."""

    fill: Colour
    lamp: Colour = (0.0, 0.0, 0.0)
    towards_lamp: Triple = (0.0, -0.8, -0.6)


class _Batch(NamedTuple):
    """The surfaces from which the light of some pixels comes: one for each pixel, or eight."""

    pixels: Integers
    points: Floats32
    normals: NDArray[np.int8]
    colours: Words
    gains: Words
    """(rays, projectors): 0 in a shadow or outside the beam."""


def moment_of(solids: Sequence[Solid]) -> Moment:
    return Stage(Scenery(solids, Movers([], lambda _: np.empty((0, 4, 4))))).at(0.0)


class LitView:
    """It holds 33 bytes a pixel with six projectors. Threads may share it."""

    def __init__(self, camera: Camera, exhibits: Sequence[Exhibit], projectors: Mapping[str, Camera]) -> None:
        """The `T_rig_sensor` of the camera and of each projector is its place in the world."""
        self._camera, self._projectors = camera, projectors
        self._all = moment_of([each.solid for each in exhibits])
        self._opaque = moment_of([each.solid for each in exhibits if each.finish != "glass"])
        self._finishes = np.array([*(each.finish for each in exhibits), "matt"])  # the last is for a miss
        matrices = [each.K @ invert(each.T_rig_sensor)[:3] for each in projectors.values()]
        self._matrices = np.array(matrices).reshape(-1, 3, 4)
        self._passes = CameraCaster(camera).survey(camera.T_rig_sensor, self._look)

    def light(self, lighting: Lighting, patterns: Mapping[str, Pixels | None]) -> Floats32:
        """(3, height, width) red, green and blue, for `raw_frame`.

        A pattern is 8-bit grey or BGR, at its projector's size. A projector that has none is off.
        """
        slides = [self._slide(each, patterns.get(name)) for name, each in self._projectors.items()]
        shapes = np.array([slide.shape[:2] for slide in slides], np.int64).reshape(-1, 2)
        packed = np.concatenate([np.zeros((0, 3), np.float32), *(slide.reshape(-1, 3) for slide in slides)])
        starts = np.cumsum([0, *shapes.prod(axis=1)])
        lamps = np.array([lighting.fill, lighting.lamp, lighting.towards_lamp], float)
        width, height = self._camera.size_px
        image = np.empty((3, height * width), np.float32)
        for batches in self._passes:
            on_all_cores(lambda b: _shine(*b, self._matrices, packed, starts, shapes, lamps, image), batches)
        return image.reshape(3, height, width)

    def _slide(self, projector: Camera, pattern: Pixels | None) -> Floats32:
        """The light that leaves the projector as if through a pinhole, averaged over a camera's pixel."""
        if pattern is None:
            return np.zeros((0, 0, 3), np.float32)
        levels = (_BLACK + (1 - _BLACK) * np.linspace(0, 1, 256) ** _GAMMA).astype(np.float32)
        rgb = cv2.cvtColor(pattern, cv2.COLOR_GRAY2RGB if pattern.ndim == 2 else cv2.COLOR_BGR2RGB)
        blur_px = np.hypot(_DEFOCUS_PX, 0.35 * projector.K[0, 0] / self._camera.K[0, 0])
        slide = cv2.GaussianBlur(cv2.LUT(rgb, levels), (0, 0), blur_px)
        if projector.distortion.any():
            slide = cv2.undistort(slide, projector.K, projector.distortion)
        return np.asarray(slide, np.float32)

    def _look(self, pixels: Integers, rays: Rays, spreads: Floats32) -> tuple[_Batch, Integers]:
        hits = trace(self._all, rays)
        colours, normals, facets = surfaces_at(self._all, rays, hits, spreads)
        points = rays.origins + np.where(hits.solid == MISS, 0, hits.reach) * rays.directions
        finishes = self._finishes[hits.solid]
        sight = rays.directions / np.linalg.norm(rays.directions, axis=0)
        mirrored = sight - 2 * (sight * normals.T).sum(axis=0) * normals.T

        # A mirror or glass shows what lies further on, in its own tint.
        if len(on := np.flatnonzero((finishes == "mirror") | (finishes == "glass"))):
            is_glass, normal = finishes[on] == "glass", normals[on].T
            onward = np.where(is_glass, sight[:, on] - _GLASS_BEND * normal, mirrored[:, on])
            further = _rays(points[:, on] + _LIFT_M * normal, onward)
            far = trace(self._opaque, further)
            seen = surfaces_at(self._opaque, further, far, spreads[on])
            colours[on] *= seen.colours * (far.solid != MISS)[:, None]
            normals[on], facets[on] = seen.normals, facets[on] + 1000 * seen.facets
            points[:, on] += np.where(far.solid == MISS, 0, far.reach) * onward

        gains = np.empty((len(facets), len(self._projectors)), np.uint16)
        glossy = np.flatnonzero(finishes == "gloss")
        for index, projector in enumerate(self._projectors.values()):
            gain = self._gain(projector, self._matrices[index], points, normals.T, glossy, mirrored)
            gains[:, index] = (gain * _UNIT).clip(0, 2**16 - 1)
            facets = 2 * facets + (gain > 0)
        stored = np.ascontiguousarray(points.T, np.float32), np.rint(127 * normals).astype(np.int8)
        return _Batch(pixels, *stored, (colours * _UNIT).astype(np.uint16), gains), facets

    def _gain(
        self,
        projector: Camera,
        matrix: Floats,
        points: Floats,
        normals: Floats32,
        glossy: Integers,
        mirrored: Floats,
    ) -> Floats:
        towards = projector.T_rig_sensor[:3, 3:] - points
        distance = np.sqrt(np.einsum("in,in->n", towards, towards))
        gain = np.einsum("in,in->n", towards, normals).clip(0) / distance
        alignment = (towards[:, glossy] * mirrored[:, glossy]).sum(axis=0) / distance[glossy]
        gain[glossy] *= 1 + _HIGHLIGHT * alignment.clip(0) ** _HIGHLIGHT_SHARPNESS
        u, v, w = matrix[:, :3] @ points + matrix[:, 3:]
        width, height = projector.size_px
        gain *= (u > 0) & (u < (width - 1) * w) & (v > 0) & (v < (height - 1) * w)
        gain *= trace(self._opaque, _rays(points + _LIFT_M * normals, towards)).reach > 1
        # Less steep than the square law, as a lab's projectors stand further back than these.
        return np.asarray(gain * _ALL_WHITE / len(self._projectors) / distance.clip(0.6))


def _rays(origins: Floats, directions: Floats) -> Rays:
    return Rays(np.ascontiguousarray(origins), np.ascontiguousarray(directions), np.zeros(origins.shape[1]))


@kernel
def _shine(
    pixels: Integers,
    points: Floats32,
    normals: NDArray[np.int8],
    colours: Words,
    gains: Words,
    matrices: Floats,
    slides: Floats32,
    starts: Integers,
    shapes: Integers,
    lamps: Floats,
    image: Floats32,
) -> None:
    each = len(points) // len(pixels)
    total = np.empty(3)
    for ray in range(len(points)):
        x, y, z = points[ray, 0], points[ray, 1], points[ray, 2]
        facing = normals[ray, 0] * lamps[2, 0] + normals[ray, 1] * lamps[2, 1] + normals[ray, 2] * lamps[2, 2]
        for channel in range(3):
            total[channel] = lamps[0, channel] + lamps[1, channel] * max(facing, 0.0) / 127
        for index in range(len(matrices)):
            height, width = shapes[index, 0], shapes[index, 1]
            if gains[ray, index] == 0 or width == 0:
                continue
            scale = 1 / _row_times(matrices, index, 2, x, y, z)
            u = min(max(_row_times(matrices, index, 0, x, y, z) * scale, 0.0), width - 1.001)
            v = min(max(_row_times(matrices, index, 1, x, y, z) * scale, 0.0), height - 1.001)
            top = np.uint64(starts[index] + int(v) * width + int(u))
            bottom, one = top + np.uint64(width), np.uint64(1)
            across, down, gain = u - int(u), v - int(v), gains[ray, index] / _UNIT
            for channel in range(3):
                upper = (1 - across) * slides[top, channel] + across * slides[top + one, channel]
                lower = (1 - across) * slides[bottom, channel] + across * slides[bottom + one, channel]
                total[channel] += gain * (upper + down * (lower - upper))
        pixel = pixels[ray if each == 1 else ray // each]
        for channel in range(3):
            share = total[channel] * colours[ray, channel] / (_UNIT * each)
            image[channel, pixel] = share if each == 1 or ray % each == 0 else image[channel, pixel] + share


@inlined
def _row_times(matrices: Floats, index: int, row: int, x: float, y: float, z: float) -> float:
    a, b, c = matrices[index, row, 0], matrices[index, row, 1], matrices[index, row, 2]
    return float(a * x + b * y + c * z + matrices[index, row, 3])
