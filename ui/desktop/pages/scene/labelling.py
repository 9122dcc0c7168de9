"""Labelling the replay's scene from the window, after the questions that the command has options for."""

from collections.abc import Callable
from pathlib import Path

from foundation.errors import StereorigError
from foundation.progress import Progress
from labeling.datasets.writing.labels import Split
from labeling.scene.settings import SceneSettings
from labeling.scene.store import LabelledScene, scenes_in
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell

_SPLITS: dict[str, Split] = {"Training": "train", "Test": "test"}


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
    settings, split = SceneSettings(), None
    try:
        name = scene_name(recording)
        earlier = LabelledScene.open(out, name) if name in scenes_in(out) else None
    except (StereorigError, OSError) as error:
        shell.report(error)
        return
    if earlier:
        if not shell.ask(f"'{name}' is in this dataset.", "Its edits will be kept.", "Label it again"):
            return
        chosen = {key: earlier.summary[key] for key in ("max_sigma_px", "smooth", "cloud")}
        settings, split = SceneSettings(**chosen), earlier.split
    elif any((out / each).is_dir() for each in _SPLITS.values()):
        if not (answer := shell.ask("This dataset is split.", f"Which part is '{name}' for?", *_SPLITS)):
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
            overwrite=bool(earlier),
            progress=progress,
        )
        write_scene_report(scene)
        return opened(name)

    shell.run("Labelling", work, done)
