"""Giving each frame its boxes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foundation.errors import InputError
from labeling.categories.boxes.coco import read_coco
from labeling.categories.boxes.detections import THINGS, Sighting
from labeling.categories.boxes.kitti import read_kitti_labels
from labeling.categories.frames import Key, files_for
from labeling.categories.settings import CategorySettings
from labeling.datasets.dataset import Dataset
from labeling.datasets.folders import walk
from labeling.evaluation.predictions.names import Listing
from labeling.evaluation.predictions.pairing import counted, some


@dataclass(frozen=True)
class Detections:
    sightings: Mapping[Key, Sighting]
    sought: tuple[int, ...]  # a detector of cars alone says nothing against a person


def find_detections(
    settings: CategorySettings, datasets: Sequence[Dataset], groups: set[str], notes: list[str]
) -> Detections:
    if settings.boxes is None:
        return Detections({}, ())
    path = Path(settings.boxes)
    if path.suffix.lower() == ".json" and not path.is_dir():
        index = None if settings.box_index is None else Path(settings.box_index)
        by_name = read_coco(path, index, settings.min_score)
        files = files_for(Listing(str(path), Path(), list(by_name)), datasets, groups)
        by_file = {str(Path(name)): sighting for name, sighting in by_name.items()}
    else:
        files = files_for(_label_files(path), datasets, groups)
        by_file = {file: read_kitti_labels(Path(file), settings.min_score) for file in files.values()}
    _check_one_size(files, by_file, datasets)
    sightings = {key: by_file[file] for key, file in files.items()}
    others: Counter[str] = Counter()
    for sighting in sightings.values():
        others.update(sighting.others)
    ignored = f"Boxes of other classes were ignored: {some([name for name, _ in others.most_common()])}."
    kinds = {box.categories for sighting in sightings.values() for box in sighting.boxes}
    if not (sought := tuple(thing for thing in THINGS if (thing,) in kinds)):
        raise InputError(
            f"{path} has no vehicle or person with a score of {settings.min_score:g} or more in these frames. "
            f"Lower --min-score, or leave out --boxes.{f' {ignored}' * bool(others)}"
        )
    notes += [ignored] * bool(others)
    frames = {
        (at, place): frame for at, each in enumerate(datasets) for place, frame in enumerate(each.frames)
    }
    if bare := [frame.name for key, frame in frames.items() if key not in sightings]:
        notes.append(f"{path} does not cover {counted(len(bare), 'frame')}, left unrefined: {some(bare)}.")
    return Detections(sightings, sought)


def _label_files(path: Path) -> Listing:
    if path.is_file():
        return Listing(str(path), path.parent, [path.name])
    names = [
        Path(each.path).relative_to(path).as_posix()
        for _, listed in walk(path)
        for name, each in listed.items()
        if name.endswith(".txt")
    ]
    if not names:
        raise InputError(f"{path} holds no .txt file. Name a folder of KITTI labels, or a COCO .json file.")
    return Listing(str(path), path, sorted(names))


def _check_one_size(
    files: Mapping[Key, str], by_file: Mapping[str, Sighting], datasets: Sequence[Dataset]
) -> None:
    """DrivingStereo has each frame at two sizes, and pixels of one are not pixels of the other."""
    subsets: dict[str, int] = {}
    for (at, _), file in files.items():
        if by_file[file].size_px is None and (first := subsets.setdefault(file, at)) != at:
            raise InputError(
                f"{by_file[file].origin} fits both {datasets[first].subset} and {datasets[at].subset}, and does "
                "not give its image's size. Name with --subset the one that the detector saw."
            )
