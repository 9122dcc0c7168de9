"""Finding a board's points in an image. Both functions may be called from many threads at once."""

from calibration.boards.boards import Board
from calibration.boards.finding.aprilgrids import find_aprilgrid
from calibration.boards.finding.charuco import find_charuco
from calibration.boards.finding.chessboards import find_chessboard
from calibration.boards.finding.circles import find_circles
from calibration.boards.finding.sightings import Detection
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.kinds import AprilGrid, Charuco, Chessboard, CircleGrid
from foundation.arrays import Pixels

__all__ = ["Detection", "detect_board", "detect_boards"]


def detect_board(image: Pixels, board: Board) -> Detection | None:
    """The board's points in a grey, BGR or BGRA image of any depth, or None. Of several prints, the fullest."""
    return max(detect_boards(image, board), key=len, default=None)


def detect_boards(image: Pixels, board: Board) -> list[Detection]:
    """Every print in view that can be told from the others: ChArUco boards with different ids, else one."""
    pyramid = Pyramid(image)
    if isinstance(board, Chessboard):
        return find_chessboard(pyramid, board)
    return _dark_on_light(pyramid, board) or _dark_on_light(pyramid.inverted(), board)


def _dark_on_light(pyramid: Pyramid, board: Charuco | AprilGrid | CircleGrid) -> list[Detection]:
    if isinstance(board, Charuco):
        return find_charuco(pyramid, board)
    if isinstance(board, AprilGrid):
        return find_aprilgrid(pyramid, board)
    return find_circles(pyramid, board)
