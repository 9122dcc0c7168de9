"""The scene that is open in the editor, which both views draw and change."""

import threading
from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from foundation.arrays import Bytes, Pixels
from labeling.scene.editing.edits import Edits, are_applied, load_edits, save_edits
from labeling.scene.editing.history import History
from labeling.scene.editing.shades import BEYOND_ANY_LIMIT, NO_LABEL, shade_of, shades_of
from labeling.scene.labels import trusted
from labeling.scene.store import LabelledScene
from ui.desktop.theme import theme
from ui.desktop.views.aids import turbo
from ui.desktop.views.developing import Picture, halvings


class Tool(Enum):
    """Each with its key and its tip."""

    MOVE = "V", "Drag to move the image and to orbit the cloud"
    LASSO = "L", "Drag around points in either view to remove them. With Shift, to take them back"
    POLYGON = "P", "Click the corners of a material in the image, then double-click or press Enter"
    BRUSH = "B", "Paint a material in the image"
    PLANE = "F", "Click the corners of a flat region, for the report. Shift-click one to delete it"


@dataclass
class Hand:
    tool: Tool = Tool.MOVE
    material: int = 3
    brush_px: int = 24  # on the screen


class Document:
    """Make it off the interface thread."""

    def __init__(self, scene: LabelledScene) -> None:
        self.scene = scene
        self.history = History(load_edits(scene.edits, scene.pair.left))
        self._estimates, image = (scene.estimate(0), scene.estimate(1)), scene.picture()
        self.disparity, self.raw_shades = self._estimates[0].disparity, shades_of(self._estimates[0])
        self.sift(self.edits)
        self.picture = Picture(halvings(_brightened(image)), self.disparity, unit=" px")
        self.limit = self.edited_limit  # which follows the slider before it is let go
        self.version = self._saved = 0
        self.is_applied = are_applied(self.edits, scene)
        self._saving = threading.Lock()

    @property
    def edits(self) -> Edits:
        return self.history.edits

    @property
    def edited_limit(self) -> int:
        return self._limit_of(self.edits)

    @property
    def is_sifted(self) -> bool:
        return self._sifted[0] == self.limit

    @property
    def shades(self) -> Bytes:
        limit, shades = self._sifted
        return shades if limit == self.limit else self.raw_shades

    @property
    def state(self) -> tuple[object, ...]:
        """It changes whenever a view must be drawn anew."""
        return id(self), self.version, self.limit, self.is_sifted, theme().colour("card").rgb()

    @property
    def is_saved(self) -> bool:
        return self._saved == self.version

    def sift(self, edits: Edits) -> None:
        """Marks what cleaning will remove anyway, so that nobody lassos it. Too slow to follow the slider."""
        dropped = np.isnan(trusted(self.scene, self._estimates, edits)[0]) & (self.raw_shades != NO_LABEL)
        self._sifted = self._limit_of(edits), np.where(dropped, np.uint8(BEYOND_ANY_LIMIT), self.raw_shades)

    def _limit_of(self, edits: Edits) -> int:
        return shade_of(edits.max_sigma_px or self.scene.summary["max_sigma_px"])

    def give_up(self) -> None:
        """Of edits that cannot be saved."""
        self._saved = self.version

    def save(self, edits: Edits, version: int) -> None:
        """From any thread. An older version never replaces a newer one."""
        with self._saving:
            if version > self._saved:
                save_edits(edits, self.scene.edits)
                self._saved = version


def shade_colours() -> Bytes:
    """(256, 4) BGRA."""
    return cv2.cvtColor(turbo()[None], cv2.COLOR_BGR2BGRA)[0]


def _brightened(image: Pixels) -> Pixels:
    """Raw pictures are linear and often dark, and glass is faint in them."""
    white = max(float(np.percentile(image[::8, ::8], 99.5)), 1)
    return cv2.LUT(image, (255 * (np.arange(256) / white).clip(0, 1) ** 0.7).astype(np.uint8))
