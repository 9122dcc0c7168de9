"""The checks that stand between a fit and a calibration."""

import numpy as np

from calibration.solving.adjustment import Adjusted
from calibration.solving.models import model_of
from calibration.solving.residuals.corners import lens_block
from foundation.errors import Refusal

LEAST_VIEWS = 4
LEAST_VIEWS_IF_HELD = 2
MORE_VIEWS = "Add views with the board nearer, tilted 20 to 45 degrees each way, and in the image's corners."
_LEAST_TILT_DEG = 10  # between the two most different views
_MOST_ERROR = 0.002  # RMS, in image diagonals
_MOST_DEVIATION = 0.03


def check_view_count(name: str, count: int, held: bool) -> None:
    least = LEAST_VIEWS_IF_HELD if held else LEAST_VIEWS
    if count < least:
        raise Refusal(
            f"'{name}' has {count} distinct view{'s' * (count != 1)} of the board and needs {least}; "
            "15 or more is better. Move and tilt the board between views."
        )


def check_error(fit: Adjusted, name: str) -> None:
    camera, error = fit.cameras[name], fit.rms_px(name)
    if not error <= _MOST_ERROR * np.hypot(*camera.size_px):
        raise Refusal(
            f"Model {model_of(camera).name} misses the corners of '{name}' by {error:.1f} px RMS. Use --model "
            "auto, and check the board's description, that it is stiff, and that all images come from one "
            "camera at one zoom."
        )


def check_tilt(alone: Adjusted, name: str) -> None:
    normals = np.array([pose[:3, 2] for pose in alone.T_rig_board.values()])
    tilt_deg = np.degrees(np.arccos((normals @ normals.T).clip(-1, 1).min()))
    if tilt_deg < _LEAST_TILT_DEG:
        raise Refusal(
            f"The board faces the same way, to within {tilt_deg:.0f} degrees, in every view of '{name}', "
            f"so focal length cannot be told from distance. {MORE_VIEWS}"
        )


def looseness(joint: Adjusted, name: str) -> tuple[float, str]:
    """The largest standard deviation of fx, fy, cx and cy as a share of its own scale, and that in words."""
    camera = joint.cameras[name]
    deviations = np.sqrt(joint.fit.covariance(lens_block(name)).diagonal()[:4])
    # By its focal length alone, a long lens would pass with its centre anywhere in the image.
    shares = deviations / np.repeat(
        np.abs([camera.K[0, 0], min(camera.K[0, 0], np.hypot(*camera.size_px))]), 2
    )
    worst = int(shares.argmax())
    words = (
        f"{('fx', 'fy', 'cx', 'cy')[worst]} is {camera.intrinsics[worst]:.0f} ± {deviations[worst]:.0f} px"
    )
    return float(shares[worst]), words


def check_determined(joint: Adjusted, name: str) -> None:
    share, words = looseness(joint, name)
    if not share <= _MOST_DEVIATION:
        raise Refusal(f"The views of '{name}' do not determine it: {words}. {MORE_VIEWS}")
