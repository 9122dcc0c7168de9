"""From what matching gave and what a person changed, to the maps of Booster's layout."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibration.files import calibration_to_json
from foundation.arrays import Floats32, Mask, Pixels
from foundation.compiled import on_all_cores
from labeling.datasets.disparity_files import encode_disparity
from labeling.datasets.writing.labels import Scene
from labeling.scene.editing.edits import Edits
from labeling.scene.finishing.cleaning import LEFT_RIGHT_PX, agrees_with, cleaned, seen_by_both
from labeling.scene.finishing.cloud import ply_file
from labeling.scene.finishing.planes import Plane, plane_residuals
from labeling.scene.finishing.smoothing import smoothed
from labeling.scene.finishing.warping import in_sight, warped_classes, warped_disparity
from labeling.scene.matching.estimates import Estimates
from labeling.scene.store import LabelledScene

SPACE_TIME = "space-time"
_UNKNOWN = np.float32(np.nan)


@dataclass(frozen=True)
class Labels:
    scenes: list[Scene]  # balanced, then any unbalanced; without images
    figures: dict[str, Any]


def make_labels(scene: LabelledScene, estimates: Estimates, edits: Edits, picture: Pixels) -> Labels:
    summary, pair = scene.summary, scene.pair
    left, right = trusted(scene, estimates, edits)
    if (removed := edits.removed > 0).any():
        gone, kept = (
            agrees_with(-right, -_within(left, each), LEFT_RIGHT_PX) for each in (removed, ~removed)
        )
        left[removed] = right[gone & ~kept] = np.nan
    unfiltered = left
    if summary["smooth"]:
        left, right = smoothed(left, estimates[0].variance), smoothed(right, estimates[1].variance)
    masks = seen_by_both(left, right)

    extras = {"calibration.json": calibration_to_json(scene.calibration).encode()}
    scenes = [Scene(pair, (), left, right, *masks, edits.materials, dict(extras))]
    scenes += [
        _warped(scenes[0], Scene(other, (), extras=extras)) for other in scene.calibration.rectifications[1:]
    ]
    extras = extras | {
        f"var_{number}.npy": encode_disparity(np.where(np.isnan(labels), 0, each.variance), ".npy")
        for number, labels, each in (("00", left, estimates[0]), ("02", right, estimates[1]))
    }
    extras |= {"cloud.ply": ply_file(left, picture, pair)} if summary["cloud"] else {}
    scenes[0] = replace(scenes[0], extras=extras)

    known = np.isfinite(left)
    sample = np.s_[:: 1 + known.size // 10**6]
    figures = {
        "labelled": _share(known),
        "labelled_right": _share(np.isfinite(right)),
        "non_occluded": _share(masks[0]),
        "matched": _share(np.isfinite(estimates[0].disparity)),
        "removed_by_hand": _share(removed),
        "edits_checksum": edits.checksum,
        "edited_max_sigma_px": edits.max_sigma_px,
        "materials": [_share(edits.materials == number) for number in range(4)],
        "disparity_px": [float(np.nanmin(left)), float(np.nanmax(left))] if known.any() else None,
        "median_sigma_px": _median_sigma(estimates[0].variance[sample][known[sample]]),
        "planes": _plane_figures(plane_residuals(left, unfiltered, edits.planes)),
    }
    return Labels(scenes, figures)


def trusted(scene: LabelledScene, estimates: Estimates, edits: Edits) -> tuple[Floats32, Floats32]:
    """What automatic cleaning leaves of each view."""
    max_sigma_px = edits.max_sigma_px or scene.summary["max_sigma_px"]
    left, right = on_all_cores(lambda each: cleaned(each.disparity, each.variance, max_sigma_px), estimates)
    if scene.summary["method"] == SPACE_TIME:
        # It measures only what both views see, so any other label is a mismatch.
        left, right = map(_within, (left, right), seen_by_both(left, right), strict=True)
    return left, right


def _within(disparity: Floats32, mask: Mask) -> Floats32:
    return np.where(mask, disparity, _UNKNOWN)


def _share(mask: Mask) -> float:
    return round(np.count_nonzero(mask) / mask.size, 6)


def _median_sigma(variances: Floats32) -> float | None:
    return float(np.sqrt(np.median(variances))) if variances.size else None


def _warped(balanced: Scene, bare: Scene) -> Scene:
    assert (
        balanced.disparity is not None
        and balanced.non_occluded is not None
        and balanced.materials is not None
    )
    views = balanced.pair.left, bare.pair.left
    disparity = warped_disparity(balanced.disparity, balanced.pair, bare.pair)
    seen = warped_classes(balanced.non_occluded.view(np.uint8), *views).view(bool) & in_sight(disparity)
    return replace(
        bare, disparity=disparity, non_occluded=seen, materials=warped_classes(balanced.materials, *views)
    )


def _plane_figures(planes: list[Plane]) -> dict[str, Any]:
    """Drawn regions are known to be flat, so where there are any the mean is theirs."""
    counted = [each for each in planes if each.drawn] or planes
    return {
        "count": len(counted),
        "drawn": any(each.drawn for each in planes),
        "mean_residual_px": float(np.mean([each.residual_px for each in counted])) if counted else None,
        "mean_unfiltered_px": float(np.mean([each.unfiltered_px for each in counted])) if counted else None,
        "regions": [
            vars(each) | {"outlines": [rim.astype(int).tolist() for rim in each.outlines]} for each in planes
        ],
    }
