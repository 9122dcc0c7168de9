"""The window's actions. Each row's function brings a `Desk` to where the action begins, and gives the action.

The rows of a sitting share a window, in their order, so a switch stays on for the rows after it.
"""

from benchmarks.everything.rows import Row
from benchmarks.everything.window import calibrating, datasets, field, lab

SITTINGS = [*field.SITTINGS, *calibrating.SITTINGS, *lab.SITTINGS, *datasets.SITTINGS]
# Their commands have rows at both sizes, and the window only shows their progress.
_SMALL_ONLY = {
    *("Export", "label a drive", "label several drives", "Predict", "Take textured shots", "Take pose"),
    *("LiDAR by a board", "LiDAR by a drive", "Joint", "Check again", "Identify screens"),
}
BY_SITTING = [
    [Row(f"window: {name}", on, job, grows=name not in _SMALL_ONLY) for name, job in actions.items()]
    for on, actions in SITTINGS
]
ROWS = [row for rows in BY_SITTING for row in rows]
WITHOUT_A_ROW = {
    **dict.fromkeys(
        ("Open a rig…", "Open a folder…", "Open a file…", "Open a dataset…", "Save and go live"),
        "opens what it is given, as a row does",
    ),
    **dict.fromkeys(("Try the simulated rig", "In the lab"), "opens a rig, as 'With a board' does"),
    **dict.fromkeys(("Label them…", "Cancel"), "ends the dialog of 'Several drives…'"),
    **dict.fromkeys(("1", "2", "3"), "'Mark' with a text"),
    **dict.fromkeys(("…", "Board recording…", "Right view", "Rejections"), "only sets an option"),
}
