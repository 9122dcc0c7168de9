"""Saying what an image shows when the stated board is not in it."""

from calibration.boards.boards import Board
from calibration.boards.detection import detect_board
from calibration.boards.kinds import Chessboard
from foundation.arrays import Pixels


def what_is_there(image: Pixels, board: Board) -> str | None:
    """A phrase that names the board in view and the text to try, or None if none is seen."""
    other = Chessboard(max(board.columns - 1, 3), max(board.rows - 1, 3), 0.025)
    if detect_board(image, other) is None:
        return None
    return f"a chessboard of {other.columns} x {other.rows} inner corners (try {other})"
