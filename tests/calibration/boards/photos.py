"""Photographs of boards whose points are known exactly. Prints and projection are OpenCV's, not the product's."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from calibration.boards.kinds import AprilGrid, Charuco, Chessboard

PAPER, INK, WALL = 215, 30, 105
TEXELS = 120  # to a square, a tag or a pitch


@dataclass(frozen=True)
class Lens:
    size: tuple = (800, 600)
    focal: float = 750
    distortion: tuple = (-0.2, 0.06, 0, 0)
    fisheye: bool = False

    @property
    def K(self):
        return np.array(
            [[self.focal, 0, self.size[0] / 2 + 3], [0, self.focal, self.size[1] / 2 - 2], [0, 0, 1.0]]
        )

    def project(self, points):
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        return project(
            points[:, None].copy(), np.zeros(3), np.zeros(3), self.K, np.array(self.distortion, float)
        )[0][:, 0]


FISHEYE = Lens(focal=260, distortion=(-0.02, 0, 0, 0), fisheye=True)


@cache
def rays(lens):
    pixels = np.mgrid[: lens.size[1], : lens.size[0]][::-1].reshape(2, -1).T.astype(float)
    flat = (pixels - lens.K[:2, 2]) / lens.focal
    bent = np.maximum(np.hypot(*flat.T), 1e-12)
    k1, k2 = lens.distortion[:2]
    table = np.linspace(0, 2.5 if lens.fisheye else 1.2, 20_000)
    radius = np.interp(bent, table * (1 + k1 * table**2 + k2 * table**4), table)
    angle = radius if lens.fisheye else np.arctan(radius)
    return np.column_stack([flat * (np.sin(angle) / bent)[:, None], np.cos(angle)]).reshape(
        *lens.size[::-1], 3
    )


@cache
def printed(board, legacy=False, first=0, margin=TEXELS):
    """The print in 0 and 255, and the matrix that takes board (x, y, 1) to its pixels."""
    if isinstance(board, Chessboard):
        cells = np.indices((board.rows + 1, board.columns + 1)).sum(axis=0) % 2
        art, scale, origin = (
            np.kron(cells, np.full((TEXELS, TEXELS), 255)),
            TEXELS / board.square_m,
            (TEXELS, TEXELS),
        )
    elif isinstance(board, Charuco):
        codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{board.dictionary}"))
        size, ids = (board.columns, board.rows), first + np.arange(board.columns * board.rows // 2)
        layout = cv2.aruco.CharucoBoard(
            size, TEXELS, round(TEXELS * board.marker_m / board.square_m), codes, ids
        )
        layout.setLegacyPattern(legacy)
        art, scale, origin = (
            layout.generateImage(np.multiply(size, TEXELS).tolist()),
            TEXELS / board.square_m,
            (0, 0),
        )
    elif isinstance(board, AprilGrid):
        art, gap = _aprilgrid(board), round(TEXELS * board.gap)
        scale, origin = TEXELS / board.tag_m, (gap, len(art) - gap)
    else:
        scale, origin = TEXELS / board.pitch_m, (TEXELS // 2, TEXELS // 2)
        y, x = np.mgrid[: TEXELS * board.rows, : TEXELS * (board.columns * (1 + board.staggered))] + 0.5
        x, y = x / TEXELS - 0.5, y / TEXELS - 0.5
        row = np.rint(y)
        period = 1 + board.staggered
        across = (x - row % period + period / 2) % period - period / 2
        art = 255 * np.clip((np.hypot(across, y - row) - 0.3) * TEXELS + 0.5, 0, 1)
    up = -1 if isinstance(board, AprilGrid) else 1
    to_texels = np.array([[scale, 0, origin[0] + margin - 0.5], [0, up * scale, origin[1] + margin - 0.5]])
    return np.pad(art, margin, constant_values=255).astype(np.uint8), to_texels


def _aprilgrid(board):
    gap = round(TEXELS * board.gap)
    period, codes = TEXELS + gap, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    y, x = np.mgrid[: board.rows * period + gap, : board.columns * period + gap] % period
    art = np.where((x < gap) & (y < gap), 0, 255)
    for tag in range(board.columns * board.rows):
        top, left = gap + (board.rows - 1 - tag // board.columns) * period, gap + tag % board.columns * period
        marker = codes.generateImageMarker(board.first_tag + tag, TEXELS, borderBits=2)
        art[top : top + TEXELS, left : left + TEXELS] = marker[::-1, ::-1]
    return art


def scene(board, lens=Lens(), tilt=(20, -25), roll=10, fill=0.6, shift=(0, 0), **print_options):
    """Exact shades, and the true pixels of the points. At a `fill` of 1 the board spans the view's width."""
    art, to_texels = printed(board, **print_options)
    turn = cv2.Rodrigues(np.radians([*tilt, 0.0]))[0] @ cv2.Rodrigues(np.radians([0, 0.0, roll]))[0]
    turn = turn @ np.diag([1, -1, -1] if isinstance(board, AprilGrid) else [1, 1, 1])
    distance = np.ptp(board.corners, axis=0).max() * lens.focal / (fill * lens.size[0])
    origin = distance * np.array([*shift, 1]) - turn @ board.corners.mean(axis=0)

    plane = rays(lens) @ np.linalg.inv(np.column_stack([turn[:, :2], origin])).T
    texels = (plane / np.maximum(plane[..., 2:], 1e-9) @ to_texels.T).clip(-1e4, 3e4).astype(np.float32)
    # Each pixel is the mean of 4 x 4 samples, from a print just soft enough not to alias.
    fine = cv2.resize(texels, None, fx=4, fy=4, interpolation=cv2.INTER_LINEAR)
    softness = max(0.5, 0.15 * to_texels[0, 0] * distance / lens.focal)
    soft = cv2.GaussianBlur(INK + art.astype(np.float32) * (PAPER - INK) / 255, (0, 0), softness)
    shades = cv2.remap(soft, fine, None, cv2.INTER_LINEAR, borderValue=WALL)
    shades = cv2.resize(shades, lens.size, interpolation=cv2.INTER_AREA)

    if not board.centres:
        return shades, lens.project(board.corners @ turn.T + origin)
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    rim = 0.3 * board.pitch_m * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    moments = [
        cv2.moments(lens.project((c + rim) @ turn.T + origin).astype(np.float32)) for c in board.corners
    ]
    return shades, np.array([(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments])


def exposed(shades, blur=0.8, noise=2.0, gain=1.0, gamma=1.0, uneven=0.0, bayer=False, jpeg=None, seed=0):
    """What a camera makes of exact shades."""
    y, x = np.mgrid[: shades.shape[0], : shades.shape[1]] / shades.shape[1]
    light = gain * (1 - uneven * (0.5 + 0.5 * np.sin(9 * x + 5 * y)))
    image = cv2.GaussianBlur(shades * light, (0, 0), blur)
    if bayer:
        image[::2, ::2] *= 0.75
        image[1::2, 1::2] *= 0.6
    image = 255 * (image / 255) ** gamma + np.random.default_rng(seed).normal(0, noise, image.shape)
    image = image.round().clip(0, 255).astype(np.uint8)
    if bayer:
        image = cv2.cvtColor(image, cv2.COLOR_BayerRGGB2BGR)
    if jpeg:
        image = cv2.imdecode(
            cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, jpeg])[1], cv2.IMREAD_UNCHANGED
        )
    return image


def misses(found, truth, board):
    """Each point's distance from the truth, under the best of the numberings that the board allows."""
    return min((np.hypot(*(found.pixels - truth[turn][found.ids]).T) for turn in board.turns), key=np.sum)
