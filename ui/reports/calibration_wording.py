"""What the terminal and the report both say of a calibration."""

from collections.abc import Iterator
from math import floor, log10

from calibration.solving.trust.pairs import PairEvidence
from rig.jobs.calibrate_cameras import CalibratedCameras


def camera_facts(result: CalibratedCameras, name: str) -> Iterator[str]:
    camera, evidence = result.solution.cameras[name], result.cameras[name]
    yield f"{camera.size_px[0]} x {camera.size_px[1]}, model {evidence.model}{' (held)' * evidence.held}"
    yield (
        f"board found in {result.boards_found[name]} of {result.frames_searched} frames, "
        f"{len(evidence.frames)} used, covering {evidence.coverage:.0%} of the image"
    )
    strays = len(evidence.rejected_corners)
    rejected = f", {strays} corner{'s' * (strays > 1)} rejected" if strays else ""
    yield f"error {evidence.rms_px:.3f} px RMS{rejected}; {evidence.left_out_px:.3f} px on left-out views"
    if not evidence.held:
        values = zip(evidence.std_px.items(), camera.intrinsics, strict=False)
        yield ", ".join(f"{key} {_measured(value, std)}" for (key, std), value in values)
        yield "projection uncertain by {covered:.3f} px where the board went, {worst:.2f} px at worst".format(
            **evidence.projection_std_px
        )
    if evidence.next_view:
        yield f"best next view ({evidence.next_view.gain:.0%} less uncertainty): {evidence.next_view.advice}"


def shown_pairs(result: CalibratedCameras) -> list[PairEvidence]:
    """Those that share views, and each camera with the first. A large rig has hundreds of others."""
    first = next(iter(result.cameras))
    return [pair for pair in result.pairs if pair.shared_views or first in pair.cameras]


def pair_text(pair: PairEvidence) -> str:
    return (
        f"baseline {_measured(pair.baseline_m * 1000, pair.baseline_std_m * 1000)} mm, turned "
        f"{_measured(pair.rotation_deg, pair.rotation_std_deg)}°, {pair.shared_views} shared views"
    )


def rig_facts(result: CalibratedCameras) -> Iterator[str]:
    shape = result.summary["board_shape"]
    misprint = (
        f", and its print is off by up to {shape['misprint_m'] * 1000:.2f} mm"
        if shape["misprint_m"] > 1e-5
        else ""
    )
    yield f"The board is {shape['height_m'] * 1000:.2f} mm out of flat{misprint}."
    if result.row_error_px is not None:
        names = " and ".join(result.calibration.rectifications[0].pair)
        yield f"Rectified rows of {names} agree to {result.row_error_px:.3f} px RMS."


def _measured(value: float, std: float) -> str:
    """To the second digit of the standard deviation."""
    places = min(max(1 - floor(log10(std + 1e-9)), 0), 4)
    return f"{value:.{places}f} ± {std:.{places}f}"
