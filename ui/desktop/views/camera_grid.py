"""The cameras side by side, as large as the room allows."""

import math
from collections.abc import Mapping

from PyQt5.QtGui import QResizeEvent
from PyQt5.QtWidgets import QSizePolicy, QWidget

from ui.desktop.views.developing import Picture
from ui.desktop.views.image_view import ImageView, Viewport

GAP = 6


class CameraGrid(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.views: dict[str, ImageView] = {}
        self.viewport = Viewport()
        self._aspect = 1.6
        self.setMinimumHeight(140)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def present(self, pictures: Mapping[str, Picture | str]) -> None:
        if list(pictures) != list(self.views):
            for view in self.views.values():
                view.setParent(None)
                view.deleteLater()
            self.views = {name: ImageView(name, self.viewport) for name in pictures}
            self.viewport.move()
            for view in self.views.values():
                view.setParent(self)
                view.setMinimumSize(1, 1)
                view.show()
        for name, picture in pictures.items():
            self.views[name].present(picture)
        sizes = [picture.size_px for picture in pictures.values() if isinstance(picture, Picture)]
        self._aspect = sizes[0][0] / sizes[0][1] if sizes else self._aspect
        self._arrange()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._arrange()

    def _arrange(self) -> None:
        count = len(self.views)

        def cell(columns: int) -> tuple[float, float]:
            return (self.width() + GAP) / columns, (self.height() + GAP) / math.ceil(count / columns)

        # A rectified pair is compared along its rows, so it stays side by side.
        level = any(view.picture and view.picture.rectified for view in self.views.values())
        options = range(count, 1 if level and count > 1 else 0, -1)
        columns = max(options, key=lambda each: min(cell(each)[0] / self._aspect, cell(each)[1]), default=1)
        for place, view in enumerate(self.views.values()):
            width, height = cell(columns)
            view.setGeometry(
                round(place % columns * width),
                round(place // columns * height),
                round(width) - GAP,
                round(height) - GAP,
            )
