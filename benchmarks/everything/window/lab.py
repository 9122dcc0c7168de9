"""Capturing, labelling and editing a scene."""

from functools import partial
from pathlib import Path

from benchmarks.everything.window.steps import after, click, going, in_dataset, on_page, opening


def _open_capture(text, folder):
    def prepare(desk):
        if desk.window.capture.sitting:
            desk.step(desk.clicking("Finish"))
        desk.step(partial(desk.window.go, "capture"))
        desk.window.shell.choose_file = lambda *_: desk.given / "rig.toml"
        return desk.clicking(text, Path(folder))

    return prepare


def _capturing(text, kind="A scene…", folder="scene"):
    return after(_open_capture(kind, folder), click(text), lambda desk: Path(folder).exists())


def _drag(tool, view):
    return in_dataset(after(click(tool), lambda desk: partial(desk.drag, getattr(desk.window.scene, view))))


def _polygon(desk):
    def draw():
        desk.click_round(desk.window.scene.image)
        desk.press("Return")

    return draw


_SCENE_STEPS = "Take passive shot", "Review", "Begin painting", "Check", "Take textured shots", "Finish"
SITTINGS = [
    (
        "lab",
        {
            "Scene page": going("scene"),
            "label a scene": on_page("scene", "Label the replay…", "scenes"),
        },
    ),
    (
        "lab",
        {
            "Identify screens": _open_capture("Identify screens…", ""),
            "open a capture": _open_capture("A scene…", "scene"),
            "Drop": after(_capturing("Take passive shot"), click("Drop")),
            **{text: _capturing(text) for text in _SCENE_STEPS},
            "Resume": _open_capture("Resume…", "scene"),
            "Take pair": _capturing("Take pair", "Unlabelled pairs…", "pairs"),
            "Take pose": _capturing("Take pose", "Gray codes…", "codes"),
        },
    ),
    (
        "scenes",
        {
            "open a scene": opening("dataset"),
            "orbit": _drag("Move", "cloud"),
            "lasso": _drag("Lasso", "cloud"),
            "brush": _drag("Brush", "image"),
            "polygon": in_dataset(after(click("Polygon"), _polygon)),
            "plane": _drag("Plane", "image"),
            "limit": in_dataset(lambda desk: partial(desk.window.scene.limit.setValue, 150)),
            "Variance": in_dataset(click("Variance")),
            "Undo": after(_drag("Brush", "image"), click("Undo")),
            "Redo": after(after(_drag("Brush", "image"), click("Undo")), click("Redo")),
            "Apply": in_dataset(click("Apply")),
            "scene's Report": in_dataset(click("Report")),
            "Export the scenes": in_dataset(click("Export…", "export")),
        },
    ),
]
