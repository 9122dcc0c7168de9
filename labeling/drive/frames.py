"""From a frame set to its labels: deskew, fuse, project, choose, filter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from calibration.calibration import RectifiedView
from calibration.geometry import invert
from calibration.rectification import Warp, ideal_camera
from foundation.arrays import Bytes, Floats32, Integers, Mask, Pixels
from foundation.errors import InputError
from foundation.progress import Progress, no_progress
from foundation.timescales import SECOND
from labeling.datasets.writing.labels import LabelledFrame
from labeling.drive.dataset.summary import RANGES_M
from labeling.drive.geometry.choice import choose
from labeling.drive.geometry.fusion import Placed, ScanWindow
from labeling.drive.geometry.projection import View
from labeling.drive.geometry.surfaces import spacing_of, surfaces_of
from labeling.drive.judging import paper
from labeling.drive.judging.filtering import Fate, fates
from labeling.drive.judging.guides import Guide
from labeling.drive.judging.lessons import lesson
from labeling.drive.judging.skipping import Skipped, check_agreement, check_motion
from labeling.drive.settings import GUIDES, LabelSettings
from labeling.drive.sources import Sensors
from labeling.learning.shipped import GUIDENET
from rig.recordings.calibrations import checked_picture
from rig.recordings.recording import FrameSet, FrameTable, Recording
from rig.trajectory import estimate_trajectory

_SIMULTANEOUS_NS = 5_000_000  # oncoming traffic moves 10 cm in this time


@dataclass(frozen=True)
class Labels:
    frame: LabelledFrame
    stages: dict[str, Floats32]
    facts: dict[str, object]  # counts for the left view


class _Judged(NamedTuple):
    own: Floats32  # the frame's own scan
    guide: Floats32
    points: Floats32  # each pixel's
    fates: Bytes

    @property
    def kept(self) -> Mask:
        return self.fates >= Fate.KEPT_BY_GEOMETRY


class FrameLabeller:
    """For the frame sets at `positions`, best taken in order. Threads may share it.

    With `teaching` it makes lessons for GuideNet, which are no labels.
    """

    def __init__(
        self,
        recording: Recording,
        sensors: Sensors,
        settings: LabelSettings,
        positions: Sequence[int],
        cache: Path | None = None,
        guidenet: Path = GUIDENET,
        teaching: bool = False,
        progress: Progress = no_progress,
    ) -> None:
        self._recording, self._sensors, self._settings = recording, sensors, settings
        offset_px = sensors.pair.disparity_offset_px
        self._guide, self._teaching = Guide(settings, offset_px, guidenet, teaching), teaching
        self._untuned = Guide(settings, offset_px) if settings.stages and guidenet != GUIDENET else None
        self._views = [self._view(view) for view in sensors.pair.views]
        self._warps = [Warp(sensors.calibration, view) for view in sensors.pair.views]
        self._own = _own_scans(recording, sensors)
        stream = recording.lidars[sensors.lidar]
        reach = np.ones(settings.before + settings.after + 1)
        wanted = np.bincount(self._own[list(positions)], minlength=len(stream))
        needed = np.convolve(wanted, reach)[settings.before :][: len(stream)]
        by_scan = replace(recording, table=FrameTable(np.arange(len(stream)), stream.times_ns, {}))
        self._trajectory = estimate_trajectory(
            by_scan,
            sensors.calibration,
            np.flatnonzero(needed).tolist(),
            lidar=sensors.lidar,
            cache=cache,
            progress=progress,
        )
        self._window = ScanWindow(stream, self._trajectory, settings.before, settings.after)

    def label(self, position: int) -> Labels:
        """Raises `Skipped`."""
        frame_set, settings, own = self._recording[position], self._settings, int(self._own[position])
        check_motion(self._trajectory, frame_set.time_ns, settings.keep_standing)
        try:
            scans, (left, right) = self._window.around(own, frame_set.time_ns), self._rectified(frame_set)
        except InputError as error:  # one bad file must not end a day's job
            raise Skipped(str(error)) from None
        lag_ns = self._window.crossing_ns(own, self._views[0]) - frame_set.time_ns
        simultaneous = abs(lag_ns) <= _SIMULTANEOUS_NS

        judged = self._judged(scans, left, right, 0, simultaneous)
        if not (kept := judged.kept).any():
            raise Skipped("no point was confirmed")
        disparity = self._stored(judged.points, kept)
        if self._teaching:
            guide = judged.guide - np.float32(self._sensors.pair.disparity_offset_px)
            disparity = lesson(disparity, guide, spacing_of(judged.own))
        frame = LabelledFrame(left, right, disparity, rejected=judged.fates if settings.rejections else None)
        if settings.right_view:
            other = self._judged(scans, left, right, 1, simultaneous)
            frame = replace(frame, right_disparity=self._stored(other.points, other.kept))
        facts = {"scans": len(scans), **self._counts(judged, kept)}
        return Labels(frame, self._stages(scans, left, right, judged) if settings.stages else {}, facts)

    def _judged(
        self, scans: Sequence[Placed], left: Pixels, right: Pixels, side: int, simultaneous: bool
    ) -> _Judged:
        view = self._views[side]
        own = view.nearest(view.project(*scans[0]))
        if not own.any():
            raise Skipped("its scan has no points in view")
        guide = self._guide(left, right, own, side)
        if self._settings.method == "paper":
            points = paper.fused(scans, view)
            return _Judged(own, guide.disparity, points, paper.filtered(points, guide.disparity))
        surfaces = surfaces_of(own, view)
        choice = choose((view.project(*scan) for scan in scans), surfaces, view)
        found = fates(choice, surfaces, guide, view, simultaneous)
        if self._settings.guide in GUIDES:  # of a user's network, it might be the guide that is wrong
            check_agreement(found)
        return _Judged(own, guide.disparity, choice.disparity, found)

    def _stages(
        self, scans: Sequence[Placed], left: Pixels, right: Pixels, judged: _Judged
    ) -> dict[str, Floats32]:
        view, single = self._views[0], judged.own
        fused = judged.points if self._settings.method == "paper" else paper.fused(scans, view)
        dense = paper.completed(single, spacing_of(single))
        stages, guides = {"single": single, "fused": fused, "completed": dense}, {"primary": judged.guide}
        if self._untuned:
            guides = {"primary": self._untuned(left, right, single, 0).disparity, "secondary": judged.guide}
        for name, guide in guides.items():
            stages[name] = fused * (paper.filtered(fused, guide) == Fate.KEPT_BY_GUIDE)
        return {name: self._stored(values, values > 0) for name, values in stages.items()}

    def _rectified(self, frame_set: FrameSet) -> list[Pixels]:
        cameras = self._sensors.calibration.cameras
        return [
            warp(checked_picture(self._recording, frame_set, name, cameras[name]))
            for name, warp in zip(self._sensors.pair.pair, self._warps, strict=True)
        ]

    def _view(self, view: RectifiedView) -> View:
        calibration = self._sensors.calibration
        T_rig_view = ideal_camera(calibration, view).T_rig_sensor
        T_view_lidar = invert(T_rig_view) @ calibration.mounts[self._sensors.lidar].T_rig_sensor
        return View(
            view.K @ T_view_lidar[:3], view.size_px, float(view.K[0, 0]), self._sensors.pair.baseline_m
        )

    def _stored(self, points: Floats32, kept: Mask) -> Floats32:
        stored = np.full(points.shape, np.nan, np.float32)
        cv2.copyTo(points - np.float32(self._sensors.pair.disparity_offset_px), kept.view(np.uint8), stored)
        return stored

    def _counts(self, judged: _Judged, kept: Mask) -> dict[str, object]:
        view = self._views[0]
        by_fate = cv2.calcHist([judged.fates], [0], None, [max(Fate) + 1], [0, max(Fate) + 1]).ravel()
        disparities = cv2.copyTo(judged.points, kept.view(np.uint8))
        nearer = [
            np.count_nonzero(disparities > view.focal_px * view.baseline_m / end) for end in RANGES_M[1:]
        ]
        return {
            "scan_pixels": int(np.count_nonzero(judged.own)),
            "fates": {fate.name.lower(): int(by_fate[fate]) for fate in Fate},
            "by_range": np.diff([0, *nearer, np.count_nonzero(kept)]).tolist(),
        }


def _own_scans(recording: Recording, sensors: Sensors) -> Integers:
    """For each frame set. Its members were paired by their stamps, which knew nothing of a time offset."""
    members = recording.table.members[sensors.lidar]
    if not (offset_ns := round(sensors.calibration.mounts[sensors.lidar].time_offset_s * SECOND)):
        return members
    scans_ns = recording.lidars[sensors.lidar].times_ns + offset_ns
    return np.searchsorted(scans_ns[:-1] + np.diff(scans_ns) // 2, recording.table.times_ns)
