"""Chessboards: searched for in a reduced image, then measured at full size."""

from collections.abc import Iterator

import cv2
import numpy as np

from calibration.boards.kinds import Chessboard
from foundation.arrays import Floats, Pixels

_SEARCH_SIDE_PX = 1100  # the longest side of the first image searched
_SMALLEST_SIDE_PX = 16
# A window that reaches the next edge is pulled towards it, and the outer squares are often cut short.
_WINDOW_OF_SQUARE = 1 / 3
_LARGEST_HALF_WINDOW_PX = 20
_CONVERGED = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 1e-3)


def find_chessboard(grey: Pixels, board: Chessboard) -> Floats | None:
    """Pixels (N, 2) of `board.corners` in an 8-bit grey image, or None unless all are seen."""
    if min(grey.shape) < _SMALLEST_SIDE_PX:
        return None
    for rough in _searches(grey, board):
        grid = _refined(grey, rough)
        if _is_whole_board(grey, grid):
            return _numbered(grey, grid, board)
    return None


def _searches(grey: Pixels, board: Chessboard) -> Iterator[Floats]:
    """Rough grids (rows, columns, 2) at full size, the cheapest search first."""
    coarsest = -(-max(grey.shape) // _SEARCH_SIDE_PX)
    # A second, finer look finds the distant board whose squares the first reduction blurs away.
    for step in dict.fromkeys([coarsest, max(coarsest // 2, 1)]):
        height, width = grey.shape[0] // step, grey.shape[1] // step
        if min(height, width) < _SMALLEST_SIDE_PX:
            continue
        small = cv2.resize(
            grey[: height * step, : width * step], (width, height), interpolation=cv2.INTER_AREA
        )
        if step == 1 < coarsest:
            small = cv2.GaussianBlur(small, (3, 3), 0)  # raw sensor noise makes the search take seconds
        # OpenCV's fast check is left off: it turns away small boards, and bent ones in a fisheye.
        found, corners = cv2.findChessboardCorners(
            small, (board.columns, board.rows), flags=cv2.CALIB_CB_ADAPTIVE_THRESH
        )
        if found:
            yield (corners.reshape(board.rows, board.columns, 2).astype(np.float64) + 0.5) * step - 0.5


def _refined(grey: Pixels, grid: Floats) -> Floats:
    """Each corner is measured in a window that suits the squares around it, as perspective shrinks them."""
    down, across = _steps(grid)
    longer_side = np.maximum(np.linalg.norm(down, axis=2), np.linalg.norm(across, axis=2))
    narrowest = np.abs(_cross(across, down)) / np.maximum(longer_side, 1e-9)
    half_windows = np.rint(_WINDOW_OF_SQUARE * narrowest).clip(2, _LARGEST_HALF_WINDOW_PX).astype(int)
    half_windows = np.minimum(half_windows, (min(grey.shape) - 5) // 2)
    refined = grid.clip(0, np.subtract(grey.shape[::-1], 1))
    for half in np.unique(half_windows).tolist():
        chosen = half_windows == half
        start = refined[chosen].astype(np.float32)
        refined[chosen] = cv2.cornerSubPix(grey, start, (half, half), (-1, -1), _CONVERGED).reshape(-1, 2)
    return refined


def _is_whole_board(grey: Pixels, grid: Floats) -> bool:
    """Light and dark must alternate at every corner, and stop doing so past each side.

    OpenCV also returns grids with a slipped corner, and parts of a board larger than the one asked for.
    """
    contrast = _contrast(grey, grid)
    typical = np.median(contrast)
    if not typical or (contrast / typical < 0.1).any():
        return False
    wider = np.pad(grid, ((1, 1), (1, 1), (0, 0)), mode="reflect", reflect_type="odd")
    beyond = _contrast(grey, wider) / typical
    # On a true rim two of the four squares are margin, which gives half the contrast.
    sides = beyond[0, 1:-1], beyond[-1, 1:-1], beyond[1:-1, 0], beyond[1:-1, -1]
    inside = contrast[0], contrast[-1], contrast[:, 0], contrast[:, -1]
    return all(np.quantile(side * typical / row, 0.25) < 0.8 for side, row in zip(sides, inside, strict=True))


def _contrast(grey: Pixels, grid: Floats) -> Floats:
    """For each corner, how much darker the squares of the first square's colour are than the others."""
    down, across = (step / 4 for step in _steps(grid))

    def shade(offset: Floats) -> Floats:
        x, y = np.rint(grid + offset).astype(int).transpose(2, 0, 1)
        return grey[y.clip(0, grey.shape[0] - 1), x.clip(0, grey.shape[1] - 1)].astype(float)

    rising = shade(across - down) + shade(down - across)
    falling = shade(across + down) + shade(-across - down)
    return (rising - falling) * (-1) ** np.indices(grid.shape[:2]).sum(axis=0)


def _numbered(grey: Pixels, grid: Floats, board: Chessboard) -> Floats:
    """Seen from the front, with a dark first square if a turn gives one, and else as upright as can be."""
    if _cross(grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]) < 0:
        grid = grid[::-1]
    turned = [grid.reshape(-1, 2)[turn].reshape(grid.shape) for turn in _turns(board)]
    best = min(turned, key=lambda option: (_contrast(grey, option).sum() < 0, option[0, 0].sum()))
    return best.reshape(-1, 2)


def _steps(grid: Floats) -> tuple[Floats, Floats]:
    """At each corner, the way to the next one down and across."""
    return np.asarray(np.gradient(grid, axis=0)), np.asarray(np.gradient(grid, axis=1))


def _cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _turns(board: Chessboard) -> list[Floats]:
    grid = np.arange(board.rows * board.columns).reshape(board.rows, board.columns)
    return [
        np.rot90(grid, quarter).ravel() for quarter in (range(4) if board.rows == board.columns else (0, 2))
    ]
