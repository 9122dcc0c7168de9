"""The live rig."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PyQt5.QtGui import QHideEvent, QShowEvent
from PyQt5.QtWidgets import QStackedWidget

from foundation.arrays import Table
from rig.recordings.navigation import tangent_plane_poses, with_pose
from rig.recordings.recording import Recording
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.pages.live.sidebar import Sidebar
from ui.desktop.pages.viewer import Viewer
from ui.desktop.shell import Shell
from ui.desktop.views.developing import Moment, Options, develop
from ui.desktop.widgets.basics import button, column, invitation, panel, refill, row
from ui.desktop.widgets.statuses import Tile


class LivePage(QStackedWidget):
    def __init__(
        self, shell: Shell, link: LiveLink, open_rig: Callable[[], object], simulate: Callable[[], object]
    ) -> None:
        super().__init__()
        self._link, self._worker = link, shell.newest()
        self._origin: Table | None = None
        self.previews = 0
        self.viewer, self.sidebar = Viewer(shell, "live"), Sidebar(shell, link)
        self.tiles: list[Tile] = []
        self._tiles = row(spacing=6)
        ways = button("Open a rig…", open_rig, role="primary"), button("Try the simulated rig", simulate)
        self.addWidget(
            invitation("No rig is open", "Open one to see its sensors, check it and record.", *ways)
        )
        self.addWidget(
            panel(row((column(self._tiles, (self.viewer, 1)), 1), self.sidebar, margin=10, spacing=10))
        )
        link.changed.connect(self._present)
        link.previewed.connect(self._preview)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._link.viewers.add(self)
        self._present()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._link.viewers.discard(self)

    def _present(self) -> None:
        state = self._link.state
        self.setCurrentIndex(state is not None)
        if state is None:
            self._origin = None
            self.viewer.clear()
            return
        if state.health and len(state.health) != len(self.tiles):
            self.tiles = [Tile() for _ in state.health]
            refill(self._tiles, self.tiles)
        for tile, health in zip(self.tiles, state.health, strict=False):
            tile.present(health.name, health.level, health.text, health.detail)
        self.sidebar.present(state)

    def _preview(self, preview: Recording) -> None:
        if self.isVisible():
            self.viewer.describe(preview, self._link.calibration or preview.calibration)
            self._worker.submit(partial(_develop, preview, self.viewer.options), self._show)

    def _show(self, developed: tuple[Moment, Table | None]) -> None:
        moment, sample = developed
        self.previews += 1
        self.viewer.present(moment)
        if sample is None:
            self.viewer.track.present(None)
            return
        self._origin = sample[0] if self._origin is None else self._origin
        (pose,) = tangent_plane_poses(sample, self._origin)
        self.viewer.track.extend(pose[:2, 3])
        self.viewer.track.present(pose, f"{np.linalg.norm(sample['velocity_mps']) * 3.6:.0f} km/h")


def _develop(preview: Recording, options: Options) -> tuple[Moment, Table | None]:
    posed = None if preview.navigation is None else with_pose(preview.navigation.samples)[-1:]
    return develop(preview, 0, options), posed if posed is not None and len(posed) else None
