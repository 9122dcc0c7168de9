"""The record button and what goes with it: counts, markers, the checks and the events."""

from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

from platformdirs import user_documents_path
from PyQt5.QtWidgets import QLineEdit, QTabWidget, QWidget

from rig.remote.state import Phase, State
from ui.desktop.pages.live.exposure import ExposurePanel
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import (
    ElidedLabel,
    button,
    card,
    column,
    label,
    panel,
    row,
    scrolling,
    set_role,
    set_tip,
)
from ui.desktop.widgets.statuses import Line, StatusList, Symbol

MARKERS = {"M": "", "1": "scene starts", "2": "scene ends", "3": "discard"}
_ORDER = {"failure": 0, "warning": 1, "ok": 2}


def recordings_folder(shell: Shell) -> Path:
    return Path(shell.settings.value("recordings", str(user_documents_path() / "stereorig"), str))


class Sidebar(QWidget):
    def __init__(self, shell: Shell, link: LiveLink) -> None:
        super().__init__()
        self._shell, self._link = shell, link
        self.record = button("Record", self._toggle, "Start or stop recording", "Ctrl+R", "record")
        self.record.setMinimumHeight(68)
        self.elapsed, self._counts = label("0:00:00", "figure"), label(role="faint")
        self._symbol, self.verdict = Symbol("note", 20), label(wrap=True)
        self._folder = ElidedLabel(role="faint")
        self._change = button("", self._choose_folder, "Choose where recordings go", symbol="open")
        self.markers = [
            button(
                key if text else "Mark", partial(self._mark, text), f"Drop a marker{text and ': '}{text}", key
            )
            for key, text in MARKERS.items()
        ]
        self.note = QLineEdit()
        self.note.setPlaceholderText("Marker text")
        self.note.returnPressed.connect(self._mark_note)
        self.checks, self.events, self.exposure = StatusList(), StatusList(), ExposurePanel(shell, link)
        self._again = button(
            "Check again", self._check_again, "Open the devices afresh, and measure the disk", "F5"
        )
        self.tabs = QTabWidget()
        self.tabs.addTab(panel(column(self.checks, self._again, margin=2)), "Checks")
        self.tabs.addTab(scrolling(column(self.exposure)), "Exposure")
        self.tabs.addTab(self.events, "Events")
        figures = row(self.elapsed, None, self._counts)
        marking = row((self.note, 1), *self.markers, spacing=3)
        for marker in self.markers:
            marker.setStyleSheet("padding: 6px 7px")
        top = card(
            self.record,
            figures,
            row(self._symbol, (self.verdict, 1)),
            marking,
            row((self._folder, 1), self._change),
        )
        self.setLayout(column(top, (panel(column(self.tabs, margin=6), "card"), 1)))
        self.setFixedWidth(320)

    def present(self, state: State) -> None:
        recording = state.phase is Phase.RECORDING
        texts = {Phase.READY: "●  Record", Phase.RECORDING: "■  Stop", Phase.FINISHING: "Finishing…"}
        self.record.setText(texts.get(state.phase, "Please wait…"))
        self.record.setEnabled(recording or (state.phase is Phase.READY and not state.headless))
        set_role(self.record, "stop" if recording else "record")
        minutes, seconds = divmod(int(state.elapsed_s), 60)
        self.elapsed.setText(f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}")
        room = "" if state.minutes_left is None else f"\n{min(state.minutes_left, 99_999):,.0f} min of disk"
        self._counts.setText(f"{state.frame_sets:,} frame sets{room}")
        level, text = _verdict(state)
        if (self._symbol.name, self.verdict.text()) != (level, text):
            self._symbol.name = level
            self._symbol.update()
            self.verdict.setText(text)
        place = state.out if state.recording else str(recordings_folder(self._shell))
        self._folder.setText(place)
        set_tip(self._folder, place)
        for control in (self.note, *self.markers):
            control.setEnabled(recording)
        for control in (self._change, self._again):
            control.setEnabled(state.phase is Phase.READY)
        findings = sorted(state.findings, key=lambda finding: _ORDER[finding.level])
        self.checks.present([(finding.level, finding.text, finding.remedy) for finding in findings])
        self.events.present(_event_lines(state))
        self.exposure.present(state.exposure)

    def _toggle(self) -> None:
        if (state := self._link.state) is None:
            return
        if state.recording:
            self._link.order("stop")
            return
        problems = "\n".join(finding.text for finding in state.failures[:5])
        if problems and not self._shell.ask("The check says no-go.", problems, "Record anyway"):
            return
        folder, stem = recordings_folder(self._shell), f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
        name = next(each for n in count() if not (folder / (each := stem + f"_{n}" * bool(n))).exists())
        self._shell.notice.hide()
        self._link.order("record", folder=str(folder), name=name)

    def _mark(self, text: str) -> None:
        self._link.order("mark", text=text)
        self.tabs.setCurrentWidget(self.events)

    def _mark_note(self) -> None:
        self._mark(self.note.text())
        self.note.clear()
        self.note.clearFocus()

    def _check_again(self) -> None:
        self._link.order("check", folder=str(recordings_folder(self._shell)))

    def _choose_folder(self) -> None:
        if folder := self._shell.choose_folder("Where recordings go"):
            self._shell.settings.setValue("recordings", str(folder))
            self._check_again()


def _verdict(state: State) -> tuple[str, str]:
    if state.recording:
        lost = ", ".join(f"{what}: {number:,}" for what, number in state.lost.items())
        if not lost and (failing := [tile.name for tile in state.health if tile.level == "failure"]):
            return "failure", f"Recording, with a fault: {', '.join(failing)}."  # losses are counted later
        return ("failure", f"Recording. {lost}") if lost else ("ok", "Recording. Nothing lost.")
    if state.phase is not Phase.READY:
        return "note", f"{state.activity or 'Starting'}…"
    if state.failures:
        return "failure", f"No-go: {len(state.failures)} failed. See Checks."
    warnings = sum(finding.level == "warning" for finding in state.findings)
    return (
        ("warning", f"Go, with {warnings} {'warning' if warnings == 1 else 'warnings'}.")
        if warnings
        else ("ok", "Go.")
    )


def _event_lines(state: State) -> list[Line]:
    start_ns = state.started_ns
    return [
        (
            "marker" if event.kind == "marker" else "failure" if event.fault else "note",
            "{}:{:02d}  ".format(*divmod(max(event.time_ns - start_ns, 0) // 10**9, 60)) + event.text,
            "",
        )
        for event in reversed(state.events[-12:])
    ]
