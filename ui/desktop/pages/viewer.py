"""The cameras, the scan, the track and the histogram with their switches, for a live rig and a replay alike."""

from collections.abc import Callable

import numpy as np
from PyQt5.QtCore import QByteArray, Qt
from PyQt5.QtWidgets import QSplitter, QWidget

from calibration.calibration import Calibration
from rig.recordings.recording import Recording
from ui.desktop.shell import Shell
from ui.desktop.views.camera_grid import CameraGrid
from ui.desktop.views.charts import HistogramView, TrackView
from ui.desktop.views.cloud_view import CloudView
from ui.desktop.views.developing import Moment, Options
from ui.desktop.widgets.basics import ElidedLabel, Part, button, choice, column, row, toggle

ALL = "All cameras"


class Viewer(QWidget):
    def __init__(
        self, shell: Shell, page: str, changed: Callable[[], object] = lambda: None, *extra: Part
    ) -> None:
        super().__init__()
        self.moment: Moment | None = None
        self._calibration: Calibration | None = None
        self._described: object = None
        self.grid, self.track, self.histogram = CameraGrid(), TrackView(), HistogramView()
        self.cloud = CloudView("LiDAR", from_above=page == "live")
        self.camera = choice([ALL], "Which cameras to show", changed)
        self.rectified = toggle(
            "Rectified", changed, "Warp the pair so that its rows agree; needs a calibration", "R"
        )
        self.stereo_depth = toggle(
            "Depth", changed, "Match the pair, red near and blue far; needs a calibration", "D"
        )
        self.lidar = toggle(
            "LiDAR", changed, "Lay the scan over the images, red near and blue far; needs a calibration", "L"
        )
        self.clipping = toggle("Clipping", changed, "Stripe the pixels that are white", "C")
        self.focus = toggle(
            "Focus", changed, "Show sharp edges in green, and score the middle of the view", "F"
        )
        self._problem = ElidedLabel(role="faint")
        fit = button("Fit", self.grid.viewport.move, "Show the whole picture", "0")
        self._below, self._split = QSplitter(), QSplitter(Qt.Orientation.Vertical)
        for view in (self.cloud, self.track, self.histogram):
            self._below.addWidget(view)
        self._split.addWidget(self.grid)
        self._split.addWidget(self._below)
        for name, splitter, sizes in (
            ("rows", self._split, [580, 420]),
            ("columns", self._below, [500, 300, 250]),
        ):
            splitter.setChildrenCollapsible(False)
            splitter.setHandleWidth(6)
            splitter.setSizes([size * 10 for size in sizes])
            splitter.restoreState(
                shell.settings.value(key := f"layout/{page}/{name}", QByteArray(), QByteArray)
            )
            splitter.splitterMoved.connect(
                lambda *_, k=key, s=splitter: shell.settings.setValue(k, s.saveState())
            )
        switches = self.camera, self.rectified, self.stereo_depth, self.lidar, self.clipping, self.focus, fit
        self.setLayout(
            column(row(*switches, (self._problem, 1), *extra, spacing=6), (self._split, 1), spacing=6)
        )

    @property
    def options(self) -> Options:
        rectified, depth, lidar, clipping, focus = (
            each.isEnabled() and each.isChecked()
            for each in (self.rectified, self.stereo_depth, self.lidar, self.clipping, self.focus)
        )
        cameras = None if self.camera.currentIndex() < 1 else [self.camera.currentText()]
        return Options(cameras, self._calibration, rectified, lidar, clipping, focus, depth=depth)

    def describe(self, recording: Recording, calibration: Calibration | None) -> None:
        """Show the views and allow the switches that this source can serve."""
        described = list(recording.streams), calibration
        if described == self._described:
            return
        self._described, self._calibration = described, calibration
        self.camera.blockSignals(True)
        self.camera.clear()
        self.camera.addItems([ALL, *recording.cameras])
        self.camera.blockSignals(False)
        known = calibration.sensors.keys() if calibration else set()
        for switch in (self.rectified, self.stereo_depth):
            switch.setEnabled(len(known & recording.cameras.keys()) > 1)
        self.lidar.setEnabled(
            bool(known & recording.cameras.keys()) and next(iter(recording.lidars), "") in known
        )
        for control in (self.camera, self.clipping, self.focus):
            control.setEnabled(bool(recording.cameras))
        needs = {self.grid: "cameras", self.histogram: "cameras", self.cloud: "lidars", self.track: "imus"}
        for view, streams in needs.items():
            view.setVisible(bool(getattr(recording, streams)))

    def present(self, moment: Moment) -> None:
        self.moment = moment
        self.grid.present(moment.pictures)
        for view in self.grid.views.values():
            view.measures_focus = self.focus.isChecked() and not (view.picture and view.picture.unit)
        self.cloud.present(moment.points)
        self.histogram.present(moment.pictures)
        self._problem.setText(moment.problem)

    def clear(self) -> None:
        self.moment = self._described = None
        self.grid.present({})
        self.histogram.present({})
        self.cloud.present(None)
        self.track.set_track(np.empty((0, 2)))
