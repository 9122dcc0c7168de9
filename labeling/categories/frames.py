"""Which of a user's files is for which frame, and where the maps go."""

from collections.abc import Sequence
from pathlib import Path

from foundation.errors import InputError
from labeling.datasets.dataset import Dataset, Frame
from labeling.datasets.folders import entries
from labeling.datasets.layouts import drivingstereo, kitti, ours
from labeling.evaluation.predictions.names import Listing
from labeling.evaluation.predictions.pairing import pair_with, some

Key = tuple[int, int]
"""A subset's place among those chosen, and a frame's in the subset."""
_BESIDE_THE_IMAGES = ours.NAME, kitti.KITTI_2012.NAME, kitti.KITTI_2015.NAME


def files_for(listing: Listing, datasets: Sequence[Dataset], groups: set[str]) -> dict[Key, str]:
    """Files are named after frames as predictions are."""
    files = {
        (at, place): file
        for at, dataset in enumerate(datasets)
        for place, file in pair_with(listing, dataset, groups).files(wants_maps=False)[0].items()
    }
    if not files:
        raise InputError(
            f"Nothing in {listing.given} is named after a frame of {some([each.subset for each in datasets])}, "
            f"such as {datasets[0].frames[0].name}. It has {some(listing.names) or 'no image'}."
        )
    return files


def place_in_dataset(dataset: Dataset, frame: Frame) -> Path:
    """Where the layout's reader finds the frame's map."""
    beside = Path(frame.files.get("left") or frame.files["disparity"])
    if dataset.layout == drivingstereo.NAME:
        return dataset.folder / drivingstereo.category_map_beside(beside.relative_to(dataset.folder))
    if dataset.layout not in _BESIDE_THE_IMAGES:
        raise InputError(
            f"The layout {dataset.layout} has no place for category maps. Give --out, a folder to pass to "
            "`evaluate --categories`."
        )
    root = beside.parent.parent
    return Path(entries(root).get("categories") or root / "categories") / f"{frame.stem}.png"
