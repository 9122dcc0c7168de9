"""Score methods on a dataset, and make predictions to score."""

from functools import partial
from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QShowEvent
from PyQt5.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QListWidget, QPlainTextEdit, QWidget

from foundation.errors import InputError
from labeling.evaluation.job import evaluate
from labeling.evaluation.predictions.making import Predicted, matcher_of, predict
from labeling.evaluation.results import Evaluation
from labeling.evaluation.settings import EvaluationSettings
from ui.desktop.pages.choices import NetworkChoice
from ui.desktop.pages.replay.outputs import save_page
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import ElidedLabel, button, card, choice, column, label, row, set_tip
from ui.reports.evaluation_tables import scores_csv, text_lines

_OURS = {"Our matcher": None, "GuideNet": Path("net")}
_KINDS = {"Disparity": None, "Monocular depth": "depth", "Monocular inverse-depth": "inverse-depth"}
_WORST_FRAMES = 3


class EvaluatePage(QWidget):
    """It follows the dataset that was last open on any page."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.dataset: Path | None = None
        self.result: Evaluation | None = None
        self._place, self.methods, self.table = ElidedLabel(role="faint"), QListWidget(), QPlainTextEdit()
        self.methods.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.methods.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.setReadOnly(True)
        self.table.setProperty("role", "table")
        self.table.setPlaceholderText(
            "Choose a dataset. Add a folder of predictions for each method, or predict here."
        )
        self.model = NetworkChoice(shell, _OURS, "What predicts")
        self._predict_button = button(
            "Predict…", self._predict, "Match the dataset's test pairs, into a new folder"
        )
        self._run = button("Evaluate", self._evaluate, "Score every method", "Ctrl+Return", "primary")
        self._outputs = (
            button("Report…", self._report, "Write the tables and error maps as a web page"),
            button("CSV…", self._save_csv, "Write every figure"),
        )
        side = card(
            label("Methods", "heading"),
            (self.methods, 1),
            row(button("Add a folder…", self._choose_method), button("Remove", self._remove)),
            row((self.model, 1), self._predict_button),
            self._options(),
            self._run,
        )
        side.setFixedWidth(340)
        top = row(button("Dataset…", self._choose_dataset), (self._place, 1), *self._outputs)
        self.setLayout(column(top, (row((self.table, 1), side, spacing=10), 1), margin=10, spacing=10))

    def _options(self) -> QFormLayout:
        """Under the names that the command's messages give them."""
        self.kind = choice(_KINDS, "What the predictions hold")
        self.subset, self.scale = QLineEdit(), QLineEdit()
        self.subset.setPlaceholderText("Those that were predicted")
        self.scale.setPlaceholderText("The layout's")
        set_tip(self.scale, "Divides the predictions' values")
        self.resize_maps, self.allow_missing = QCheckBox("Resize"), QCheckBox("Allow missing")
        set_tip(self.resize_maps, "Take predictions of another size")
        set_tip(self.allow_missing, "Score the frames that every method has")
        form = QFormLayout()
        for name, field in (("Kind", self.kind), ("Subset", self.subset), ("Scale", self.scale)):
            form.addRow(name, field)
        form.addRow(row(self.resize_maps, self.allow_missing))
        return form

    def showEvent(self, event: QShowEvent | None) -> None:
        if recent := self._shell.recent("datasets"):
            self._take(Path(recent[0]))
        self._offer()

    def _take(self, dataset: Path) -> None:
        """Two drives have frames of the same names, so one's predictions would pass for the other's."""
        if dataset != self.dataset:
            if self.dataset:
                self.methods.clear()
            self.dataset = dataset
            self._present(None)

    @property
    def _folders(self) -> list[str]:
        return [item.text() for at in range(self.methods.count()) if (item := self.methods.item(at))]

    def _offer(self) -> None:
        self._place.setText(str(self.dataset or "No dataset is chosen."))
        self._predict_button.setEnabled(self.dataset is not None)
        self._run.setEnabled(self.dataset is not None and bool(self._folders))
        for each in self._outputs:
            each.setEnabled(self.result is not None)

    def _present(self, result: Evaluation | None) -> None:
        self.result = result
        self.table.setPlainText("\n".join(text_lines(result)) if result else "")
        self._offer()

    def _choose_dataset(self) -> None:
        if folder := self._shell.choose_folder("Choose a dataset"):
            self._shell.remember("datasets", folder)
            self._take(folder.resolve())

    def _choose_method(self) -> None:
        if folder := self._shell.choose_folder("A method's predictions"):
            self._add(folder)

    def _add(self, folder: Path) -> None:
        if str(folder) not in self._folders:
            self.methods.addItem(str(folder))
        self._offer()

    def _remove(self) -> None:
        self.methods.takeItem(self.methods.currentRow())
        self._offer()

    def _predict(self) -> None:
        dataset, subset = self.dataset, self.subset.text().strip() or None
        model = _OURS.get(self.model.chosen, Path(self.model.chosen))
        name = model.stem if model else "ours"
        if not (dataset and (out := self._shell.choose_output("Name the predictions' folder", name))):
            return

        def done(result: Predicted) -> None:
            if dataset == self.dataset:
                self._add(out)
            self._shell.notice.tell(" ".join([f"Wrote the predictions to {out}.", *result.notes]), "ok")

        self._shell.run(
            "Predicting",
            lambda progress: predict(dataset, out, matcher_of(model), subset, False, progress),
            done,
        )

    def _evaluate(self) -> None:
        def done(result: Evaluation) -> None:
            if dataset == self.dataset:
                self._present(result)

        dataset = self.dataset
        assert dataset
        try:
            scale = float(text) if (text := self.scale.text().strip()) else None
        except ValueError:
            raise InputError(f"The scale is a number such as 256, and not '{text}'.") from None
        settings = EvaluationSettings(
            subset=self.subset.text().strip() or None,
            scale=scale,
            resize=self.resize_maps.isChecked(),
            monocular=_KINDS[self.kind.currentText()],
            allow_missing=self.allow_missing.isChecked(),
        )
        self._shell.notice.hide()
        self._present(None)
        self._shell.run("Evaluating", partial(evaluate, self._folders, dataset, settings), done)

    def _report(self) -> None:
        from ui.reports.evaluation import evaluation_report

        if self.result:
            save_page(self._shell, "scores.html", partial(evaluation_report, self.result, _WORST_FRAMES), ())

    def _save_csv(self) -> None:
        if self.result:
            save_page(self._shell, "scores.csv", partial(scores_csv, self.result), ())
