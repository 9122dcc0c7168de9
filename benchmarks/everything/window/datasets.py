"""Labelling drives, and evaluating."""

from functools import partial

from benchmarks.everything.window.steps import after, click, going, in_dataset, on_page, opening


def _label_several(desk):
    desk.replay(then="label")
    desk.window.shell.choose_folder = lambda *_: desk.given / ""
    return desk.clicking("Several drives…", "several")


def _add_method(desk):
    desk.step(partial(desk.window.go, "evaluate"))
    if not desk.window.evaluate.dataset:
        desk.step(desk.clicking("Dataset…", desk.given / "set"))
    return desk.clicking("Add a folder…", desk.given / "predictions")


def _chosen(action):
    return after(_add_method, action, lambda desk: desk.window.evaluate.dataset)


def _scored(action):
    return after(_chosen(click("Evaluate")), action, lambda desk: desk.window.evaluate.result)


def _remove(desk):
    desk.window.evaluate.methods.setCurrentRow(0)
    return desk.clicking("Remove")


SITTINGS = [
    (
        "drive",
        {
            "Label page": going("label"),
            "label a drive": on_page("label", "Label the replay…", "labels"),
            "label several drives": _label_several,
        },
    ),
    (
        "dataset",
        {
            "open a dataset": opening("dataset"),
            "next frame": in_dataset(lambda desk: partial(desk.window.label.frames.setCurrentRow, 5)),
            **{text: in_dataset(click(text)) for text in ("Labels", "Exclude")},
            "labels' Report": in_dataset(click("Report")),
        },
    ),
    (
        "testset",
        {
            "Add a method": _add_method,
            "Evaluate": _chosen(click("Evaluate")),
            "evaluation's Report": _scored(click("Report…", "evaluation.html")),
            "CSV": _scored(click("CSV…", "scores.csv")),
            "Remove a method": _chosen(_remove),
            "Predict": _chosen(click("Predict…", "predicted")),
        },
    ),
]
