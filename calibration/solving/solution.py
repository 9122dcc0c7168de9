"""From views of a board to a rig's cameras: each lens alone, then all together, then the checks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.boards.boards import Board
from calibration.cameras import Camera
from calibration.solving.adjustment import ROUGHLY, Adjusted, Estimate, adjust, adjust_unfolded, rms
from calibration.solving.intrinsics import Candidate, fit_alone, rank_models
from calibration.solving.linking import link_cameras
from calibration.solving.models import MODELS, LensModel, folds_inside_image, model_of
from calibration.solving.residuals.discs import true_centres
from calibration.solving.residuals.shape import BoardShape, board_shape
from calibration.solving.trust import checks, outliers
from calibration.solving.trust.evidence import CameraEvidence, History, camera_evidence
from calibration.solving.trust.left_out import clearly_better, comparable_errors, left_out_misses
from calibration.solving.trust.pairs import PairEvidence, pair_evidence
from calibration.solving.trust.projection import UncertaintyMap
from calibration.solving.views import Shot, Views, frames_of, seen_by
from foundation.arrays import Floats
from foundation.errors import Refusal
from foundation.progress import Progress, no_progress

_NEARLY_AS_GOOD = 1.25  # in left-out error
_SUSPECT_ERROR = 0.0005  # in image diagonals: above it, a lens that the user chose is compared with others
_FAR_BETTER = 2
_SUSPECT_MISPRINT = 0.004  # of the board's diagonal. Real prints are within half of it.


@dataclass(frozen=True)
class Solution:
    joint: Adjusted  # its views are those used, numbered alike in every camera
    evidence: dict[str, CameraEvidence]
    maps: dict[str, UncertaintyMap]  # of the lenses that were fitted
    pairs: list[PairEvidence]
    notes: list[str]

    @property
    def cameras(self) -> dict[str, Camera]:
        return self.joint.cameras


def solve_cameras(
    views: Views,
    board: Board,
    sizes_px: Mapping[str, tuple[int, int]],
    models: Sequence[LensModel] = MODELS,
    held: Mapping[str, Camera] | None = None,
    shapes: Sequence[str] = ("bent", "warped"),
    progress: Progress = no_progress,
) -> Solution:
    """Calibrate the cameras of `sizes_px`, in the first one's frame, or raise `Refusal` with advice.

    Cameras in `held` keep those lenses. A later one of `shapes` has to earn its place.
    """
    held, plain = held or {}, board_shape(shapes[0], board.corners)
    ranked, alone, lens_notes = {}, {}, []
    for done, (name, size_px) in enumerate(sizes_px.items()):
        progress("Solving", done, len(sizes_px) + 2)
        ranked[name], alone[name] = _fit_lens(
            name, seen_by(views, name), plain, size_px, models, held.get(name)
        )
        if len(ranked[name]) < len(MODELS):
            lens_notes += _compared_with_others(alone[name], name, seen_by(views, name), name in held)
        if board.centres:
            fit = alone[name]
            centres = true_centres(fit.views, name, fit.cameras[name], fit.T_rig_board, board.corners)
            alone[name] = adjust(fit, centres, held, settled=ROUGHLY)
    progress("Solving", len(sizes_px), len(sizes_px) + 2)
    rough, unpaired = _fit_rig(alone, board, plain, held)
    progress("Solving", len(sizes_px) + 1, len(sizes_px) + 2)
    shaped, left_out = _choose_shape(rough, [board_shape(name, board.corners) for name in shapes], held)
    for name in shaped.cameras:
        if name not in held:
            checks.check_determined(shaped, name)
    kept, strays = outliers.without_stray_corners(shaped, board)
    joint = _fit_unfolded(shaped, kept, ranked, held)
    if joint.continued or any(strays.values()) or _models_changed(shaped, joint):
        left_out = left_out_misses(
            joint, kept, lambda at, part: adjust_unfolded(at, part, held), shaped.views
        )
    for name in joint.cameras:
        checks.check_error(joint, name)

    histories = {
        name: History(
            frames_of([shot for shot in seen_by(views, name) if name not in kept.get(shot, ())]),
            strays[name],
            rms(np.concatenate(list(left_out[name].values()))),
            {each.model.name: each.left_out_px for each in ranked[name]},
        )
        for name in joint.cameras
    }
    evidence, maps = camera_evidence(joint, histories)
    progress("Solving", len(sizes_px) + 2, len(sizes_px) + 2)
    notes = lens_notes + _notes(joint, evidence, unpaired)
    return Solution(joint, evidence, maps, list(pair_evidence(joint)), notes)


def _fit_lens(
    name: str,
    views: Views,
    shape: BoardShape,
    size_px: tuple[int, int],
    models: Sequence[LensModel],
    given: Camera | None,
) -> tuple[list[Candidate], Adjusted]:
    """The models in order of merit, and the first one's fit to the views that were not misread."""
    held = given is not None
    checks.check_view_count(name, len(frames_of(views)), held)
    ranked = [] if held else rank_models(name, views, shape, size_px, models)
    alone = fit_alone(name, given or ranked[0].fitted.cameras[name], views, shape, held)
    if misread := outliers.misread_views(alone, name):
        sound = {shot: view for shot, view in alone.views.items() if shot not in misread}
        checks.check_view_count(name, len(frames_of(sound)), held)
        alone = adjust(alone, sound, [name] * held, settled=ROUGHLY)
    if not held:
        checks.check_tilt(alone, name)
    return ranked, alone


def _compared_with_others(alone: Adjusted, name: str, views: Views, held: bool) -> list[str]:
    """A note if another lens fits better than the user's, and a refusal if far better.

    A robust fit would otherwise pass off a wrong lens by rejecting the corners that show it up.
    """
    camera = alone.cameras[name]
    error_px = float(np.mean(np.linalg.norm(np.concatenate(list(alone.misses_px[name].values())), axis=1)))
    if len(views) < checks.LEAST_VIEWS or not (held or error_px > _SUSPECT_ERROR * np.hypot(*camera.size_px)):
        return []
    best = rank_models(name, views, alone.shape, camera.size_px, MODELS)[0]
    what, advice = (
        ("The lens that is held", "Calibrate without --hold-intrinsics")
        if held
        else ("The model", "Use --model auto")
    )
    finding = (
        f"{what} misses the corners of '{name}' by {error_px:.2f} px, where a fit of {best.model.name} "
        f"misses by {best.left_out_px:.2f}."
    )
    if error_px > _FAR_BETTER * best.left_out_px + 0.05:
        raise Refusal(f"{finding} {advice}.")
    return [finding] if error_px > _NEARLY_AS_GOOD * best.left_out_px + 0.02 else []


def _fit_rig(
    alone: Mapping[str, Adjusted], board: Board, shape: BoardShape, held: Collection[str]
) -> tuple[Adjusted, list[Shot]]:
    """All cameras together, and the shots left out because the cameras disagree about them."""
    shots = sorted({shot for fit in alone.values() for shot in fit.views})
    unpaired: list[Shot] = []
    while True:
        views = {
            shot: {name: fit.views[shot][name] for name, fit in alone.items() if shot in fit.views}
            for shot in shots
            if shot not in unpaired
        }
        start, agreed = link_cameras(alone, views, board, shape)
        joint = adjust(start, agreed, held, settled=ROUGHLY)
        blamed = outliers.disagreeing_views(joint, alone, unpaired)
        if not blamed:
            return joint, unpaired
        unpaired += blamed


def _choose_shape(
    rough: Adjusted, shapes: list[BoardShape], held: Collection[str]
) -> tuple[Adjusted, dict[str, dict[Shot, Floats]]]:
    """The fit with the plainest board that no other clearly beats, and its left-out misses."""

    def fit(start: Estimate, views: Views) -> Adjusted:
        return adjust(start, views, held, settled=ROUGHLY)

    starts = [rough, *(Estimate(rough.cameras, rough.T_rig_board, shape) for shape in shapes[1:])]
    misses = [left_out_misses(start, rough.views, fit) for start in starts]
    by_camera = [comparable_errors([each[name] for each in misses]) for name in rough.cameras]
    errors = [np.concatenate(each) for each in zip(*by_camera, strict=True)]
    best = 0
    for index in range(1, len(shapes)):
        best = index if clearly_better(errors[index], errors[best]) else best
    return fit(starts[best], rough.views) if best else rough, misses[best]


def _fit_unfolded(
    start: Estimate, views: Views, ranked: Mapping[str, list[Candidate]], held: Collection[str]
) -> Adjusted:
    """A lens that cannot be kept from folding gives way to the next model that is nearly as good."""
    fallbacks = {
        name: iter(
            [each for each in models[1:] if each.left_out_px <= _NEARLY_AS_GOOD * models[0].left_out_px]
        )
        for name, models in ranked.items()
    }
    while True:
        joint = adjust_unfolded(start, views, held)
        name = next(
            (n for n, camera in joint.cameras.items() if n not in held and folds_inside_image(camera)), None
        )
        if name is None:
            return joint
        fallback = next(fallbacks[name], None)
        if fallback is None:
            raise Refusal(
                f"Model {ranked[name][0].model.name} folds back inside the image of '{name}', so its edge would "
                "be wrong. Add views with the board in the image's corners, or use another --model."
            )
        camera = replace(fallback.fitted.cameras[name], T_rig_sensor=joint.cameras[name].T_rig_sensor)
        start = Estimate(joint.cameras | {name: camera}, joint.T_rig_board, joint.shape)


def _models_changed(before: Estimate, after: Estimate) -> bool:
    return any(model_of(camera) != model_of(after.cameras[name]) for name, camera in before.cameras.items())


def _notes(joint: Adjusted, evidence: Mapping[str, CameraEvidence], unpaired: list[Shot]) -> list[str]:
    notes = []
    if unpaired:
        notes.append(
            f"Left out {outliers.frames_text(frames_of(unpaired))}, in which the cameras disagree about where "
            "the board is. Were those images taken together?"
        )
    if joint.shape.misprint_m > _SUSPECT_MISPRINT * np.linalg.norm(np.ptp(joint.shape.nominal, axis=1)):
        notes.append(
            f"The board is up to {joint.shape.misprint_m * 1000:.1f} mm from its description, so the baseline's "
            "scale is in doubt. Measure the print across and down, and correct --board."
        )
    if any(each.held for each in evidence.values()):
        notes.append("The stated uncertainties take the lenses that were held as exact.")
    for name, each in evidence.items():
        if misread := sorted(set(each.rejected_frames) - set(frames_of(unpaired))):
            notes.append(
                f"'{name}': left out {outliers.frames_text(misread)}, in which the board fits badly."
            )
        if name in joint.continued:
            notes.append(
                f"'{name}': past the last corner seen, the lens is continued smoothly so that it does not fold."
            )
    return notes
