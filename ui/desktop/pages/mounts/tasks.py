"""The jobs that the page offers, with their options."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from PyQt5.QtWidgets import QDoubleSpinBox, QTabBar, QWidget

from calibration.calibration import Calibration
from calibration.mounting.result import MountResult
from foundation.progress import Progress
from rig.jobs.mounting.imu import calibrate_imu
from rig.jobs.mounting.joint import calibrate_jointly
from rig.jobs.mounting.lidar_board import calibrate_lidar_with_board
from rig.jobs.mounting.lidar_scene import calibrate_lidar_from_scene
from rig.jobs.mounting.verify import Verification, verify_calibration
from rig.recordings.recording import Recording
from rig.sources.opening import open_recording
from ui.desktop.pages.calibrate.board_box import BoardBox
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import ElidedLabel, button, column, label, panel, row, set_tip, slot

Outcome = MountResult | Verification
Work = Callable[[Progress], Outcome]
_NO_HEIGHT_M = -10.0


@dataclass(frozen=True)
class Task:
    title: str
    needs: tuple[str, ...]  # kinds of stream, as a recording names them
    hint: str


VERIFY = Task("Verify", ("cameras",), "Does the calibration still hold? A few seconds of any scene will do.")
BOARD = Task("LiDAR by a board", ("cameras", "lidars"), "From 8 or more still poses, clear of walls.")
SCENE = Task("LiDAR by a drive", ("cameras", "lidars"), "From a drive past buildings and poles, with a turn.")
IMU = Task("IMU", ("imus",), "From a minute or two of figures of eight.")
JOINT = Task("Joint", ("cameras", "lidars"), "All sensors and clocks, from a drive and perhaps a board.")
TASKS = VERIFY, BOARD, SCENE, IMU, JOINT


class PathChoice(QWidget):
    """An optional file or folder. Its button chooses one, and then forgets it."""

    def __init__(self, title: str, tip: str, choose: Callable[[], Path | None]) -> None:
        super().__init__()
        self.path: Path | None = None
        self._title, self._choose = title, choose
        self._button = button(f"{title}…", self._change, tip)
        self.setLayout(row(self._button))

    def _change(self) -> None:
        self.path = None if self.path else self._choose()
        name = self.path.name[:24].replace("&", "&&") if self.path else ""
        self._button.setText(f"{self._title}: {name}  ×" if self.path else f"{self._title}…")


class TaskBar(QWidget):
    def __init__(self, shell: Shell, run: Callable[[], object], changed: Callable[[], object]) -> None:
        super().__init__()
        self.tabs, self._hint, self.board, self.height_m = (
            QTabBar(),
            ElidedLabel(role="faint"),
            BoardBox(shell),
            QDoubleSpinBox(),
        )
        self.tabs.setExpanding(False)
        self.tabs.setDrawBase(False)
        for task in TASKS:
            self.tabs.addTab(task.title)
        self.tabs.currentChanged.connect(slot(changed))
        self.height_m.setRange(_NO_HEIGHT_M, -_NO_HEIGHT_M)
        self.height_m.setDecimals(3)
        self.height_m.setSuffix(" m")
        self.height_m.setSpecialValueText("as given")
        self.height_m.setValue(_NO_HEIGHT_M)
        set_tip(self.height_m, "How far the LiDAR is above the IMU, which a level road cannot show")
        self._board_source = PathChoice(
            "Board recording",
            "Still poses of a board, to add to the drive",
            lambda: shell.choose_folder("The board's recording"),
        )
        self._poses = PathChoice(
            "LiDAR poses",
            "In KITTI's or TUM's format, in place of scans",
            lambda: shell.choose_file("The LiDAR's poses", "All files (*)"),
        )
        self._board_row = panel(row(label("Board"), self.board))
        self._height_row = panel(row(label("LiDAR height"), self.height_m))
        self.run = button(
            "Run", run, "On the replay page's source, within its range", "Ctrl+Return", "primary"
        )
        options = self._board_source, self._board_row, self._poses, self._height_row
        self.setLayout(column(row(self.tabs, None), row((self._hint, 1), *options, self.run)))

    @property
    def task(self) -> Task:
        return TASKS[self.tabs.currentIndex()]

    def offer(self, recording: Recording | None) -> None:
        """Show the task's options, and allow it if `recording` can serve it."""
        task = self.task
        lacking = [kind for kind in task.needs if recording is None or not getattr(recording, kind)]
        nouns = {"cameras": "camera", "lidars": "LiDAR", "imus": "GPS/IMU"}
        if recording is None:
            self._hint.setText("This works on a recording. Record one, and open it in Replay.")
        else:
            self._hint.setText(f"The replay has no {nouns[lacking[0]]}." if lacking else task.hint)
        self.run.setEnabled(not lacking)
        self._board_row.setVisible(task in (BOARD, JOINT))
        self._board_source.setVisible(task is JOINT)
        self._poses.setVisible(task is IMU)
        self._height_row.setVisible(task in (IMU, JOINT))

    def work(self, recording: Recording, start: Calibration | None, frames: str) -> Work:
        """It holds the options as they are now, and touches no widget."""
        task, poses, board_source = self.task, self._poses.path, self._board_source.path
        height_m = None if self.height_m.value() == _NO_HEIGHT_M else self.height_m.value()
        board = self.board.chosen(recording) if task is BOARD or (task is JOINT and board_source) else None

        def work(progress: Progress) -> Outcome:
            if task is VERIFY:
                return verify_calibration(recording, start, frames, progress=progress)
            if task is SCENE:
                return calibrate_lidar_from_scene(recording, start, frames=frames, progress=progress)
            if task is IMU:
                return calibrate_imu(
                    recording,
                    start,
                    trajectory=poses,
                    lidar_height_m=height_m,
                    frames=frames,
                    progress=progress,
                )
            if task is BOARD and board:
                return calibrate_lidar_with_board(recording, board, start, frames=frames, progress=progress)
            with open_recording(board_source) if board_source else nullcontext() as shown:
                return calibrate_jointly(
                    recording,
                    start,
                    board=board,
                    board_recording=shown,
                    lidar_height_m=height_m,
                    frames=frames,
                    progress=progress,
                )

        return work
