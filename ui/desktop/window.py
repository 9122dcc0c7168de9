"""The main window: its pages, and the tasks that lead from one to another."""

import gc
from collections.abc import Sequence
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path
from PyQt5.QtCore import QByteArray, QSize, Qt
from PyQt5.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt5.QtWidgets import QMainWindow, QStackedWidget, QToolButton, QWidget

from foundation.progress import Progress
from ui.desktop.menus import add_menus
from ui.desktop.pages.start import StartPage
from ui.desktop.shell import Shell
from ui.desktop.theme import apply_theme
from ui.desktop.widgets.basics import column, label, panel, row, set_tip
from ui.desktop.widgets.icons import icon

if TYPE_CHECKING:
    from calibration.calibration import Calibration
    from rig.remote.client import Recorder
    from ui.desktop.pages.calibrate.page import CalibratePage
    from ui.desktop.pages.capture.page import CapturePage
    from ui.desktop.pages.evaluate import EvaluatePage
    from ui.desktop.pages.label import LabelPage
    from ui.desktop.pages.live.link import LiveLink
    from ui.desktop.pages.live.page import LivePage
    from ui.desktop.pages.mounts.page import MountsPage
    from ui.desktop.pages.replay.page import ReplayPage
    from ui.desktop.pages.scene.page import ScenePage
    from ui.desktop.pages.setup.page import SetupPage

PAGES = {
    "start": "Start",
    "setup": "Set up",
    "live": "Live",
    "calibrate": "Calibrate",
    "capture": "Capture",
    "replay": "Replay",
    "mounts": "Mounts",
    "label": "Label",
    "scene": "Scene",
    "evaluate": "Evaluate",
}
_SLOW_TO_IMPORT = (
    *(
        f"ui.desktop.pages.{name}.page"
        for name in ("replay", "live", "setup", "calibrate", "mounts", "capture")
    ),
    *("ui.desktop.pages.label", "ui.desktop.pages.scene.page", "ui.desktop.pages.evaluate"),
    *("ui.reports.labels", "ui.reports.scene", "ui.reports.mounting", "labeling.scene.job"),
)
SOURCE_FILES = (
    "Recordings, bags and captures (*.mcap *.bag *.db3 *.pcap *.pcapng *.cap *.ncom);;All files (*)"
)
KEEP_RECORDING, STOP_RECORDING = "Keep recording", "Stop recording"


class MainWindow(QMainWindow):
    """Each page is made, and its libraries are imported, when it is first needed."""

    def __init__(self) -> None:
        super().__init__()
        self.shell = shell = Shell(self)
        self.report = shell.report
        self.set_theme(shell.settings.value("theme", "dark", str))
        self.pages, self._badge = QStackedWidget(), label(role="heading")
        self._badge.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.tabs = {name: self._tab(name, place) for place, name in enumerate(PAGES, start=1)}
        rail = panel(column(*self.tabs.values(), None, self._badge, margin=6, spacing=2), "rail")
        content = column(shell.alarm, shell.notice, (self.pages, 1), shell.jobs, spacing=0)
        self.setCentralWidget(panel(row(rail, (content, 1), spacing=0)))
        add_menus(self, PAGES)
        self.setWindowTitle("stereorig")
        self.setWindowIcon(icon("live"))
        self.setAcceptDrops(True)
        screen = self.screen()
        self.resize(
            QSize(1600, 950).boundedTo(screen.availableSize() - QSize(20, 60)) if screen else QSize(1340, 700)
        )
        self.restoreGeometry(shell.settings.value("layout/window", QByteArray(), QByteArray))
        self.go("start")

    @cached_property
    def start(self) -> StartPage:
        return StartPage(self.shell, self)

    @cached_property
    def setup(self) -> SetupPage:
        from ui.desktop.pages.setup.page import SetupPage

        page = SetupPage(self.shell, partial(self.open_rig, afresh=True))
        if "link" in vars(self) and self.link.state:
            page.follow(Path(self.link.state.rig_path))
        return page

    @cached_property
    def link(self) -> LiveLink:
        from ui.desktop.pages.live.link import LiveLink
        from ui.desktop.pages.live.watchman import Watchman

        link = LiveLink(self.shell.courier)
        self._watchman = Watchman(self.shell, link, self.open_path)
        link.changed.connect(self._show_state)
        return link

    @cached_property
    def live(self) -> LivePage:
        from ui.desktop.pages.live.page import LivePage

        return LivePage(self.shell, self.link, self.choose_rig, partial(self.simulate, "street"))

    @cached_property
    def calibrate(self) -> CalibratePage:
        from ui.desktop.pages.calibrate.page import CalibratePage

        return CalibratePage(self.shell, self.link, self.replay, partial(self.open_rig, afresh=True))

    @cached_property
    def capture(self) -> CapturePage:
        from ui.desktop.pages.capture.page import CapturePage

        return CapturePage(self.shell, self.link, self.close_rig, self.open_path)

    @cached_property
    def replay(self) -> ReplayPage:
        from ui.desktop.pages.replay.page import ReplayPage

        return ReplayPage(self.shell, self.choose_source)

    @cached_property
    def label(self) -> LabelPage:
        from ui.desktop.pages.label import LabelPage

        return LabelPage(self.shell, self.replay)

    @cached_property
    def scene(self) -> ScenePage:
        from ui.desktop.pages.scene.page import ScenePage

        return ScenePage(self.shell, self.replay)

    @cached_property
    def mounts(self) -> MountsPage:
        from ui.desktop.pages.mounts.page import MountsPage

        return MountsPage(self.shell, self.link, self.replay, partial(self.open_rig, afresh=True))

    @cached_property
    def evaluate(self) -> EvaluatePage:
        from ui.desktop.pages.evaluate import EvaluatePage

        return EvaluatePage(self.shell)

    def preload(self) -> None:
        """Import the pages while the operator reads the first, since each would else stall its first click."""

        def load() -> None:
            for name in _SLOW_TO_IMPORT:
                import_module(name)
            gc.freeze()  # else each full collection walks all these modules, and stalls the window

        self.shell.newest().submit(load, lambda _: None)

    def go(self, name: str) -> None:
        page: QWidget = getattr(self, name)
        if self.pages.indexOf(page) < 0:
            self.pages.addWidget(page)
        self.pages.setCurrentWidget(page)
        self.tabs[name].setChecked(True)
        page.setFocus()

    def set_theme(self, name: str) -> None:
        self.shell.settings.setValue("theme", name)
        apply_theme(name)

    def open(self, source: Sequence[str], page: str = "replay") -> None:
        """A rig file, a labelled dataset, or any SOURCE, which becomes the replay and is shown on `page`."""
        if len(source) == 1 and Path(source[0], "frames.jsonl").exists():
            self.go("label")
            self.label.open(Path(source[0]))
            return
        if len(source) == 1 and any(Path(source[0]).glob("computed/*/scene.json")):
            self.go("scene")
            self.scene.open(Path(source[0]))
            return
        if len(source) == 1 and source[0].lower().endswith(".toml"):
            self.open_rig(Path(source[0]))
            return

        def opened() -> None:
            if len(source) == 1 and Path(source[0]).exists():
                self.shell.remember("sources", Path(source[0]))
            self.go(page)
            self._show_state()

        self.replay.open(source, opened)

    def open_path(self, path: Path, page: str = "replay") -> None:
        self.open([str(path)], page)

    def choose_source(self, folder: bool) -> None:
        shell = self.shell
        if (
            path := shell.choose_folder("Open a recording")
            if folder
            else shell.choose_file("Open a file", SOURCE_FILES)
        ):
            self.open_path(path)

    def choose_rig(self) -> None:
        if path := self.shell.choose_file("Open a rig", "Rig files (*.toml)"):
            self.open_rig(path)

    def new_rig(self, kind: str) -> None:
        self.setup.start_from(kind)
        self.go("setup")

    def edit_rig(self) -> None:
        state = self.link.state
        if (
            path := Path(state.rig_path)
            if state
            else self.shell.choose_file("Edit a rig", "Rig files (*.toml)")
        ):
            self.setup.edit(path)
            self.go("setup")

    def open_rig(
        self, path: Path, afresh: bool = False, page: str = "live", shown_with: Calibration | None = None
    ) -> None:
        """`afresh` is for a file that has changed since its recorder read it."""
        state, recorder = self.link.state, self.link.recorder
        if state and state.rig_path == str(path.resolve()) and not afresh:
            self.go(page)
            return
        if not self.close_rig():
            return

        def start(progress: Progress) -> Recorder:
            from rig.remote.client import start_recorder, wait_until_gone
            from rig.settings.rig_file import load_rig
            from ui.desktop.pages.live.sidebar import recordings_folder

            load_rig(path)
            if recorder:
                wait_until_gone(recorder.pid, progress)  # it may hold the same devices
            return start_recorder(path, recordings_folder(self.shell), progress)

        def started(recorder: Recorder) -> None:
            self.shell.remember("rigs", path)
            self.shell.notice.hide()
            self.link.attach(recorder, shown_with)
            if "setup" in vars(self):
                self.setup.follow(path)
            self.go(page)
            if page == "calibrate":
                self.calibrate.start_capture()

        self.shell.run("Starting the recorder", start, started)

    def simulate(self, scene: str) -> None:
        from rig.simulation.rigs import rig_to_try
        from rig.simulation.scenario import rig_truth

        rig, path = (
            rig_to_try(scene),
            user_data_path("stereorig", ensure_exists=True) / f"simulated-{scene}.toml",
        )
        path.write_text(rig.text, encoding="utf-8")
        # The truth only places the scan over the pictures. It reaches no recording and no solver.
        self.open_rig(path, page="live" if scene == "street" else "calibrate", shown_with=rig_truth(rig))

    def rejoin(self) -> None:
        """Attach to a recorder that is running, such as one whose window was closed."""

        def find() -> Recorder | None:
            from rig.remote.client import Recorder, running_recorders

            found = sorted(running_recorders().items(), key=lambda item: not item[1].recording)
            return Recorder(found[0][0]) if found else None

        def found(recorder: Recorder | None) -> None:
            if recorder and self.link.state is None:
                self.link.attach(recorder)
                self.go("live")
            elif recorder:
                recorder.close()

        self.shell.newest().submit(find, found)

    def close_rig(self) -> bool:
        """False if the operator would rather not."""
        if "link" not in vars(self) or self.link.state is None:
            return True
        if self.link.state.recording:
            detail = "It can go on without this window. Open stereorig again to see it or stop it."
            answer = self.shell.ask("A recording is running.", detail, KEEP_RECORDING, STOP_RECORDING)
            if answer is None:
                return False
            if answer == STOP_RECORDING:
                self.link.order("stop")
        self.link.detach()
        return True

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event
        event.setAccepted(("scene" not in vars(self) or self.scene.may_leave()) and self.close_rig())
        if event.isAccepted():
            self.shell.settings.setValue("layout/window", self.saveGeometry())
            self.shell.courier.closed = True
            for job in self.shell.jobs.running:
                job.cancel()
                job.thread.join(5)  # so that it removes what it has half written
            if "capture" in vars(self):
                self.capture.end()

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (path := _dropped(event)):
            self.open([path])

    def _tab(self, name: str, place: int) -> QToolButton:
        tab, go = QToolButton(), self.go
        tab.setText(PAGES[name])
        tab.setIcon(icon(PAGES[name].lower()))
        tab.setIconSize(QSize(26, 26))
        tab.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        tab.setProperty("role", "page")
        tab.setCheckable(True)
        tab.setAutoExclusive(True)
        tab.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        tab.setFixedWidth(max(72, self.fontMetrics().horizontalAdvance("Calibrate") + 16))
        tab.clicked.connect(lambda: go(name))
        set_tip(tab, f"{PAGES[name]} (Ctrl+{place % 10})")
        return tab

    def _show_state(self) -> None:
        state = self.link.state if "link" in vars(self) else None
        recording = bool(state and state.recording)
        names = [Path(state.rig_path).name] if state else []
        names += [self.replay.name] if "replay" in vars(self) and self.replay.info else []
        self._badge.setText("● REC" * recording)
        self.setWindowTitle(" - ".join([*["RECORDING"] * recording, *names, "stereorig"]))


def _dropped(event: QDropEvent) -> str:
    data = event.mimeData()
    return next((url.toLocalFile() for url in data.urls()), "") if data else ""
