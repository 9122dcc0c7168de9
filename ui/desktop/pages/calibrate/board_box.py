"""The field that describes the board."""

from PyQt5.QtWidgets import QComboBox

from calibration.boards.boards import Board, parse_board
from rig.evidence.info import Info
from rig.remote.state import State
from rig.simulation.world.mounts import BOARD_SPEC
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
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._settings = shell.settings
        self.setEditable(True)
        self.addItems(BOARDS)
        self.setCurrentText(shell.settings.value("board", BOARDS[0], str))
        set_tip(self, "A chessboard counts inner corners. Give the size that you measure on the print.")

    def suit(self, state: State | None, info: Info | None) -> None:
        """A simulated rig or recording has a board of its own."""
        journal = info.recording.journal if info else None
        if (state and state.simulated) or (journal and journal.manifest.simulated):
            self.setCurrentText(BOARD_SPEC)

    def chosen(self) -> Board:
        board = parse_board(text := self.currentText())
        if text != BOARD_SPEC:  # the simulated board's size must not pass for that of a real one
            self._settings.setValue("board", text)
        return board
