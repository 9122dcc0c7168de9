"""What is to be scored, settled before any map is: which subsets, which frames and which file for each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from foundation.errors import InputError
from labeling.datasets.dataset import Dataset
from labeling.datasets.layouts import booster
from labeling.datasets.opening import find_datasets
from labeling.evaluation.predictions.names import Listing, words
from labeling.evaluation.predictions.pairing import Pairing, counted, itemised, pair_with, pairings_for, some
from labeling.evaluation.settings import EvaluationSettings
from labeling.evaluation.truth import kind_of_ids


@dataclass(frozen=True)
class Plan:
    dataset: Dataset  # with only the frames to score
    files: Mapping[str, Sequence[str]]  # by method, in the frames' order
    missing: Sequence[str]  # the frames that are left out, for every method, because one lacks them
    category_ids: str | None

    def sizes(self, settings: EvaluationSettings) -> tuple[str, ...]:
        by_the_benchmark = self.dataset.layout == "booster" and not self.dataset.subset.endswith("unbalanced")
        return ("full", "quarter") if settings.quarter or by_the_benchmark else ("full",)


def make_plans(
    methods: Mapping[str, str], path: str | PathLike[str], settings: EvaluationSettings, notes: list[str]
) -> list[Plan]:
    found = find_datasets(path, settings.subset)
    groups = {frame.group for each in found for frame in each.frames}
    datasets = [_labelled(each) for each in found if each.labelled]
    if not datasets:
        raise InputError(
            f"{path} has images but no ground truth. Name a subset that has some, such as training."
        )
    pairings = {name: pairings_for(Listing.of(given), datasets, groups) for name, given in methods.items()}
    plans, unscored = [], []
    for dataset in datasets:
        own = {name: each for name, theirs in pairings.items() for each in theirs if each.dataset is dataset}
        if not own:
            unscored.append(dataset.subset)
            continue
        notes += [*dataset.notes, *_unapplied_edits(dataset)]
        if absent := [name for name in methods if name not in own]:
            notes.append(f"{some(absent)}: no predictions for {dataset.subset}.")
        plans.append(_with_categories(_plan(dataset, own, settings, notes), groups, settings, notes))
    for name, theirs in pairings.items():
        used = set().union(*(each.names for each in theirs))
        if unused := [file for file in theirs[0].listing.names if file not in used]:
            notes.append(
                f"{name}: no frame with ground truth for {counted(len(unused), 'file')}: {some(unused)}."
            )
    if unscored:
        notes.append(f"No predictions for the dataset's {', '.join(unscored)}.")
    return plans


def scored_frames(found: Sequence[Dataset], named: bool, notes: list[str]) -> list[Dataset]:
    """Those with ground truth, and of the test split if it has any. Subsets that were `named` are all kept."""
    chosen = list(found)
    if not named:
        chosen = [each for each in found if each.labelled] or chosen
        chosen = [each for each in chosen if not _is_for_training(each)] or chosen
    if left_out := [each.subset for each in found if not any(each is kept for kept in chosen)]:
        notes.append(f"Left out {some(left_out)}, which --subset would take.")
    return [replace(each, frames=each.labelled or each.frames) for each in chosen]


def _is_for_training(dataset: Dataset) -> bool:
    return any(word.startswith("train") for word in words(dataset.subset))


def _unapplied_edits(dataset: Dataset) -> Iterator[str]:
    """Of our own scenes, whose editor saves at once but changes the labels only when told to."""
    if dataset.layout != booster.NAME:
        return
    from labeling.scene.editing.edits import are_applied, edited_scenes, load_edits
    from labeling.scene.store import LabelledScene

    own = {frame.group for frame in dataset.frames}
    for out in dataset.folder.parents[:2]:
        with suppress(InputError, OSError):  # scoring needs none of these files
            for name in filter(own.__contains__, edited_scenes(out)):
                scene = LabelledScene.open(out, name)
                if not are_applied(load_edits(scene.edits, scene.pair.left), scene):
                    yield f"The edits of {name} are not in its labels yet. Run `stereorig label apply-edits`."


def _labelled(dataset: Dataset) -> Dataset:
    bare = [frame.name for frame in dataset.frames if "disparity" not in frame.files]
    note = f"{dataset.subset} has no ground truth for {counted(len(bare), 'frame')}: {some(bare)}."
    return replace(dataset, frames=dataset.labelled, notes=dataset.notes + (note,) * bool(bare))


def _plan(
    dataset: Dataset, pairings: Mapping[str, Pairing], settings: EvaluationSettings, notes: list[str]
) -> Plan:
    files = {}
    for method, pairing in pairings.items():
        files[method], passed = pairing.files(wants_depth=settings.monocular == "depth")
        if passed:
            notes.append(f"{method}: passed over {some(passed)}, as other files are likelier.")
        if len(set(files[method].values())) < len(files[method]):
            notes.append(f"{method}: a file that names a scene but no image stands for all its lightings.")
        missing = [frame.name for at, frame in enumerate(dataset.frames) if at not in files[method]]
        if missing and not (settings.allow_missing or pairing.listing.is_one_file):
            raise InputError(
                f"{pairing.listing.given} has no prediction for {len(missing):,} of the "
                f"{counted(len(dataset.frames), 'frame')} of {dataset.subset}. Add them, or pass --allow-missing "
                f"to score the rest.{itemised(missing)}"
            )
    shared = set.intersection(*map(set, files.values()))
    if not shared:
        raise InputError(
            f"{some(list(files))} have no frame in common. Each argument is one method: name its folder, or put "
            "its pattern in quotes."
        )
    missing = [frame.name for at, frame in enumerate(dataset.frames) if at not in shared]
    if missing:
        notes.append(
            f"Scored only {len(shared):,} of the {len(dataset.frames):,} frames of {dataset.subset}. "
            f"A prediction is missing for {some(missing)}."
        )
    order = sorted(shared)
    chosen = {method: [paths[at] for at in order] for method, paths in files.items()}
    return Plan(
        replace(dataset, frames=[dataset.frames[at] for at in order]), chosen, missing, settings.category_ids
    )


def _with_categories(plan: Plan, groups: set[str], settings: EvaluationSettings, notes: list[str]) -> Plan:
    if settings.categories is None:
        return plan
    listing, dataset = Listing.of(str(settings.categories)), plan.dataset
    files, _ = pair_with(listing, dataset, groups).files(wants_maps=False)
    if listing.is_one_file and len(dataset.frames) == 1:
        files = {0: str(Path(listing.given))}
    if not files:
        raise InputError(
            f"No file of {listing.given} is named after a frame of {dataset.subset}, such as "
            f"{dataset.frames[0].name}.png. Name the folder of its id maps."
        )
    if (kind := settings.category_ids) is None:
        kind = kind_of_ids(files, listing.given)
        notes.append(
            f"The ids in {listing.given} were read as '{kind}'. If they are not, give --category-ids."
        )
    frames = [
        replace(
            frame,
            files={
                role: path for role, path in frame.files.items() if role not in ("categories", "cityscapes")
            }
            | ({"categories": files[at]} if at in files else {}),
        )
        for at, frame in enumerate(dataset.frames)
    ]
    return replace(plan, dataset=replace(dataset, frames=frames), category_ids=kind)
