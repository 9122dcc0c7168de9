"""The field that describes the board."""

from pathlib import Path

from PyQt5.QtWidgets import QComboBox

from calibration.boards.boards import Board, parse_board
from rig.recordings.recording import Recording
from rig.remote.state import State
from rig.settings.editing import RigDraft
from rig.settings.rig_file import read_rig_text
from rig.settings.sections import plain_word
from rig.storage.manifest import RIG_FILE
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import set_tip

BOARDS = (
    "chessboard:9x6:25mm",
    "charuco:8x11:24mm:18.75mm:4X4_1000",
    "aprilgrid:6x6:88mm:0.3",
    "circles:5x6:10mm",
    "acircles:4x11:10mm",
)


class BoardBox(QComboBox):
    """A board of the wrong size scales every depth and leaves no residual, so a simulated one never stays."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._simulated: str | None = None
        self.setEditable(True)
        self.addItems(BOARDS)
        self.setCurrentText(self._last_real())
        set_tip(self, "A chessboard counts inner corners. Give the size that you measure on the print.")

    def suit(self, source: State | Recording | None) -> None:
        """A simulated rig or recording has a board of its own."""
        if (simulated := _simulated_board(source)) != self._simulated:
            if simulated or self.currentText() == self._simulated:
                self.setCurrentText(simulated or self._last_real())
            self._simulated = simulated

    def chosen(self, source: State | Recording | None) -> Board:
        self.suit(source)
        board = parse_board(self.currentText())
        if self._simulated is None:
            self._shell.settings.setValue("board", self.currentText())
        return board

    def _last_real(self) -> str:
        return self._shell.settings.value("board", BOARDS[0], str)


def _simulated_board(source: State | Recording | None) -> str | None:
    if isinstance(source, State) and source.simulated:
        text = read_rig_text(Path(source.rig_path))
    elif isinstance(source, Recording) and source.journal and source.journal.manifest.simulated:
        text = source.journal.files.get(RIG_FILE, b"").decode(errors="replace")
    else:
        return None
    if plain_word(RigDraft(text).get("simulation", "scene")) == "lab":
        from rig.simulation.world.lab import BOARD_SPEC
    else:
        from rig.simulation.world.mounts import BOARD_SPEC
    return BOARD_SPEC
