"""The strips above and below the pages: a notice, and the progress of long jobs."""

from collections.abc import Callable
from functools import partial

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QFrame, QProgressBar

from foundation.progress import compilation
from ui.desktop.widgets.basics import button, label, refill, row
from ui.desktop.widgets.statuses import Symbol
from ui.desktop.work import Job

LONGEST_NOTICE = 700
Offer = tuple[str, Callable[[], object]]
"""A button's text, and what it does."""


class Notice(QFrame):
    """Unlike a dialog, it never comes between the operator and the record button."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "notice")
        self.symbol, self.text = Symbol("note", 22), label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._offers = row()
        self.setLayout(row(self.symbol, (self.text, 1), self._offers, button("Dismiss", self.hide), margin=8))
        self.hide()

    def tell(self, text: str, level: str = "note", *offers: Offer) -> None:
        self.symbol.name = level
        self.text.setText(text if len(text) <= LONGEST_NOTICE else f"{text[:LONGEST_NOTICE]}…")
        refill(
            self._offers,
            [button(name, partial(self._act, action), role="primary") for name, action in offers],
        )
        self.show()
        self.update()

    def _act(self, action: Callable[[], object]) -> None:
        self.hide()
        action()


class JobBar(QFrame):
    """Shows the newest job that is running, and any wait for the compiler."""

    def __init__(self) -> None:
        super().__init__()
        self.running: dict[Job, str] = {}
        self._text, self._bar = label(), QProgressBar()
        self._bar.setTextVisible(False)
        self.cancel = button("Cancel", lambda: next(reversed(self.running)).cancel())
        self.setLayout(row(self._text, (self._bar, 1), self.cancel, margin=8, spacing=14))
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._refresh)
        self._timer.start(250)  # a view's work has no job, but may compile too
        self.hide()

    def add(self, title: str, job: Job) -> None:
        self.running[job] = title
        self._timer.start(120)  # a job that is quicker is never shown

    def remove(self, job: Job) -> None:
        del self.running[job]
        if not self.running:
            self.hide()

    def _refresh(self) -> None:
        job, title = next(reversed(self.running.items()), (None, ""))
        stage, done, total = job.step if job else ("", 0, 0)
        if compilation.depth:
            stage, title = str(compilation), title or str(compilation)
        self._text.setText(f"{title}: {stage[:1].lower()}{stage[1:]}" if stage and stage != title else title)
        self._bar.setRange(0, total if title else 1)
        self._bar.setValue(done)
        self.cancel.setVisible(bool(job))
        self.setVisible(bool(title))
