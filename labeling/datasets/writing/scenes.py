"""Still scenes, each of which joins its dataset whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path

from foundation.arrays import Pixels
from foundation.errors import InputError
from foundation.outputs import new_folder
from labeling.datasets.layouts import booster, middlebury
from labeling.datasets.writing.labels import (
    Scene,
    Split,
    check_folder_name,
    check_pair,
    check_size,
    write_files,
)

_LAYOUTS = {each.NAME: (each.scene_folder, each.scene_files) for each in (booster, middlebury)}


def write_scene(
    out: str | PathLike[str],
    name: str,
    scene: Scene,
    layout: str = booster.NAME,
    split: Split | None = None,
    overwrite: bool = False,
    sources: Iterable[Path] = (),
) -> Path:
    """Add one pair of a scene to the dataset at `out`, and return its folder. Other scenes stay as they are."""
    check_layout(layout)
    if split not in (None, "train", "test"):
        raise InputError(f"A split is train or test, and not '{split}'.")
    check_folder_name(name, "scene")
    for extra in scene.extras:
        check_folder_name(extra, "file in a scene")
    check_pair(f"The scene {name}", scene.pair)
    _check_maps(name, scene)
    folder, scene_files = place_of(out, name, scene, layout, split), _LAYOUTS[layout][1]
    with new_folder(folder, overwrite, sources) as draft:
        write_files(
            draft, chain(scene.extras.items(), scene_files(replace(scene, images=_checked(name, scene))))
        )
    return folder


def check_layout(layout: str) -> None:
    if layout not in _LAYOUTS:
        raise InputError(f"'{layout}' is not a layout for scenes. Choose from {', '.join(_LAYOUTS)}.")


def place_of(out: str | PathLike[str], name: str, scene: Scene, layout: str, split: Split | None) -> Path:
    """The scene's folder. A scene belongs to one split only."""
    scene_folder = _LAYOUTS[layout][0]
    if (
        split
        and (twin := Path(out, scene_folder(name, scene, "test" if split == "train" else "train"))).exists()
    ):
        raise InputError(f"{twin} is the same scene in the other split. Take it out, or keep to that split.")
    return Path(out, scene_folder(name, scene, split))


def relabel_scene(folder: Path, scene: Scene) -> None:
    """Replace the maps of a scene in Booster's layout, all at once. Its images and other files stay."""
    _check_maps(folder.name, scene)
    with new_folder(folder, overwrite=True) as draft:
        write_files(draft, chain(scene.extras.items(), booster.scene_files(replace(scene, images=()))))
        shutil.copytree(folder, draft, copy_function=_carry_over, dirs_exist_ok=True)


def _carry_over(old: str, new: str) -> None:
    if not Path(new).exists():
        try:
            Path(new).hardlink_to(old)
        except OSError:  # a file system without links
            shutil.copy2(old, new)


def _check_maps(name: str, scene: Scene) -> None:
    for role in ("disparity", "non_occluded", "materials", "right_disparity", "right_non_occluded"):
        if (values := getattr(scene, role)) is not None:
            check_size(f"'{role}' of {name}", values, scene.pair.views[role.startswith("right")].size_px)


def _checked(name: str, scene: Scene) -> Iterator[tuple[Pixels, Pixels]]:
    images = None
    for images in scene.images:
        for image, view in zip(images, scene.pair.views, strict=True):
            check_size(f"An image of '{view.camera}' in {name}", image, view.size_px)
        yield images
    if images is None:
        raise InputError(f"The scene {name} has no pair of images.")
