"""Labelling still scenes: read, match, clean, smooth, warp, write."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path

from calibration.calibration import Calibration
from calibration.matching.network import StereoNetwork
from calibration.matching.pairs import check_range
from foundation.errors import InputError, Refusal
from foundation.outputs import check_output
from foundation.progress import Progress, no_progress
from labeling.datasets.writing.labels import Split
from labeling.datasets.writing.scenes import relabel_scene, write_scene
from labeling.scene.by_network import estimate_by_network, network_of
from labeling.scene.editing.edits import Edits, load_edits
from labeling.scene.labels import SPACE_TIME, make_labels
from labeling.scene.matching.estimates import Estimates
from labeling.scene.matching.exposures import even_pyramids
from labeling.scene.matching.signatures import ENOUGH_PAIRS
from labeling.scene.matching.spacetime import match_in_space_and_time, row_error_px
from labeling.scene.settings import SceneSettings
from labeling.scene.sources import Reader, SceneSource, scene_source
from labeling.scene.store import COMPUTED, LabelledScene, scenes_in
from rig.recordings.recording import Recording
from rig.sources.native.segments import segment_paths

_LEAST_LABELLED = 0.02
_WORST_ROW_ERROR_PX = 0.4
_WORST_FLICKER = 0.05


def label_scenes(
    recordings: Recording | Sequence[Recording],
    out: str | PathLike[str],
    calibration: Calibration | None = None,
    settings: SceneSettings | None = None,
    *,
    name: str | None = None,
    frames: str | None = None,
    split: Split | None = None,
    test: Sequence[str] = (),
    verify: bool = True,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[LabelledScene]:
    """Add scenes to the dataset at `out`. Its other scenes stay as they are, and so do all edits.

    All go into `split`. Or else those that `test` names go into the test split, and the rest into training.
    """
    recordings = [recordings] if isinstance(recordings, Recording) else recordings
    settings, out = settings or SceneSettings(), Path(out)
    sources = [scene_source(each, calibration, name, frames, verify) for each in recordings]
    splits = _splits([each.name for each in sources], split, test)
    planned = [
        _planned(source, out, settings, own, overwrite) for source, own in zip(sources, splits, strict=True)
    ]
    network = network_of(settings)
    return [
        _label(source, scene, settings, network, overwrite, progress)
        for source, scene in zip(sources, planned, strict=True)
    ]


def apply_edits(
    out: str | PathLike[str], name: str, progress: Progress = no_progress, edits: Edits | None = None
) -> LabelledScene:
    """Write a scene's labels again from what was computed and from edits, by default its saved ones."""
    progress("Applying the edits", 0, 2)
    scene = LabelledScene.open(Path(out), name)
    estimates = scene.estimate(0), scene.estimate(1)
    labels = make_labels(scene, estimates, edits or load_edits(scene.edits, scene.pair.left), scene.picture())
    progress("Applying the edits", 1, 2)
    for folder, each in zip(scene.folders, labels.scenes, strict=True):
        relabel_scene(folder, each)
    scene = replace(scene, summary=scene.summary | labels.figures)
    scene.keep_summary(scene.computed)
    return scene


def _splits(names: list[str], split: Split | None, test: Sequence[str]) -> list[Split | None]:
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(
            f"Two scenes have one name among {', '.join(names)}. Label them one by one, with --name."
        )
    if split not in (None, "train", "test") or (split and test):
        raise InputError("Give --split train, --split test, or the test split's scenes with --test.")
    test = [Path(each).name for each in test]  # a shell completes a capture's folder with a slash
    if strangers := [name for name in test if name not in names]:
        raise InputError(f"--test names '{strangers[0]}', and the scenes are {', '.join(names)}.")
    return [("test" if name in test else "train") if test else split for name in names]


def _planned(
    source: SceneSource, out: Path, settings: SceneSettings, split: Split | None, overwrite: bool
) -> LabelledScene:
    """The scene as it will be written, if nothing stands in the way."""
    check_range(settings.min_disparity, settings.max_disparity, source.pair.left.size_px[0])
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name the dataset's folder.")
    if out.is_dir() and segment_paths(out):  # after `label scene captures/*`, with OUT forgotten
        raise InputError(f"{out} is a recording. Name the dataset last.")
    split = split or _earlier_split(out, source.name)
    summary = {
        "scene": source.name,
        "capture_id": journal.manifest.id if (journal := source.recording.journal) else None,
        "split": split,
        "size_px": list(source.pair.left.size_px),
        "pairs": len(source.textured),
        "lightings": list(source.passive),
        "unbalanced": len(source.calibration.rectifications) > 1,
        "method": settings.model.name if settings.model else SPACE_TIME,
        "max_sigma_px": settings.max_sigma_px,
        "smooth": settings.smooth,
        "cloud": settings.cloud,
        "notes": source.notes,
    }
    scene = LabelledScene(out, source.name, source.calibration, summary)
    for folder in (*scene.folders, scene.computed):
        check_output(folder, overwrite, source.recording.paths)
    if source.name in scenes_in(out) and (
        stale := [
            each
            for kind in ("balanced", "unbalanced")
            for part in (".", "train", "test")
            if (each := out / part / kind / source.name).exists() and each not in scene.folders
        ]
    ):
        raise InputError(
            f"{stale[0]} is from an earlier run of this scene, and would keep its old labels. Take it out, or "
            f"label as then: {out / COMPUTED / source.name} has the settings."
        )
    if load_edits(scene.edits, scene.pair.left).checksum != Edits.none(scene.pair.left).checksum:
        with suppress(InputError):  # labelling again is the remedy for a damaged scene
            if LabelledScene.open(out, scene.name).summary.get("capture_id") != summary["capture_id"]:
                source.notes.append(
                    f"The edits in {scene.edits} were made on another capture of this name. Look at them in the "
                    "editor, or delete them if anything has moved."
                )
    return scene


def _earlier_split(out: Path, name: str) -> Split | None:
    """A scene outside the splits of a dataset that has them would be scored as a test scene."""
    splits: list[Split] = ["train", "test"]
    if (out / "balanced" / name).is_dir() or not any((out / each).is_dir() for each in splits):
        return None
    for each in splits:
        if (out / each / "balanced" / name).is_dir():
            return each
    raise InputError(f"{out} is split. Say where '{name}' goes: --split train, or --split test.")


def _label(
    source: SceneSource,
    scene: LabelledScene,
    settings: SceneSettings,
    network: StereoNetwork | None,
    overwrite: bool,
    progress: Progress,
) -> LabelledScene:
    reader = Reader(source, progress)
    if network:
        estimates = estimate_by_network(network, source, settings, progress)
    else:
        estimates, checks = _matched(reader, source, settings, progress)
        scene.summary.update(checks)
        source.notes.extend(_cautions(len(source.textured), checks["row_error_px"], checks["flicker"]))

    progress("Finishing", 0, 2)
    shots = reader.shots(scene.pair)
    first = next(shots)
    labels = make_labels(scene, estimates, load_edits(scene.edits, scene.pair.left), first[0])
    if max(labels.figures["labelled"], labels.figures["matched"] * scene.edits.exists()) < _LEAST_LABELLED:
        raise Refusal(
            f"Only {labels.figures['labelled']:.1%} of '{scene.name}' could be labelled, so nothing was written. "
            "Check that the calibration is this rig's, that left and right are not swapped, that the texture "
            "changes from pair to pair, and that --max-sigma and any range of disparities leave room."
        )
    progress("Finishing", 1, 2)
    images = [chain([first], shots), *(reader.shots(each.pair) for each in labels.scenes[1:])]
    scene.summary.update(labels.figures)
    with scene.keeping(estimates):
        for each, own in zip(labels.scenes, images, strict=True):
            write_scene(
                scene.out, scene.name, replace(each, images=own), split=scene.split, overwrite=overwrite
            )
    return scene


def _matched(
    reader: Reader, source: SceneSource, settings: SceneSettings, progress: Progress
) -> tuple[Estimates, dict[str, float]]:
    left, right, flicker = even_pyramids(lambda side: reader.brightness(source.pair.views[side]))
    estimates = match_in_space_and_time(left, right, settings.min_disparity, settings.max_disparity, progress)
    rows_apart_px = row_error_px(left[0], right[0], estimates[0].disparity)
    return estimates, {"row_error_px": rows_apart_px, "flicker": flicker}


def _cautions(pairs: int, row_error: float, flicker: float) -> Iterator[str]:
    if pairs < ENOUGH_PAIRS:
        yield f"With fewer than {ENOUGH_PAIRS} pairs, edges are wider and thin things are lost. 20 are plenty."
    if row_error > _WORST_ROW_ERROR_PX:
        yield (
            f"The rectified rows are {row_error:.1f} px apart, so the calibration no longer holds and depths "
            "will be off. Calibrate again."
        )
    if flicker > _WORST_FLICKER:
        yield (
            f"The cameras' brightness differs by up to {flicker:.0%} from pair to pair, which was evened out. "
            "Fix the exposure and gain, at whole frames of the projectors."
        )
