"""The window's actions. Each row's function brings a `Desk` to where the action begins, and gives the action.

Rows on one input share a window, in this order, so a switch stays on for the rows after it.
"""

import shutil
from functools import partial
from pathlib import Path

from benchmarks.everything.rows import BOARD, Row


def _every_page(desk):
    return lambda: [desk.step(partial(desk.window.go, name)) for name in desk.window.tabs]


def _find_cameras(desk):
    desk.window.new_rig("lab")
    desk.window.setup.search.setCurrentText("pylon's emulator")
    return desk.clicking("Find cameras")


def _save_rig(desk):
    desk.window.new_rig("vehicle")
    return desk.clicking("Save", "rig.toml")


def _open_rig(desk):
    def open_rig():
        desk.window.open_rig(desk.given / "rig.toml")
        desk.wait(lambda: desk.window.link.state and desk.window.link.state.phase == "ready")

    return open_rig


def _record(desk):
    _open_rig(desk)()

    def record():
        desk.window.live.sidebar.record.click()
        desk.wait(lambda: desk.window.link.state.frame_sets >= 13)
        desk.window.live.sidebar.record.click()
        desk.wait(lambda: not desk.window.link.state.recording)

    return record


def _open(name):
    return lambda desk: partial(desk.window.open_path, desk.given / name)


def _scrub(desk):
    timeline = desk.replay().timeline
    return partial(timeline.scrubbed.emit, len(timeline.times_s) * 2 // 3)


def _play(desk):
    page = desk.replay()
    desk.step(partial(page.go_to, len(page.timeline.times_s) - 11))
    return lambda: (
        page.play.click(),
        desk.wait(lambda: page.timeline.index == len(page.timeline.times_s) - 1),
    )


def _in_replay(text, answer=None):
    return lambda desk: (desk.replay(), desk.clicking(text, answer))[1]


def _on_page(page, text, answer=None):
    def prepare(desk):
        desk.replay(then=page)
        return desk.clicking(text, answer)

    return prepare


def _go(page):
    return lambda desk: (desk.replay(), partial(desk.window.go, page))[1]


def _calibrate(desk):
    desk.replay(then="calibrate")
    desk.window.calibrate.board.setCurrentText(BOARD)
    return desk.clicking("From the replay")


def _calibrated(text, answer=None):
    def prepare(desk):
        if not desk.window.calibrate.result.result:
            desk.step(_calibrate(desk))
        return desk.clicking(text, answer)

    return prepare


def _nudge(desk):
    desk.replay(then="mounts")
    desk.window.mounts.tabs.setCurrentWidget(desk.window.mounts.nudges)
    return partial(desk.press, "W")


def _in_dataset(action):
    def prepare(desk):
        if not Path("dataset").exists():
            desk.step(
                partial(desk.window.open_path, shutil.copytree(desk.given / "dataset", Path("dataset")))
            )
        return action(desk)

    return prepare


def _drag(tool, view):
    def prepare(desk):
        desk.step(desk.clicking(tool))
        return partial(desk.drag, getattr(desk.window.scene, view))

    return _in_dataset(prepare)


def _open_capture(desk):
    desk.window.go("capture")
    return partial(desk.window.capture.open, desk.given / "rig.toml", Path("capture").resolve(), "scene")


def _capturing(text):
    def prepare(desk):
        if not desk.window.capture.sitting:
            desk.step(_open_capture(desk))
        return desk.clicking(text)

    return prepare


def _evaluating(text, answer=None):
    def prepare(desk):
        desk.step(partial(desk.window.go, "evaluate"))
        if not desk.window.evaluate.dataset:
            desk.step(desk.clicking("Dataset…", desk.given / "set"))
            desk.step(desk.clicking("Add a folder…", desk.given / "predictions"))
        if text != "Evaluate" and not desk.window.evaluate.result:
            desk.step(desk.clicking("Evaluate"))
        return desk.clicking(text, answer)

    return prepare


_ACTIONS = {
    "": {
        "New rig": lambda desk: partial(desk.window.new_rig, "vehicle"),
        "Find cameras": _find_cameras,
        "Save the rig": _save_rig,
        "every page": _every_page,
        "theme": lambda desk: partial(desk.window.set_theme, "light"),
    },
    "vehicle": {"open a rig": _open_rig, "Record and stop": _record},
    "log": {
        "open a long recording": _open("recording"),
        "recording's Report": _in_replay("Report…", "log.html"),
    },
    "drive": {
        "open a drive": _open("recording"),
        "scrub": _scrub,
        **{text: _in_replay(text) for text in ("Rectified", "LiDAR", "Depth", "Clipping", "Focus")},
        "Play for 1 s": _play,
        "Check files": _in_replay("Check files"),
        "Copy": _in_replay("Copy…", "."),
        "Export": _in_replay("Export…", "export"),
        "Mounts page": _go("mounts"),
        "verify": _on_page("mounts", "Run"),
        "nudge": _nudge,
        "Label page": _go("label"),
        "label a drive": _on_page("label", "Label the replay…", "labels"),
    },
    "board": {
        "Calibrate page": _go("calibrate"),
        "calibrate": _calibrate,
        "calibration's Report": _calibrated("Report…", "calibration.html"),
        "Save the calibration": _calibrated("Save…", "calibration.json"),
    },
    "dataset": {
        "open a dataset": _open("dataset"),
        "next frame": _in_dataset(lambda desk: partial(desk.window.label.frames.setCurrentRow, 5)),
        "Exclude": _in_dataset(lambda desk: desk.clicking("Exclude")),
        "labels' Report": _in_dataset(lambda desk: desk.clicking("Report")),
    },
    "lab": {
        "Scene page": _go("scene"),
        "label a scene": _on_page("scene", "Label the replay…", "scenes"),
        "open a capture": _open_capture,
        **{
            text: _capturing(text)
            for text in ("Take passive shot", "Review", "Take textured shots", "Finish")
        },
    },
    "scenes": {
        "open a scene": _open("dataset"),
        "orbit": _drag("Move", "cloud"),
        "lasso": _drag("Lasso", "cloud"),
        "brush": _drag("Brush", "image"),
        "plane": _drag("Plane", "image"),
        "limit": _in_dataset(lambda desk: partial(desk.window.scene.limit.setValue, 150)),
        "Undo": _in_dataset(
            lambda desk: (desk.step(_drag("Brush", "image")(desk)), desk.clicking("Undo"))[1]
        ),
        "Apply": _in_dataset(lambda desk: desk.clicking("Apply")),
    },
    "testset": {
        "Evaluate": _evaluating("Evaluate"),
        "evaluation's Report": _evaluating("Report…", "evaluation.html"),
        "CSV": _evaluating("CSV…", "scores.csv"),
        "Predict": _evaluating("Predict…", "predicted"),
    },
}
# Their commands have rows at both sizes, and the window only shows their progress.
_SMALL_ONLY = "Export", "label a drive", "Predict", "Take textured shots"
ROWS = [
    Row(f"window: {name}", on, job, grows=name not in _SMALL_ONLY)
    for on, actions in _ACTIONS.items()
    for name, job in actions.items()
]
