"""Labelling and exporting from the window, after the questions that the commands have options for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from foundation.progress import Progress
from labeling.datasets.writing.labels import Split
from labeling.scene.settings import SceneSettings
from labeling.scene.store import LabelledScene, scenes_in
from rig.recordings.scenes import scene_shots
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell

_SPLITS: dict[str, Split | None] = {"No split": None, "Training": "train", "Test": "test"}
_THIS, _NEW, _OTHER = "The open one", "A new one…", "Another…"


def choose_dataset(shell: Shell, opened: Path | None) -> Path | None:
    answers = [*[_THIS] * bool(opened), _NEW, _OTHER]
    answer = shell.ask("Which dataset is the scene for?", f"{opened} is open." if opened else "", *answers)
    if answer == _NEW:
        return shell.choose_output("Name the dataset's folder", "dataset")
    if answer == _OTHER:
        return shell.choose_folder("The dataset to add the scene to")
    return opened if answer else None


def label_into[Opened](
    shell: Shell,
    replay: ReplayPage,
    out: Path,
    opened: Callable[[str], Opened],
    done: Callable[[Opened], object],
) -> None:
    """`opened` gets the scene's name, off the interface thread."""
    from labeling.scene.job import label_scenes
    from labeling.scene.sources import scene_name

    assert replay.info
    recording, calibration, frames = replay.info.recording, replay.calibration, replay.frames
    name, problems = scene_name(recording), scene_shots(recording).problems
    if problems and not shell.ask(
        "The labels would not fit the passive shots.", " ".join(problems), "Label anyway"
    ):
        return
    settings, split = SceneSettings(), None
    if earlier := LabelledScene.open(out, name) if name in scenes_in(out) else None:
        if not shell.ask(f"'{name}' is in this dataset.", "Its edits will be kept.", "Label it again"):
            return
        chosen = {key: earlier.summary[key] for key in ("max_sigma_px", "smooth", "cloud")}
        settings, split = SceneSettings(**chosen), earlier.split
    elif answers := _splits_open(out):
        if not (answer := shell.ask(f"Which part of the dataset is '{name}' for?", "", *answers)):
            return
        split = _SPLITS[answer]

    def work(progress: Progress) -> Opened:
        from ui.reports.scene import write_scene_report

        (scene,) = label_scenes(
            recording,
            out,
            calibration,
            settings,
            frames=frames,
            split=split,
            verify=False,
            overwrite=bool(earlier),
            progress=progress,
        )
        write_scene_report(scene)
        return opened(name)

    shell.notice.hide()
    shell.run("Labelling", work, done)


def _splits_open(out: Path) -> list[str]:
    """The first scene decides whether the dataset is split."""
    if (out / "train").is_dir() or (out / "test").is_dir():
        return [answer for answer, split in _SPLITS.items() if split]
    return [] if scenes_in(out) else list(_SPLITS)


def export(shell: Shell, dataset: Path) -> None:
    from labeling.scene.export import export_scenes

    detail = "Every scene is written with its edits. Middlebury's layout takes only the first lighting."
    layout = shell.ask("In which layout?", detail, "Booster", "Middlebury")
    if layout and (
        out := shell.choose_output("Name the export's folder", f"{dataset.name}-{layout.lower()}")
    ):
        work = partial(export_scenes, dataset, out, layout.lower(), False)
        shell.run(
            "Exporting", work, lambda names: shell.notice.tell(f"Wrote {', '.join(names)} to {out}.", "ok")
        )
