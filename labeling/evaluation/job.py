"""Score one or more methods on a dataset, a few frames at a time."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from foundation.cores import each_with_progress
from foundation.errors import InputError
from foundation.progress import Progress, no_progress
from labeling.evaluation.plans import Plan, make_plans
from labeling.evaluation.predictions.pairing import MOST_NAMED, counted, itemised, some
from labeling.evaluation.predictions.reading import Prediction, read_prediction, resized
from labeling.evaluation.results import Evaluation, FrameScore, Scores
from labeling.evaluation.scoring import metrics
from labeling.evaluation.scoring.tally import Tally, Truth, depth_sums, tally
from labeling.evaluation.settings import EvaluationSettings
from labeling.evaluation.truth import TruthReader, quartered

Location = str | os.PathLike[str]
_ON_THE_ROAD = ("stereorig", "kitti2012", "kitti2015", "drivingstereo")
_LARGE_BLOCK_BYTES = 30 * 2**20  # glibc adapts up to 32 MiB
_EXTRAS = {
    "non-occluded mask": ("non_occluded", "non_occluded_disparity"),
    "foreground map": ("foreground",),
    "material map": ("materials",),
    "category map": ("categories", "cityscapes"),
}


@dataclass
class _Outcome:
    """Of one frame."""

    tallies: dict[tuple[str, str], Tally] = field(default_factory=dict)  # by size and method
    remarks: list[tuple[str, str]] = field(default_factory=list)  # what was odd, and of which frame
    problems: list[str] = field(default_factory=list)


@dataclass
class _Running:
    """Of one method at one size."""

    total: Tally = field(default_factory=Tally)
    means: metrics.FrameMeans = field(default_factory=metrics.FrameMeans)
    frames: list[FrameScore] = field(default_factory=list)

    def add(self, position: int, frame: Tally) -> None:
        if regions := metrics.region_figures(frame):
            self.total.add(frame)
            self.means.add(regions)
            pixels, *figures = (regions["all"][name] for name in FrameScore._fields[1:])
            self.frames.append(FrameScore(position, int(pixels), *figures))


def evaluate(
    predictions: Location | Sequence[Location] | Mapping[str, Location],
    dataset: Location,
    settings: EvaluationSettings | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """`predictions` has a folder, pattern or file for each method, by name where it is a mapping."""
    settings, notes = settings or EvaluationSettings(), list[str]()
    plans = make_plans(named_methods(predictions), dataset, settings, notes)
    _keep_freed_memory()
    scores = [each for plan in plans for each in _score(plan, settings, progress, notes)]
    return Evaluation(str(dataset), settings, scores, list(dict.fromkeys(notes)))


def named_methods(predictions: Location | Sequence[Location] | Mapping[str, Location]) -> dict[str, str]:
    """A method with no name takes as much of its path's end as tells it from the others."""
    if not predictions:
        raise InputError("There are no predictions to score. Name a folder of them.")
    if isinstance(predictions, Mapping):
        return {name: str(path) for name, path in predictions.items()}
    given = [str(predictions)] if isinstance(predictions, str | os.PathLike) else list(map(str, predictions))
    parts = [Path(os.path.normpath(Path(path).absolute())).parts for path in given]
    for count in range(1, max(map(len, parts)) + 1):
        names = ["/".join(each[-count:]) for each in parts]
        if len(set(names)) == len(names) and not any(name.startswith("*") for name in names):
            return dict(zip(names, given, strict=True))
    raise InputError(f"The same predictions are named twice among {some(given)}. Leave one out.")


def compared(scores: Scores, position: int, settings: EvaluationSettings) -> tuple[Truth, Prediction]:
    """One frame's maps as they were scored at full size, to be looked at."""
    plan = scores.plan
    truth = TruthReader(settings).read(plan.dataset.frames[position], plan.category_ids)
    return truth, read_prediction(Path(plan.files[scores.method][position]), truth, plan.dataset, settings)


def _keep_freed_memory() -> None:
    """Once glibc has freed a large block it keeps smaller ones. Fresh pages cost a third of a frame's time."""
    np.empty(_LARGE_BLOCK_BYTES, np.uint8)


def _score(
    plan: Plan, settings: EvaluationSettings, progress: Progress, notes: list[str]
) -> Iterator[Scores]:
    reader, dataset = TruthReader(settings), plan.dataset
    running = {(size, method): _Running() for size in plan.sizes(settings) for method in plan.files}
    remarks: dict[str, list[str]] = {}
    problems: list[str] = []

    def work(position: int) -> _Outcome:
        return _score_frame(plan, position, reader, settings)

    outcomes = each_with_progress(work, range(len(dataset.frames)), f"Scoring {dataset.subset}", progress)
    for position, outcome in enumerate(outcomes):
        if len(problems := problems + outcome.problems) >= MOST_NAMED:
            break
        for key, frame_tally in outcome.tallies.items():
            running[key].add(position, frame_tally)
        for sentence, file in outcome.remarks:
            remarks.setdefault(sentence, []).append(file)
    if problems:
        count = f"{'At least ' * (len(problems) >= MOST_NAMED)}{len(problems)}"
        raise InputError(
            f"{count} files cannot be scored:{itemised(problems)}" if problems[1:] else problems[0]
        )
    notes += [
        f"{counted(len(files), 'file')} {sentence}: {some(files)}." for sentence, files in remarks.items()
    ]
    notes += _partial_extras(plan)
    for (size, method), sums in running.items():
        if not sums.frames:
            raise InputError(f"{dataset.subset} has no known pixel at {size} size. Name other ground truth.")
        regions = sums.means.figures() if settings.average == "frames" else metrics.region_figures(sums.total)
        curve = metrics.ard_percent(sums.total)
        notes += _gd_notes(plan, curve, settings)
        yield Scores(method, size, regions, curve, metrics.mr_percent(sums.total), sums.frames, plan)


def _score_frame(plan: Plan, position: int, reader: TruthReader, settings: EvaluationSettings) -> _Outcome:
    outcome, frame = _Outcome(), plan.dataset.frames[position]
    try:
        full = reader.read(frame, plan.category_ids)
    except InputError as error:
        return _Outcome(problems=[str(error)])
    truths = {size: quartered(full) if size == "quarter" else full for size in plan.sizes(settings)}
    for method, paths in plan.files.items():
        try:
            prediction = read_prediction(Path(paths[position]), full, plan.dataset, settings)
        except InputError as error:
            outcome.problems.append(str(error))
            continue
        for remark, detail in prediction.remarks.items():
            outcome.remarks.append((f"of {method} {remark}", frame.name + f" ({detail})" * bool(detail)))
        for size, truth in truths.items():
            holed, filled = (
                resized(each, truth.disparity.shape) for each in (prediction.disparity, prediction.filled)
            )
            sums = outcome.tallies[size, method] = tally(truth, holed, filled)
            if settings.monocular:
                sums.monocular = depth_sums(truth, filled)
    if outcome.tallies and not next(iter(outcome.tallies.values())).zones.any():
        outcome.remarks.append(("of ground truth with no known pixel, left out", frame.name))
    if full.geometry is None and plan.dataset.layout in _ON_THE_ROAD:
        outcome.remarks.append(
            (
                "of ground truth with no calibration, left out of ARD and GD (see --focal and --baseline)",
                frame.name,
            )
        )
    return outcome


def _partial_extras(plan: Plan) -> Iterator[str]:
    frames = plan.dataset.frames
    for extra, roles in _EXTRAS.items():
        lacking = [frame.name for frame in frames if not any(role in frame.files for role in roles)]
        if 0 < len(lacking) < len(frames):
            yield f"Figures that need a {extra} leave out {counted(len(lacking), 'frame')} with none: {some(lacking)}."


def _gd_notes(plan: Plan, curve: Mapping[int, float], settings: EvaluationSettings) -> list[str]:
    empty = [str(depth_m) for depth_m in metrics.GD_DEPTHS_M if depth_m not in curve]
    if 0 < len(empty) < len(metrics.GD_DEPTHS_M) and on_the_road(plan, settings):
        return [
            f"GD of {plan.dataset.subset} leaves out {', '.join(empty)} m, where there is no ground truth."
        ]
    return []


def on_the_road(plan: Plan, settings: EvaluationSettings) -> bool:
    """Whether DrivingStereo's metrics of range mean anything, as they do not in a room."""
    return plan.dataset.layout in _ON_THE_ROAD or settings.focal_px is not None
