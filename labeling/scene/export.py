"""A dataset of scenes as it is published: with every saved edit, and without what only the editor needs."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from foundation.arrays import Pixels
from foundation.errors import InputError
from foundation.outputs import new_folder
from foundation.progress import Progress, no_progress
from labeling.datasets.layouts import booster, middlebury
from labeling.datasets.writing.labels import Scene
from labeling.datasets.writing.scenes import check_layout, write_scene
from labeling.scene.editing.edits import load_edits
from labeling.scene.labels import make_labels
from labeling.scene.store import LabelledScene, scenes_in
from rig.sources.images.files import read_image


def export_scenes(
    dataset: str | PathLike[str],
    out: str | PathLike[str],
    layout: str = booster.NAME,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[str]:
    """Gives the scenes' names. Middlebury's layout takes one lighting, and no third camera."""
    check_layout(layout)
    if not (names := scenes_in(dataset := Path(dataset))):
        raise InputError(
            f"{dataset} holds no labelled scene. Name the folder that `stereorig label scene` wrote."
        )
    if Path(out).resolve().is_relative_to(dataset.resolve()):
        raise InputError(
            f"{out} is within {dataset}, whose scenes would then be there twice. Name a folder beside it."
        )
    with new_folder(Path(out), overwrite, [dataset]) as draft:
        for done, name in enumerate(names):
            progress("Exporting", done, len(names))
            scene = LabelledScene.open(dataset, name)
            _check_present(scene)
            estimates = scene.estimate(0), scene.estimate(1)
            edits = load_edits(scene.edits, scene.pair.left)
            pairs = make_labels(scene, estimates, edits, scene.picture()).scenes
            if layout == middlebury.NAME:
                pairs = [replace(pairs[0], extras={})]
            for pair, folder in zip(pairs, scene.folders, strict=False):
                images = _images(pair, folder, max(len(scene.summary["lightings"]), 1))
                write_scene(draft, name, replace(pair, images=images), layout, scene.split)
    return names


def _check_present(scene: LabelledScene) -> None:
    if gone := [folder for folder in scene.folders if not folder.is_dir()]:
        raise InputError(
            f"{gone[0]} is gone. Put it back or label the scene again. To leave it out, delete {scene.computed}."
        )


def _images(pair: Scene, folder: Path, count: int) -> Iterator[tuple[Pixels, Pixels]]:
    for index in range(count):
        left, right = (read_image(folder / name) for name in booster.image_names(pair, index))
        yield left, right
