"""The Calibrate and Mounts pages."""

from functools import partial

from benchmarks.everything.rows import BOARD, LAB_BOARD
from benchmarks.everything.window.steps import after, click, going, on_page, until

_LIVE_VIEWS = 6


def _calibrate(board):
    def prepare(desk):
        desk.replay(then="calibrate")
        desk.window.calibrate.board.setCurrentText(board)
        return desk.clicking("From the replay")

    return prepare


def _calibrated(action):
    return after(_calibrate(BOARD), action, lambda desk: desk.window.calibrate.result.result)


def _solve_again(desk):
    panel = desk.window.calibrate.result
    desk.show_tab(panel.tabs, "Views")
    panel.frames.item(0).setCheckState(0)
    return desk.clicking("Solve again")


def _views(window):
    capture = window.calibrate.capturing.capture
    return len(capture.views) if capture else 0


_with_a_board = until(click("With a board"), lambda window: window.calibrate.capturing.guidance)


def _collecting(action):
    return after(_with_a_board, action, lambda desk: desk.window.link.state)


def _take_a_view(desk):
    before = _views(desk.window)
    return until(click("Take this view"), lambda window: _views(window) > before)(desk)


def _task(title):
    def prepare(desk):
        desk.replay(then="mounts")
        desk.show_tab(desk.window.mounts.tasks.tabs, title)
        return desk.clicking("Run")

    return prepare


def _place_imu(desk):
    desk.step(on_page("mounts", "Open…", desk.given / "rig.json")(desk))
    _task("IMU")(desk)
    desk.step(desk.clicking("LiDAR poses…", desk.given / "poses.txt"))
    return desk.clicking("Run")


def _placed(action):
    return after(_task("LiDAR by a drive"), action, lambda desk: desk.window.mounts.outcome)


def _nudge(desk):
    desk.replay(then="mounts")
    desk.window.mounts.tabs.setCurrentWidget(desk.window.mounts.nudges)
    return partial(desk.press, "W")


def _live_mounts(desk):
    desk.step(partial(desk.window.go, "mounts"))
    desk.step(desk.clicking("Live"))  # with no replay, the page opens with it on
    return desk.clicking("Live")


SITTINGS = [
    (
        "board",
        {
            "Calibrate page": going("calibrate"),
            "Print": on_page("calibrate", "Print…", "board.pdf"),
            "calibrate": _calibrate(BOARD),
            "Solve again": _calibrated(_solve_again),
            "calibration's Report": _calibrated(click("Report…", "calibration.html")),
            "Save the calibration": _calibrated(click("Save…", "calibration.json")),
            "LiDAR by a board": _task("LiDAR by a board"),
        },
    ),
    (
        "",
        {
            "With a board": _with_a_board,
            "Take this view": _collecting(_take_a_view),
            "collect views": _collecting(
                until(click("From the live rig"), lambda window: _views(window) >= _LIVE_VIEWS)
            ),
            "calibrate live": _collecting(
                after(
                    until(lambda desk: lambda: None, lambda w: _views(w) >= _LIVE_VIEWS), click("Calibrate")
                )
            ),
            "More views": click("More views"),
            "Mounts live": _collecting(_live_mounts),
        },
    ),
    ("codes", {"calibrate projectors": _calibrate(LAB_BOARD)}),
    ("log", {"IMU": _place_imu}),
    (
        "drive",
        {
            "Mounts page": going("mounts"),
            "Verify": _task("Verify"),
            "nudge": _nudge,
            "Before": after(_nudge, click("Before")),
            "Undo the nudges": after(_nudge, click("Undo the nudges")),
            "Revert": after(_nudge, click("Revert")),
            "LiDAR by a drive": _task("LiDAR by a drive"),
            "mounts' Report": _placed(click("Report…", "mounts.html")),
            "Joint": _task("Joint"),
        },
    ),
]
