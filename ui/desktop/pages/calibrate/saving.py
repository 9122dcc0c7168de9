"""Saving a calibration from the window, and putting it to use in the open rig or the replay."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtWidgets import QWidget

from calibration.calibration import Calibration
from calibration.formats.writing import FORMATS
from rig.jobs.convert import convert_calibration
from rig.settings.editing import RigDraft
from rig.settings.rig_file import read_rig_text
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell
from ui.desktop.widgets.bars import Offer
from ui.desktop.widgets.basics import button, choice, row

_NAMES = {"stereorig": "calibration.json", "kalibr": "camchain.yaml", "opencv": "calibration.yml"}


class Saving(QWidget):
    def __init__(
        self, shell: Shell, link: LiveLink, replay: ReplayPage, reopen_rig: Callable[[Path], object]
    ) -> None:
        super().__init__()
        self._shell, self._link, self._replay, self._reopen_rig = shell, link, replay, reopen_rig
        self.calibration: Calibration | None = None
        self.format = choice(
            FORMATS, "stereorig's own format keeps the evidence; the others are for other tools"
        )
        self.setLayout(
            row((self.format, 1), button("Save…", self._save, "Save the calibration", "Ctrl+S", "primary"))
        )

    def _save(self) -> None:
        kind, calibration = self.format.currentText(), self.calibration
        name = _NAMES.get(kind, f"calibration-{kind}")
        if calibration is None or not (out := self._shell.choose_output("Save the calibration", name)):
            return
        written = convert_calibration(calibration, out, kind, overwrite=out.is_file())
        offers: list[Offer] = []
        if kind == "stereorig" and (state := self._link.state) and not state.recording:
            offers.append(("Use it in the open rig", partial(self._adopt, Path(state.rig_path), out)))
        if self._replay.info:
            offers.append(
                ("Use it in the replay", partial(self._replay.use_calibration, calibration, out.name))
            )
        self._shell.notice.tell(" ".join([f"Wrote {out}.", *written.notes]), "ok", *offers)

    def _adopt(self, rig: Path, calibration: Path) -> None:
        draft = RigDraft(read_rig_text(rig))
        beside = calibration.is_relative_to(rig.parent)
        draft.set("calibration", value=str(calibration.relative_to(rig.parent) if beside else calibration))
        draft.save(rig)
        self._reopen_rig(rig)
