"""Give a dataset's test frames their categories: segment, merge, refine, store."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foundation.arrays import Bytes, Integers, Pixels
from foundation.cores import each_with_progress
from foundation.errors import Refusal
from foundation.progress import Progress, no_progress
from labeling.categories.boxes.detections import Box
from labeling.categories.boxes.finding import Detections, find_detections
from labeling.categories.boxes.refinement import refine
from labeling.categories.frames import Key
from labeling.categories.preview import sheet, tile
from labeling.categories.segmentation.numbering import ahead_of_the_vehicle, numbering_of
from labeling.categories.segmentation.segmenter import Segmenter
from labeling.categories.settings import CategorySettings, Location
from labeling.categories.storing import Chosen, into_dataset, into_folder
from labeling.datasets.categories import CATEGORIES, UNLABELLED, to_categories
from labeling.datasets.dataset import Frame
from labeling.datasets.opening import find_datasets
from labeling.evaluation.plans import scored_frames
from labeling.evaluation.predictions.pairing import counted, some
from labeling.evaluation.predictions.reading import resized
from rig.sources.images.png import encode_png

_SAMPLED_FRAMES = 8
_OUTCOMES = "confirmed", "corrected", "disputed"
_LEAST_GROUND = 0.2  # of what lies ahead, even in a queue
_LEAST_BOXES, _LEAST_CONFIRMED = 10, 0.5


@dataclass(frozen=True)
class CategoryLabels:
    frames: Mapping[str, int]  # by subset
    category_ids: str  # the numbering that the segmentation was read in
    pixels_percent: Mapping[str, float]  # of each category, and "unlabelled"
    boxes: Mapping[str, int]  # how many the segmentation confirmed, how many corrected it, and the rest
    notes: Sequence[str]
    preview: Bytes = field(repr=False)  # BGR: some frames in the categories' colours

    def summary(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "preview"}


class _Labelled(NamedTuple):
    pixels: Integers  # by category
    ground_ahead: float
    outcomes: Counter[str]
    picture: Bytes | None


def label_categories(
    dataset: Location,
    settings: CategorySettings,
    out: Location | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> CategoryLabels:
    """Store the maps in the dataset, or else in the folder `out`, for `evaluate`'s `categories`."""
    notes: list[str] = []
    found = find_datasets(dataset, settings.subset)
    groups = {frame.group for each in found for frame in each.frames}
    datasets = scored_frames(found, settings.subset is not None, notes)
    segmenter = Segmenter(settings, datasets, groups, notes)
    detections = find_detections(settings, datasets, groups, notes)
    chosen = segmenter.frames
    keys = list(chosen)
    samples = keys[:: (len(keys) - 1) // _SAMPLED_FRAMES + 1]
    given = dataset, settings.model, settings.maps, settings.boxes, settings.box_index
    sources = [Path(each) for each in (*given, *segmenter.files.values()) if each is not None]
    storing = (
        into_dataset(chosen, overwrite) if out is None else into_folder(chosen, Path(out), overwrite, sources)
    )

    with storing as drafts:
        kind = settings.category_ids or numbering_of(
            (segmenter.read(key)[1] for key in samples), segmenter.name
        )

        def label(key: Key) -> _Labelled:
            image, ids = segmenter.read(key)
            categories = to_categories(ids.values, ids.kind or kind, segmenter.files.get(key, segmenter.name))
            categories, boxes, outcomes = _refined(categories, chosen[key][1], key, detections)
            drafts[key].parent.mkdir(parents=True, exist_ok=True)
            drafts[key].write_bytes(encode_png(categories))
            return _described(categories, outcomes, image, boxes, key in samples)

        pixels, outcomes, grounds, pictures = np.zeros(256, int), Counter[str](), [], []
        for each in each_with_progress(label, keys, "Labelling categories", progress):
            pixels, outcomes = pixels + each.pixels, outcomes + each.outcomes
            grounds.append(each.ground_ahead)
            pictures += [] if each.picture is None else [each.picture]
        _check_boxes(outcomes, settings)

    if np.mean(grounds) < _LEAST_GROUND:
        notes.append(
            f"Only {np.mean(grounds):.0%} of what lies ahead of the vehicle is ground, so the labels look wrong. "
            f"See --preview, and check --category-ids{', --model-input and --bgr' * bool(settings.model)}."
        )
    shares = {**dict(zip(CATEGORIES, pixels, strict=False)), "unlabelled": pixels[UNLABELLED]}
    return CategoryLabels(
        dict(Counter(each.subset for each, _ in chosen.values())),
        kind,
        {name: float(100 * count / pixels.sum()) for name, count in shares.items()},
        {name: outcomes[name] for name in _OUTCOMES if settings.boxes is not None},
        [*dict.fromkeys(note for each in datasets for note in each.notes), *notes, *_hidden(chosen, out)],
        sheet(pictures),
    )


def _refined(
    categories: Bytes, frame: Frame, key: Key, detections: Detections
) -> tuple[Bytes, list[Box], Counter[str]]:
    if (sighting := detections.sightings.get(key)) is None:
        return categories, [], Counter()
    boxes, width = sighting.fitted(categories.shape), categories.shape[1]
    disparity = np.full(categories.shape, np.nan, np.float32)
    if "disparity" in frame.files:
        disparity = resized(frame.disparity(), categories.shape)
    geometry = frame.geometry()
    # Without a calibration, a field of view of 53 degrees.
    focal_px = geometry.focal_px * width / (geometry.width_px or width) if geometry else width
    refined, outcomes = refine(categories, boxes, detections.sought, disparity, focal_px)
    return refined, boxes, outcomes


def _described(
    categories: Bytes, outcomes: Counter[str], image: Pixels | None, boxes: Sequence[Box], drawn: bool
) -> _Labelled:
    return _Labelled(
        np.bincount(categories.ravel(), minlength=256),
        float((ahead_of_the_vehicle(categories) == CATEGORIES.index("ground")).mean()),
        outcomes,
        tile(image, categories, boxes) if drawn else None,
    )


def _check_boxes(outcomes: Counter[str], settings: CategorySettings) -> None:
    """Boxes of other frames, or of another size, would wipe out the true vehicles."""
    if outcomes.total() >= _LEAST_BOXES and outcomes["confirmed"] < _LEAST_CONFIRMED * outcomes.total():
        raise Refusal(
            f"The segmentation has a vehicle or person in only {outcomes['confirmed']:,} of the "
            f"{outcomes.total():,} boxes of {settings.boxes}, so nothing was written. Check that the boxes are for "
            "these left images at their own size, and run without --boxes to see the segmentation's --preview."
        )


def _hidden(chosen: Chosen, out: Location | None) -> list[str]:
    names = [frame.name for _, frame in chosen.values() if "cityscapes" in frame.files]
    note = f"`evaluate` now takes these maps in place of semantic/ for {counted(len(names), 'frame')}: {some(names)}."
    return [note] if names and out is None else []
