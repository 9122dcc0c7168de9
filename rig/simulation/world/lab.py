"""The lab: cameras and projectors around a still life, with the truth. The world is the rig's frame at rest.

lab = make_lab({"left": (1028, 752), "right": (1028, 752)}, {"top": (640, 400)}, seed=0)
view = lab.view("left", Arrangement(painted=True))  # casts the rays: keep it
frame = raw_frame(view.light(LIGHTINGS["dark"], {"top": pattern}), "rggb", 8, 1.0, (0,))
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from calibration.boards.boards import parse_board
from calibration.boards.kinds import Chessboard
from calibration.calibration import Calibration, Rectification
from calibration.cameras import Camera
from calibration.geometry import invert, make_transform, motions
from calibration.rectification import ideal_camera
from drivers.projector.patterns import random_texture, texture_cell_px
from foundation.arrays import Floats, Floats32, Integers, Mask, Pixels
from rig.simulation.world.casting.camera import CameraCaster
from rig.simulation.world.casting.projection import Lighting, LitView, moment_of
from rig.simulation.world.casting.sensor import raw_frame
from rig.simulation.world.casting.stage import Moment
from rig.simulation.world.casting.surfaces import surfaces_at
from rig.simulation.world.casting.tracing import Rays, trace
from rig.simulation.world.mounts import askew
from rig.simulation.world.scenery.board import chessboard_solid
from rig.simulation.world.scenery.materials import Material, grey
from rig.simulation.world.scenery.solids import Triple, moved
from rig.simulation.world.scenery.table import Exhibit, posed, room, still_life

BASELINE_M = 0.08
BOARD_SPEC = "chessboard:9x6:40mm"
LIGHTINGS = {
    "dark": Lighting(grey(0.01)),
    "ceiling": Lighting(grey(0.45), grey(0.45)),
    "window": Lighting((0.2, 0.22, 0.26), (0.6, 0.66, 0.75), (-0.8, -0.2, -0.56)),
    "lamp": Lighting((0.14, 0.11, 0.07), (0.75, 0.58, 0.36), (0.7, -0.3, -0.65)),
}

_PAINT = Material(grey(0.7), 0.04, 0.0006)
# Focal lengths, in image widths.
_NARROW, _WIDE, _THROW = 0.846, 0.552, 0.8
_DISTORTION, _DISTORTION_SPREAD = np.array([[-0.06, 0.03, 0, 0, 0], [0.01, 0.005, 4e-4, 4e-4, 0]])
_PROJECTORS_M = [
    (0.04, -0.22, -0.12),
    (-0.42, -0.08, -0.05),
    (0.5, -0.1, -0.05),
    (0.06, 0.1, -0.18),
    (-0.3, -0.42, -0.05),
    (0.36, -0.45, -0.05),
]
_AIM_M = np.array([0.04, 0.0, 0.95])
_LENS_SHIFT = 0.12  # of the height
# The place of the board's middle, and its turn in degrees.
_BOARD_POSES: list[tuple[Triple, Triple]] = [
    ((0.04, -0.04, 0.72), (8, -24, 3)),
    ((0.2, -0.13, 0.86), (26, 20, -6)),
    ((-0.12, 0.0, 0.8), (-24, -20, 5)),
    ((-0.14, -0.14, 0.88), (22, -22, 10)),
    ((0.04, -0.02, 0.7), (-32, 4, -4)),
    ((0.2, 0.0, 0.8), (-18, 26, 7)),
    ((0.04, -0.08, 0.74), (-6, 34, -9)),
    ((0.02, -0.1, 0.76), (34, -5, 2)),
]
BOARD_POSES = len(_BOARD_POSES)


@dataclass(frozen=True)
class Arrangement:
    """How things stand. It can be the key under which a view is kept."""

    painted: bool = False
    rig_turn_rad: Triple = (0.0, 0.0, 0.0)
    """A rotation vector. About y, 0.5 / focal length moves the images by half a pixel."""
    rig_shift_m: Triple = (0.0, 0.0, 0.0)
    object_shift_m: Triple = (0.0, 0.0, 0.0)
    shifted_object: str = "box"
    board_pose: int | None = None
    """The board, in this one of its poses, takes the place of the still life."""


@dataclass(frozen=True)
class Truth:
    """At the centre of each pixel of one rectified view."""

    disparity: Floats32
    seen_by_both: Mask
    lit: Mask
    exhibits: Integers
    """Places in `Lab.exhibits`."""
    facets: Integers
    """A number for each smooth piece of surface."""


@dataclass(frozen=True, eq=False)
class Lab:
    calibration: Calibration
    """Of the cameras."""
    projectors: dict[str, Camera]
    """They stand on their own tripods, and stay where they are when the rig is nudged."""

    def view(self, camera_name: str, arrangement: Arrangement) -> LitView:
        camera = _placed(self.calibration.cameras[camera_name], arrangement)
        return LitView(camera, list(self.exhibits(arrangement).values()), self.projectors)

    def textured_frames(self, camera_name: str, count: int) -> Iterator[Pixels]:
        """Raw RGGB frames of the painted still life in the dark, each under new textures."""
        view = self.view(camera_name, Arrangement(painted=True))
        focal_px = next(iter(self.calibration.cameras.values())).K[0, 0]
        for number in range(count):
            patterns = {
                name: random_texture(
                    each.size_px, 100 * number + place, texture_cell_px(focal_px / each.K[0, 0])
                )
                for place, (name, each) in enumerate(self.projectors.items())
            }
            seed = crc32(camera_name.encode()), number
            yield raw_frame(view.light(LIGHTINGS["dark"], patterns), "rggb", 8, 1.0, seed)

    def exhibits(self, arrangement: Arrangement) -> dict[str, Exhibit]:
        if arrangement.board_pose is not None:
            (board,) = moved([chessboard_solid(_board())], T_world_board(arrangement.board_pose))
            return {"wall": room()["wall"], "board": Exhibit(board)}
        exhibits = still_life(next(iter(self.calibration.cameras.values())).K[0, 0] * BASELINE_M)
        shifted = exhibits[arrangement.shifted_object]
        (solid,) = moved([shifted.solid], make_transform(np.eye(3), arrangement.object_shift_m))
        exhibits[arrangement.shifted_object] = replace(shifted, solid=solid)
        return {
            name: Exhibit(replace(each.solid, material=_PAINT))
            if arrangement.painted and each.finish != "matt"
            else each
            for name, each in exhibits.items()
        }

    def truth(self, pair: Rectification, side: int = 0, arrangement: Arrangement | None = None) -> Truth:
        """Of the pair's left (0) or right view, in that view's pixels. Glass and mirrors count as surfaces."""
        arrangement = arrangement or Arrangement()
        camera, other = (
            _placed(ideal_camera(self.calibration, pair.views[each]), arrangement)
            for each in (side, 1 - side)
        )
        moment = moment_of([each.solid for each in self.exhibits(arrangement).values()])
        count = int(np.prod(camera.size_px))
        kinds = np.float32, bool, bool, np.int64, np.int64
        maps = depth, seen, lit, exhibits, facets = [np.zeros(count, kind) for kind in kinds]

        def look(pixels: Integers, rays: Rays, spreads: Floats32) -> tuple[None, Integers]:
            hits = trace(moment, rays)
            _, normals, facets[pixels] = surfaces_at(moment, rays, hits, spreads)
            points = rays.origins + hits.reach * rays.directions + 1e-5 * normals.T
            depth[pixels], exhibits[pixels] = hits.reach, hits.solid
            seen[pixels] = _in_sight(moment, other, points)
            for projector in self.projectors.values():
                lit[pixels] |= _in_sight(moment, projector, points)
            return None, np.zeros(len(pixels), np.int64)  # no edges, so no second look

        CameraCaster(camera).survey(camera.T_rig_sensor, look)
        depth[:] = camera.K[0, 0] * pair.baseline_m / depth
        return Truth(*(each.reshape(camera.size_px[::-1]) for each in maps))


def make_lab(
    camera_sizes: Mapping[str, tuple[int, int]], projector_sizes: Mapping[str, tuple[int, int]], seed: int = 0
) -> Lab:
    """The first two cameras are the pair. A third is wide, and stands between them."""
    cameras = {name: _camera(place, size, seed) for place, (name, size) in enumerate(camera_sizes.items())}
    return Lab(
        Calibration(dict(cameras)),
        {name: _projector(place, size, seed) for place, (name, size) in enumerate(projector_sizes.items())},
    )


def T_world_board(pose: int) -> Floats:
    """From the frame of the board's `corners`."""
    middle_m, turn_deg = _BOARD_POSES[pose % BOARD_POSES]
    return posed(middle_m, turn_deg) @ make_transform(np.eye(3), -_board().corners.mean(axis=0))


def _board() -> Chessboard:
    board = parse_board(BOARD_SPEC)
    assert isinstance(board, Chessboard)
    return board


def _placed(camera: Camera, arrangement: Arrangement) -> Camera:
    T_world_rig = motions(np.array([*arrangement.rig_turn_rad, *arrangement.rig_shift_m]))
    return camera.changed(T_rig_sensor=T_world_rig @ camera.T_rig_sensor)


def _in_sight(moment: Moment, sensor: Camera, points: Floats) -> Mask:
    T_sensor_world = invert(sensor.T_rig_sensor)
    pixels = sensor.project((T_sensor_world[:3, :3] @ points + T_sensor_world[:3, 3:]).T)
    towards = Rays(points, sensor.T_rig_sensor[:3, 3:] - points, np.zeros(points.shape[1]))
    inside = ((pixels >= 0) & (pixels <= np.subtract(sensor.size_px, 1))).all(axis=1)
    return np.asarray(inside & (trace(moment, towards).reach > 1))


def _camera(place: int, size_px: tuple[int, int], seed: int) -> Camera:
    random = np.random.default_rng([seed, 20 + place])
    focal_px = max(size_px) * (_WIDE if place == 2 else _NARROW) * random.uniform(0.995, 1.005)
    cx, cy = (np.array(size_px) - 1) / 2 + random.uniform(-0.008, 0.008, 2) * size_px
    distortion = _DISTORTION + _DISTORTION_SPREAD * random.uniform(-1, 1, 5)
    T_rig_camera = askew(random, 0.4, 0.0008) if place else np.eye(4)
    T_rig_camera[0, 3] = BASELINE_M * ((0.0, 1.0, 0.5)[place] if place < 3 else place - 1)
    K = np.array([[focal_px, 0, cx], [0, focal_px * random.uniform(0.9995, 1.0005), cy], [0, 0, 1]])
    return Camera("opencv", size_px, K, distortion, T_rig_camera)


def _projector(place: int, size_px: tuple[int, int], seed: int) -> Camera:
    random = np.random.default_rng([seed, 40 + place])
    width, height = size_px
    focal_px = width * _THROW * random.uniform(0.98, 1.02)
    K = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (0.5 + _LENS_SHIFT) * height], [0, 0, 1]])
    place_m = _PROJECTORS_M[place % len(_PROJECTORS_M)] + random.uniform(-0.02, 0.02, 3)
    forward = (_AIM_M - place_m) / np.linalg.norm(_AIM_M - place_m)
    right = np.cross([0, 1, 0], forward)
    right /= np.linalg.norm(right)
    aimed = make_transform(np.column_stack([right, np.cross(forward, right), forward]), place_m)
    dipped = motions(np.array([-np.arctan(_LENS_SHIFT * height / focal_px), 0, 0, 0, 0, 0]))
    return Camera("opencv", size_px, K, np.zeros(5), aimed @ dipped @ askew(random, 2.0, 0.0))
