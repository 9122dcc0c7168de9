"""The page that plays a source."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from os.path import commonpath
from pathlib import Path

import numpy as np
from PyQt5.QtCore import Qt, QTimer, pyqtSignal
from PyQt5.QtGui import QHideEvent, QKeySequence
from PyQt5.QtWidgets import QShortcut, QStackedWidget

from calibration.calibration import Calibration
from calibration.files import load_calibration
from foundation.arrays import Floats
from foundation.errors import InputError
from foundation.progress import Progress
from foundation.timescales import format_instant
from rig.evidence.info import Info, describe_recording
from rig.jobs.copying import cautions, copy_recording
from rig.jobs.repair import repair_recording
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import Recording
from rig.sources.opening import open_recording
from ui.desktop.pages.replay.outputs import EXPORTS, export_range, verdict_of, write_report
from ui.desktop.pages.replay.timeline import Timeline, clock_text
from ui.desktop.pages.viewer import Viewer
from ui.desktop.shell import Shell
from ui.desktop.views.charts import MOST_TRACK_POINTS
from ui.desktop.views.developing import Moment, Options, develop
from ui.desktop.widgets.basics import ElidedLabel, button, choice, column, invitation, label, panel, row
from ui.desktop.widgets.icons import icon
from ui.reports.wording import interval_text

SPEEDS = {f"{speed:g} ×": speed for speed in (0.1, 0.25, 0.5, 1, 2, 4, 10)}


class ReplayPage(QStackedWidget):
    calibrated = pyqtSignal()  # `calibration` is another

    def __init__(self, shell: Shell, choose_source: Callable[[bool], object]) -> None:
        super().__init__()
        self._shell, self._worker = shell, shell.newest()
        self.info: Info | None = None
        self.calibration: Calibration | None = None
        self._calibration_name = ""
        self._played_from = 0.0, 0.0  # on the clock, and in the source
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        self.timeline = Timeline()
        self.timeline.scrubbed.connect(self.go_to)
        calibration = button(
            "Calibration…", self.choose_calibration, "Show and label this source with another calibration"
        )
        report = button(
            "Report…",
            self._report,
            "Write timing and drops as a web page",
        )
        check = button("Check files", self._check_files, "Check every checksum, as after a copy")
        self._copy_button = button(
            "Copy…", self._copy, "Copy the recording to another disk, and check the copy"
        )
        self.viewer = Viewer(shell, "replay", self._refresh, calibration, report, check, self._copy_button)
        self.play = button("", self._toggle, "Play or pause", "Space", symbol="play")
        self.speed = choice(SPEEDS, "Speed", lambda: self.go_to(self.timeline.index))
        self.speed.setCurrentText("1 ×")
        self.position, self._about, self._range = (
            label(role="heading"),
            ElidedLabel(role="faint"),
            label(role="faint"),
        )
        self.format = choice(EXPORTS, "The format to export")
        transport = row(
            button("", partial(self._step, -1), "One frame set back", "Left", symbol="previous"),
            self.play,
            button("", partial(self._step, 1), "One frame set on", "Right", symbol="next"),
            *(self.speed, self.position, None, self._range),
            button("In", partial(self._set_range, 0), "Start the range here", "I"),
            button("Out", partial(self._set_range, 1), "End the range here", "O"),
            self.format,
            button("Export…", self._export, "Export the range", "Ctrl+E"),
            spacing=6,
        )
        ways = (
            button("Open a folder…", partial(choose_source, True), role="primary"),
            button("Open a file…", partial(choose_source, False)),
        )
        self.addWidget(
            invitation("Nothing is open", "Open or drop a recording, KITTI drive, ROS bag or capture.", *ways)
        )
        controls = panel(column(transport, self.timeline, self._about, margin=10, spacing=4), "card")
        self.addWidget(page := panel(column((self.viewer, 1), controls, margin=10)))
        jumps = {"Shift+Left": -10, "Shift+Right": 10, "Home": -(10**9), "End": 10**9}
        for key, by in jumps.items():
            QShortcut(QKeySequence(key), page, partial(self._step, by))
        for key, by in (("PgUp", -1), ("PgDown", 1)):
            QShortcut(QKeySequence(key), page, partial(self._to_marker, by))

    def open(self, source: Sequence[str], opened: Callable[[], object]) -> None:
        def work(progress: Progress) -> Info:
            recording = open_recording(source)
            if not len(recording):
                raise InputError(" ".join([f"{recording.name} holds no frame sets.", *recording.notes]))
            progress("Judging it", 0, 0)
            return describe_recording(recording)

        def done(info: Info) -> None:
            self._load(info)
            opened()

        self._shell.run(f"Opening {' '.join(source)}", work, done)

    def go_to(self, index: int) -> None:
        self.timeline.index = index
        self._played_from = time.monotonic(), float(self.timeline.times_s[index])
        self._refresh()

    def use_calibration(self, calibration: Calibration | None, name: str = "another calibration") -> None:
        """None is the source's own."""
        assert self.info
        self.calibration, notes = calibration_for(self.info.recording, calibration)
        self._calibration_name = (
            name if calibration else "its own calibration" if self.calibration else "no calibration"
        )
        self.viewer.describe(self.info.recording, self.calibration)
        self._refresh()
        self.calibrated.emit()
        if notes:
            self._shell.notice.tell(" ".join(notes))

    def choose_calibration(self) -> bool:
        if path := self._shell.choose_file("Choose a calibration", "All files (*)"):
            self.use_calibration(load_calibration(path), path.name)
        return path is not None

    def has_calibration(self) -> bool:
        """Asks for one if it has none."""
        return self.calibration is not None or self.choose_calibration()

    @property
    def name(self) -> str:
        """Of its folder or file. Of loose files, that of the folder which holds them."""
        paths = [each.resolve() for each in self.info.recording.paths] if self.info else []
        return Path(commonpath(paths)).name if paths else ""

    @property
    def description(self) -> str:
        if self.info is None:
            return "Nothing is open in Replay."
        return f"The replay is {self.name}, frames {self.frames}, with {self._calibration_name}."

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._set_playing(False)

    def _load(self, info: Info) -> None:
        self._set_playing(False)
        self.info, recording = info, info.recording
        self.viewer.clear()
        self.timeline.load(info)
        self.timeline.index = int(recording.complete.argmax())
        self.setCurrentIndex(1)
        self.use_calibration(None)
        self._show_range()
        self._copy_button.setVisible(recording.journal is not None and recording.paths[0].is_dir())
        self._tell_verdict(info)
        if recording.navigation is not None:
            self._shell.run("Tracing the track", partial(_trace, recording), partial(self._set_track, info))

    def _set_track(self, info: Info, places: Floats) -> None:
        if info is self.info:
            self.viewer.track.set_track(places)
            self._refresh()

    def _refresh(self) -> None:
        if self.info is None:
            return
        info, index, times_s = self.info, self.timeline.index, self.timeline.times_s
        clock = f"{clock_text(times_s[index])} / {clock_text(times_s[-1])}    " * info.recording.timed
        self.position.setText(f"  {clock}frame {info.recording.table.numbers[index]}")
        self.timeline.update()
        self._worker.submit(
            partial(_develop, info.recording, index, self.viewer.options), partial(self._show, info)
        )

    def _show(self, info: Info, moment: Moment) -> None:
        if info is not self.info:
            return
        frame_set, sync = moment.frame_set, moment.frame_set.sync
        self.viewer.present(moment)
        self.viewer.track.present(frame_set.pose)
        facts = [format_instant(frame_set.time_ns)] if info.recording.timed else []
        facts += [] if sync.skew_s is None else [f"cameras {sync.skew_s * 1e3:.3f} ms apart"]
        facts += [] if sync.phase_error_s is None else [f"{sync.phase_error_s * 1e3:+.3f} ms from the beam"]
        facts += [
            interval_text(each) for each in info.intervals if each.first <= frame_set.number <= each.last
        ]
        self._about.setText("   ·   ".join(facts))

    def _toggle(self) -> None:
        at_end = self.timeline.index == len(self.timeline.times_s) - 1
        self._set_playing(not self._timer.isActive())
        self.go_to(0 if at_end and self._timer.isActive() else self.timeline.index)

    def _set_playing(self, playing: bool) -> None:
        self._timer.start(10) if playing else self._timer.stop()
        self.play.setIcon(icon("pause" if playing else "play"))

    def _advance(self) -> None:
        times_s, (since_s, from_s) = self.timeline.times_s, self._played_from
        now_s = from_s + (time.monotonic() - since_s) * SPEEDS[self.speed.currentText()]
        index = int(np.searchsorted(times_s, now_s, "right")) - 1
        if index != self.timeline.index:
            self.timeline.index = index
            self._refresh()
        if index == len(times_s) - 1:
            self._set_playing(False)

    def _step(self, by: int) -> None:
        self._set_playing(False)
        self.go_to(min(max(self.timeline.index + by, 0), len(self.timeline.times_s) - 1))

    def _to_marker(self, way: int) -> None:
        ahead = [self.timeline.index_at(at_s) - self.timeline.index for at_s, _ in self.timeline.markers]
        self._step(min((by for by in ahead if by * way > 0), key=abs, default=0))

    def _set_range(self, end: int) -> None:
        (first, last), here = self.timeline.range, self.timeline.index
        self.timeline.range = (min(first, here), here) if end else (here, max(last, here))
        self._show_range()

    @property
    def frames(self) -> str:
        assert self.info
        return "{}-{}".format(*self.info.recording.table.numbers[list(self.timeline.range)])

    def _show_range(self) -> None:
        self._range.setText(f"frames {self.frames}")
        self.timeline.update()

    def _export(self) -> None:
        if self.info:
            export_range(
                self._shell, self.info.recording, self.frames, self.format.currentText(), self.calibration
            )

    def _report(self) -> None:
        if self.info:
            write_report(self._shell, self.info)

    def _tell_verdict(self, info: Info) -> None:
        journal = info.recording.journal
        offers = (
            [("Repair", partial(self._repair, info))]
            if journal and (journal.unfinished or info.damage)
            else []
        )
        self._shell.notice.tell(*verdict_of(info), *offers)

    def _check_files(self) -> None:
        if self.info:
            work = partial(describe_recording, self.info.recording, True)
            self._shell.run("Checking the files", work, self._tell_verdict)

    def _copy(self) -> None:
        assert self.info
        source = self.info.recording.paths[0].resolve()
        if not (folder := self._shell.choose_folder(f"Copy {source.name} into")):
            return
        if (out := folder / source.name).exists():
            raise InputError(
                f"{out} is there already, and may be another recording. Open it to see, or copy elsewhere."
            )

        def copied(info: Info) -> None:
            """With no offer to repair: that would give up data which the original may still hold."""
            (text, level), doubts = verdict_of(info), cautions(source, info)
            text = " ".join([f"Copied to {out}.", *doubts, text])
            self._shell.notice.tell(text, "warning" if doubts and level == "ok" else level)

        self._shell.run("Copying", partial(copy_recording, source, out, False), copied)

    def _repair(self, info: Info) -> None:
        path = info.recording.paths[0]
        self._shell.run(
            "Repairing", partial(repair_recording, path), lambda _: self.open([str(path)], lambda: None)
        )


def _develop(recording: Recording, index: int, options: Options) -> Moment:
    moment = develop(recording, index, options)
    _ = moment.frame_set.pose  # decoded here, and kept by the frame set
    return moment


def _trace(recording: Recording, progress: Progress) -> Floats:
    """One pose at a time, which lets the interface thread in between."""
    times_ns, places = recording.table.times_ns[:: len(recording) // MOST_TRACK_POINTS + 1], []
    assert recording.navigation is not None
    for done in range(len(times_ns)):
        progress("Tracing the track", done, len(times_ns))
        places.append(recording.navigation.poses_at(times_ns[done : done + 1])[0, :2, 3])
    return np.array(places)
