"""What is drawn over a camera's picture while calibrating."""

import numpy as np
from PyQt5.QtGui import QColor

from calibration.boards.detection import Detection
from calibration.solving.views import Views
from foundation.arrays import Floats
from rig.evidence.causes import runs
from rig.jobs.guided_capture import covered_cells
from ui.desktop.views.image_view import Drawing

_SHADE, _FOUND, _TARGET, _REJECTED = (
    QColor(10, 20, 70, 130),
    QColor("#3cff7a"),
    QColor("#ffd23c"),
    QColor("#ff3c3c"),
)


def uncovered(views: Views, camera: str, size_px: tuple[int, int]) -> list[Drawing]:
    """A shade, which the board wipes away."""
    covered = covered_cells(views, camera, size_px)
    cell_px = np.divide(size_px, covered.shape)
    return [
        Drawing(
            np.array([[start, y], [end, y], [end, y + 1], [start, y + 1]]) * cell_px - 0.5, _SHADE, "area"
        )
        for y in range(covered.shape[1])
        for start, end in runs(~covered[:, y])
    ]


def corners(found: Detection) -> Drawing:
    return Drawing(found.pixels, _FOUND, "dots")


def target(outline_px: Floats) -> Drawing:
    return Drawing(outline_px, _TARGET, "outline")


def rejected(pixels: list[tuple[float, float]]) -> Drawing:
    return Drawing(np.reshape(pixels, (-1, 2)), _REJECTED, "crosses")
