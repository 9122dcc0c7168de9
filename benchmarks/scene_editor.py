"""The editor on a labelled scene: xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/scene_editor.py DATASET

It edits a copy in memory and saves to a temporary folder. Each time runs from the input to the painted window.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import launch  # noqa: F401  # first, for the settings that the command makes

# isort: split
import numpy as np
from PyQt5.QtCore import QEvent, QPointF, QSettings, Qt
from PyQt5.QtGui import QMouseEvent
from PyQt5.QtWidgets import QApplication, QWidget

from labeling.scene.editing.shades import BEYOND_ANY_LIMIT, NO_LABEL
from ui.desktop.pages.scene.document import Tool
from ui.desktop.window import MainWindow


def mouse(view: QWidget, kind: QEvent.Type, x: float, y: float) -> None:
    held = Qt.NoButton if kind == QEvent.MouseButtonRelease else Qt.LeftButton
    at = QPointF(x * view.width(), y * view.height())
    QApplication.sendEvent(view, QMouseEvent(kind, at, Qt.LeftButton, held, Qt.NoModifier))


def timed(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - started)


def wait(condition: Callable[[], object]) -> None:
    while not condition():
        QApplication.processEvents()
        time.sleep(0.002)


def drag(what: str, view: QWidget) -> None:
    angles = np.linspace(0, 5.5, 60)
    path = 0.5 + 0.08 * np.column_stack([np.cos(angles), np.sin(angles)])
    mouse(view, QEvent.MouseButtonPress, *path[0])
    moves = [timed(mouse, view, QEvent.MouseMove, *at) for at in path]
    release = timed(mouse, view, QEvent.MouseButtonRelease, *path[-1])
    print(
        f"{what}: median {np.median(moves):.0f} ms a frame, worst {max(moves):.0f}; letting go {release:.0f} ms"
    )


def main(dataset: Path, picture: str | None, folder: str) -> None:
    QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, folder)
    window = MainWindow()
    window.show()
    window.resize(1900, 1040)
    page = window.scene
    print(f"Opening: {timed(lambda: (window.open_path(dataset), wait(lambda: page.document))):.0f} ms")
    page.document.scene = replace(page.document.scene, out=Path(folder))
    if not picture:  # so that every pixel is a point
        document, holes = page.document, np.isin(page.document.shades, (NO_LABEL, BEYOND_ANY_LIMIT))
        document.disparity[holes] = np.nanmin(document.disparity)
        document.shades[holes] = document.raw_shades[holes] = 1
    print(f"{np.count_nonzero(page.document.shades):,} points")
    drag("Orbiting", page.cloud)
    print(f"Every point drawn, after resting: {timed(wait, lambda: page.cloud.is_whole):.0f} ms")
    for tool, view in ((Tool.LASSO, page.cloud), (Tool.BRUSH, page.image)):
        page.tools[tool].click()
        drag(f"{tool.name.title()} in the {view.title.lower()}", view)
    page.limit.setSliderDown(True)
    print(
        f"The limit: median {np.median([timed(page.limit.setValue, v) for v in range(200, 140, -2)]):.0f} ms"
    )
    page.limit.setSliderDown(False)
    wait(lambda: page.cloud.is_whole and page.document.is_saved)
    if picture:
        window.grab().save(picture)
    print(f"Undo: worst {max(timed(page.undo.click) for _ in range(3)):.0f} ms")
    window.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--picture", help="Save the window as this image, and leave the holes unfilled.")
    given, application = parser.parse_args(), QApplication([])
    with TemporaryDirectory() as temporary:
        main(given.dataset, given.picture, temporary)
