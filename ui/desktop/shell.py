"""What the window offers its pages: notices, long jobs, file dialogs and what is remembered."""

import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtCore import QSettings, Qt, QUrl
from PyQt5.QtGui import QDesktopServices
from PyQt5.QtWidgets import QFileDialog, QMessageBox, QWidget

from foundation.errors import Cancelled, StereorigError
from foundation.progress import Progress
from ui.desktop.widgets.alarm import Alarm
from ui.desktop.widgets.bars import JobBar, Notice
from ui.desktop.work import Courier, Failed, Job, Newest

MOST_RECENT = 12


class Shell:
    def __init__(self, window: QWidget) -> None:
        self.window = window
        self.settings = QSettings(
            QSettings.Format.IniFormat, QSettings.Scope.UserScope, "stereorig", "window"
        )
        self.courier = Courier()
        self.alarm, self.notice, self.jobs = Alarm(), Notice(), JobBar()

    def report(self, error: BaseException) -> None:
        if isinstance(error, Cancelled):
            self.notice.tell("Cancelled. Nothing was changed.")
        elif isinstance(error, StereorigError):
            self.notice.tell(str(error), "failure")
        elif isinstance(error, OSError):
            self.notice.tell(f"{error.filename or 'The system says'}: {error.strerror or error}.", "failure")
        else:
            traceback.print_exception(error)
            text = (
                f"stereorig has a fault ({error!r}). No recording is affected. The terminal has the details."
            )
            self.notice.tell(text, "failure")

    def run[Result](
        self,
        title: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        failed: Failed | None = None,
    ) -> None:
        """With a progress bar and Cancel. An error is reported, unless `failed` takes it."""

        def end(receiver: Callable[[Result], object], value: Result) -> None:
            self.jobs.remove(job)
            receiver(value)

        job = Job(self.courier, work, partial(end, done), partial(end, failed or self.report))  # type: ignore[arg-type]
        self.jobs.add(title, job)

    def newest(self) -> Newest:
        return Newest(self.courier, self.report)

    def ask(self, question: str, detail: str, *answers: str) -> str | None:
        """The first answer is the safe one. None for Cancel."""
        box = QMessageBox(
            QMessageBox.Icon.Question, "stereorig", f"{question}\n\n{detail}".strip(), parent=self.window
        )
        box.setTextFormat(Qt.TextFormat.PlainText)
        buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
        cancel = box.addButton(QMessageBox.StandardButton.Cancel)
        box.setDefaultButton(buttons[0] if len(buttons) > 1 else cancel)
        box.exec()
        return next(
            (answer for answer, b in zip(answers, buttons, strict=True) if b is box.clickedButton()), None
        )

    def choose_file(self, title: str, kinds: str) -> Path | None:
        return self._chosen(QFileDialog.getOpenFileName(self.window, title, self._folder, kinds)[0])

    def choose_folder(self, title: str) -> Path | None:
        return self._chosen(QFileDialog.getExistingDirectory(self.window, title, self._folder))

    def choose_output(self, title: str, name: str) -> Path | None:
        """The dialog asks before it gives the name of a file that exists."""
        return self._chosen(QFileDialog.getSaveFileName(self.window, title, str(Path(self._folder, name)))[0])

    def browse(self, page: Path) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(page.resolve()))):
            self.notice.tell(f"No web browser could be started. The page is {page}.", "warning")

    def recent(self, kind: str) -> list[str]:
        return self.settings.value(f"recent/{kind}", [], list)

    def remember(self, kind: str, path: Path) -> None:
        others = [each for each in self.recent(kind) if each != str(path.resolve())]
        self.settings.setValue(f"recent/{kind}", [str(path.resolve()), *others][:MOST_RECENT])

    @property
    def _folder(self) -> str:
        return self.settings.value("folder", str(Path.cwd()), str)

    def _chosen(self, name: str) -> Path | None:
        if name:
            self.settings.setValue("folder", str(Path(name).parent))
        return Path(name) if name else None
