"""From views of a board to a rig's cameras: each lens alone, then all together, then the checks."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from calibration.boards.boards import Board
from calibration.cameras import Camera
from calibration.solving import trust
from calibration.solving.adjustment import Adjusted, adjust
from calibration.solving.intrinsics import LensFit, alternatives, fit_lenses
from calibration.solving.linking import link_cameras
from calibration.solving.models import MODELS, LensModel, folds_inside_image
from calibration.solving.views import Views, choose_views, seen_by
from foundation.errors import Refusal
from foundation.progress import Progress, no_progress

_MOST_FRAMES_BLAMED = 6
_PAIRING_ADVICE = (
    "Check that files with one number were taken together, that the board was still unless the cameras "
    "share a trigger, and that no camera moved on the rig."
)


@dataclass(frozen=True)
class Solution:
    joint: Adjusted
    views: Views  # those used, numbered alike in every camera
    evidence: dict[str, trust.CameraEvidence]
    pairs: list[trust.PairEvidence]
    notes: list[str]

    @property
    def cameras(self) -> dict[str, Camera]:
        return self.joint.cameras


def solve_cameras(
    found: Views,
    board: Board,
    sizes_px: Mapping[str, tuple[int, int]],
    models: Sequence[LensModel] = MODELS,
    progress: Progress = no_progress,
) -> Solution:
    """Calibrate the cameras of `sizes_px`, in the first one's frame, or raise `Refusal` with advice."""
    views = choose_views(found, board, sizes_px)
    tried, rejected = {}, {}
    for done, (name, size_px) in enumerate(sizes_px.items()):
        progress("Fitting lenses", done, len(sizes_px))
        tried[name], rejected[name] = _fit_alone(name, seen_by(views, name), board, size_px, models)
    progress("Fitting lenses", len(sizes_px), len(sizes_px))

    fits, joint, views = _fit_together(tried, _without(views, rejected), board)

    evidence = {
        name: trust.camera_evidence(fit, tried[name], joint, views, rejected[name])
        for name, fit in fits.items()
    }
    notes = [note for name, fit in fits.items() for note in trust.cautions(fit, evidence[name])]
    return Solution(joint, views, evidence, list(trust.pair_evidence(joint, views)), notes)


def _fit_alone(
    name: str, views: Views, board: Board, size_px: tuple[int, int], models: Sequence[LensModel]
) -> tuple[list[LensFit], list[int]]:
    trust.check_view_count(name, len(views))
    fits = fit_lenses(name, views, board.corners, size_px, models)
    rejected = fits[0].outliers()
    if rejected:
        trust.check_view_count(name, len(views) - len(rejected))
        fits = fit_lenses(name, _without(views, {name: rejected}), board.corners, size_px, models)
    trust.check_lens(fits[0])
    return fits, rejected


def _without(views: Views, rejected: Mapping[str, list[int]]) -> Views:
    kept = {
        frame: {name: found for name, found in view.items() if frame not in rejected[name]}
        for frame, view in views.items()
    }
    return {frame: view for frame, view in kept.items() if view}


def _fit_together(
    tried: Mapping[str, list[LensFit]], views: Views, board: Board
) -> tuple[dict[str, LensFit], Adjusted, Views]:
    """The joint fit moves each lens a little. One that then folds gives way to the next best."""
    fits = {name: ranked[0] for name, ranked in tried.items()}
    fallbacks = {
        name: alternatives(ranked, seen_by(views, name), board.corners) for name, ranked in tried.items()
    }
    while True:
        joint, agreed = _adjust_rig(fits, views, board)
        if trust.worst_disagreement(joint, fits, views) is not None:
            raise _disagreement(joint, fits, views, board)
        folded = next((name for name, camera in joint.cameras.items() if folds_inside_image(camera)), None)
        if folded is None:
            return fits, joint, agreed
        fallback = next(fallbacks[folded], None)
        if fallback is None:
            raise trust.folding_refusal(fits[folded])
        fits[folded] = fallback


def _adjust_rig(fits: Mapping[str, LensFit], views: Views, board: Board) -> tuple[Adjusted, Views]:
    start, agreed = link_cameras(fits, views, board)
    return adjust(start, agreed, board.corners, {name: fit.model for name, fit in fits.items()}), agreed


def _disagreement(joint: Adjusted, fits: Mapping[str, LensFit], views: Views, board: Board) -> Refusal:
    """Names the frames at fault, if the rest agree without them."""
    together_px = max(joint.rms_px(name) for name in fits)
    alone_px = max(fit.alone.rms_px(name) for name, fit in fits.items())
    most_blamed = min(sum(len(view) > 1 for view in views.values()) // 3, _MOST_FRAMES_BLAMED)
    blamed: list[int] = []
    with suppress(Refusal):  # dropping a frame may break the chain of shared views
        while (worst := trust.worst_disagreement(joint, fits, views)) is not None and len(
            blamed
        ) < most_blamed:
            blamed.append(worst)
            views = {frame: view for frame, view in views.items() if frame != worst}
            joint, _ = _adjust_rig(fits, views, board)
        if worst is None:
            return Refusal(
                f"The cameras disagree about where the board is in frame{'s' * (len(blamed) > 1)} "
                f"{', '.join(map(str, sorted(blamed)))}. {_PAIRING_ADVICE} The other frames agree: choose "
                "them with --frames."
            )
    return Refusal(
        f"The cameras disagree about where the board is: {together_px:.1f} px RMS together, against "
        f"{alone_px:.2f} alone. {_PAIRING_ADVICE}"
    )
