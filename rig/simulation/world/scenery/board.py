"""A chessboard shown to the parked vehicle, in a new pose for every frame."""

from functools import lru_cache

import numpy as np

from calibration.boards.boards import parse_board
from calibration.boards.kinds import Chessboard
from calibration.calibration import Calibration
from calibration.cameras import Camera
from calibration.geometry import make_transform
from foundation.arrays import Floats
from rig.recordings.navigation import rotations_from_angles
from rig.simulation.world.mounts import BOARD_HOLD_S, BOARD_SPEC, T_vehicle_rig, true_calibration
from rig.simulation.world.route import vehicle_motion
from rig.simulation.world.scenery.materials import Material, Tiles, grey
from rig.simulation.world.scenery.solids import Daylight, Movers, Scenery, Shape, Solid
from rig.simulation.world.scenery.street import street_solids

_THICKNESS_M = 0.01
_MARGIN_SQUARES = 0.8
_LEAST_HEIGHT_M = 0.3
# A shadow's edge across a corner would move it.
_OVERCAST = Daylight(sun=grey(0.22), sky=(0.98, 1.0, 1.02), casts_shadows=False)

_BOTH, _FIRST, _SECOND = slice(0, 2), slice(0, 1), slice(-1, None)
# The cycle of views: who sees the whole board, its place across and down the room they leave it (0 to 1),
# its distance in metres, and its tilt in degrees about the rig's x and y axes.
_VIEWS = [
    (_BOTH, 0.5, 0.5, 2.0, 8, -32),
    (_BOTH, 1.0, 0.0, 2.7, 28, 24),
    (_BOTH, 0.0, 1.0, 2.7, -30, -22),
    (_FIRST, 0.0, 0.0, 2.5, 20, -24),
    (_BOTH, 0.5, 0.8, 2.2, -40, 5),
    (_BOTH, 1.0, 1.0, 2.8, -22, 30),
    (_BOTH, 0.0, 0.0, 2.8, 26, -28),
    (_SECOND, 1.0, 1.0, 2.5, -20, 22),
    (_BOTH, 0.5, 0.5, 2.1, -10, 40),
    (_BOTH, 0.1, 0.7, 3.6, 24, 32),
    (_BOTH, 1.0, 0.5, 2.3, -14, -30),
    (_FIRST, 0.0, 1.0, 2.5, -22, -20),
    (_BOTH, 0.5, 0.2, 2.2, 40, -6),
    (_BOTH, 0.9, 0.7, 3.4, -28, -28),
    (_BOTH, 0.0, 0.5, 2.3, 14, 28),
    (_SECOND, 1.0, 0.0, 2.5, 22, 22),
]


def board_scenery(calibration: Calibration, seed: int) -> Scenery:
    """The street without its traffic. The one moving body is the board, in the frame of its `corners`."""
    board = parse_board(BOARD_SPEC)
    assert isinstance(board, Chessboard)
    nominal = true_calibration({"camera": (1920, 1200)}, None, None, seed)
    pair = list((calibration.cameras or nominal.cameras).values())[:2]
    T_world_rig = vehicle_motion("board", 0.0).T_world_vehicle[0] @ T_vehicle_rig(calibration)

    @lru_cache(maxsize=64)
    def T_world_board(view: int) -> Floats:
        return T_world_rig @ _T_rig_board(board, pair, T_world_rig, view, seed)

    movers = Movers([[chessboard_solid(board)]], lambda time_s: T_world_board(_view_at(time_s))[None])
    return Scenery(street_solids(seed), movers, _OVERCAST)


def _view_at(time_s: float) -> int:
    # The nudge puts an instant such as 0.15 s, which a float holds as slightly less, in the later view.
    return int(np.floor(time_s / BOARD_HOLD_S + 0.5 + 1e-9))


def chessboard_solid(board: Chessboard) -> Solid:
    side = board.square_m
    half_u, half_v = (board.columns + 1) * side / 2, (board.rows + 1) * side / 2
    squares = Tiles(
        grey(0.06),
        size_m=(side, side),
        period_m=(2 * side, side),
        corner_m=(-half_u, -half_v),
        u_range_m=(-half_u, half_u),
        v_range_m=(-half_v, half_v),
        stagger_m=side,
        faces=("-z",),
    )
    margin = _MARGIN_SQUARES * side
    size_m = (2 * (half_u + margin), 2 * (half_v + margin), _THICKNESS_M)
    T_board_solid = make_transform(np.eye(3), (half_u - side, half_v - side, _THICKNESS_M / 2))
    return Solid(Shape.BLOCK, size_m, Material(grey(0.82), grain=0.0, tiles=(squares,)), T_board_solid)


def _T_rig_board(board: Chessboard, pair: list[Camera], T_world_rig: Floats, view: int, seed: int) -> Floats:
    watchers, across, down, distance_m, *tilt_deg = _VIEWS[view % len(_VIEWS)]
    random = np.random.default_rng([seed, view % 2**32])
    angles_deg = np.array([*tilt_deg, 0.0]) + random.uniform(-1, 1, 3) * (5, 5, 12)
    R_rig_board = rotations_from_angles(*np.radians(angles_deg)[:, None])[0]

    middle = board.corners.mean(axis=0)
    # The squares and a strip of the margin, which a detector needs to see.
    outline = (middle + 1.25 * board.square_m) * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    fences = np.concatenate(
        [*map(_image_fences, pair[watchers]), T_world_rig[2:3] - [0, 0, 0, _LEAST_HEIGHT_M]]
    )
    fences[:, 3] += (fences[:, :3] @ R_rig_board @ outline.T).min(axis=1)
    centre = _place_within(fences, (across, down), distance_m * random.uniform(0.95, 1.08))
    return make_transform(R_rig_board, centre - R_rig_board @ middle)


def _image_fences(camera: Camera) -> Floats:
    """Four planes (a, b, c, d) in the rig, with a x + b y + c z + d >= 0 for points inside the image."""
    right, bottom = np.subtract(camera.size_px, 1)
    # The middle of each side, as barrel distortion makes the view narrowest there.
    rays = camera.unproject([(0, bottom / 2), (right, bottom / 2), (right / 2, 0), (right / 2, bottom)])
    x, y = (rays[:, :2] / rays[:, 2:]).T
    normals = (
        np.array([(1, 0, -x[0]), (-1, 0, x[1]), (0, 1, -y[2]), (0, -1, y[3])]) @ camera.T_rig_sensor[:3, :3].T
    )
    return np.column_stack([normals, -normals @ camera.T_rig_sensor[:3, 3]])


def _place_within(fences: Floats, shares: tuple[float, float], distance_m: float) -> Floats:
    """A point at given shares of the room along x and y; further away if this distance leaves no room."""
    bounded_axis = np.abs(fences[:, :2]).argmax(axis=1)
    point = np.array([0.0, 0.0, distance_m])
    for _ in range(40):
        for axis, share in 2 * list(enumerate(shares)):
            own = fences[bounded_axis == axis]
            limits = point[axis] - (own[:, :3] @ point + own[:, 3]) / own[:, axis]
            low, high = limits[own[:, axis] > 0].max(), limits[own[:, axis] < 0].min()
            point[axis] = low + share * (high - low)
        if (fences[:, :3] @ point + fences[:, 3]).min() > -1e-3:
            break
        point[2] *= 1.04
    return point
