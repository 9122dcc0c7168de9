"""What the terminal and the report both say of a calibration."""

from collections.abc import Iterator

from calibration.solving.trust.pairs import PairEvidence
from rig.jobs.calibrate_cameras import CalibratedCameras


def camera_facts(result: CalibratedCameras, name: str) -> Iterator[str]:
    camera, evidence = result.calibration.cameras[name], result.cameras[name]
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
        yield ", ".join(f"{key} {value:.2f} ± {std:.2f}" for (key, std), value in values)
        yield "projection uncertain by {covered:.2f} px where the board went, {worst:.2f} px at worst".format(
            **evidence.projection_std_px
        )
    if evidence.next_view:
        yield f"best next view ({evidence.next_view.gain:.0%} less uncertainty): {evidence.next_view.advice}"


def pair_text(pair: PairEvidence) -> str:
    return (
        f"baseline {pair.baseline_m * 1000:.2f} ± {pair.baseline_std_m * 1000:.2f} mm, turned "
        f"{pair.rotation_deg:.2f} ± {pair.rotation_std_deg:.2f}°, {pair.shared_views} shared views"
    )


def rig_facts(result: CalibratedCameras) -> Iterator[str]:
    shape = result.summary["board_shape"]
    misprint = (
        f", and its print is off by up to {shape['misprint_m'] * 1000:.2f} mm" if shape["misprint_m"] else ""
    )
    yield f"The board is {shape['height_m'] * 1000:.2f} mm out of flat{misprint}."
    if result.row_error_px is not None:
        names = " and ".join(result.calibration.rectifications[0].pair)
        yield f"Rectified rows of {names} agree to {result.row_error_px:.3f} px RMS."
