"""Loading a calibration of any tool, and saving one of ours. docs/calibration-files.md has the formats."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from calibration.calibration import Calibration
from calibration.formats.native import calibration_from_json, calibration_to_json
from foundation.outputs import new_file

__all__ = ["calibration_from_json", "calibration_to_json", "load_calibration", "save_calibration"]


def load_calibration(
    path: str | PathLike[str],
    *,
    size_px: tuple[int, int] | Mapping[str, tuple[int, int]] | None = None,
    unit: str | None = None,
    model: str | None = None,
    images: str | None = None,
) -> Calibration:
    """Read a file, folder or tarball of stereorig, KITTI, DrivingStereo, ROS, Kalibr, OpenCV or mrcal.

    The options are those of `stereorig convert`, for facts that a file does not state. What was left out
    of another tool's file is told in `.evidence["imported"]["notes"]`.
    """
    # Every source imports this module, and few need the other tools' readers.
    from calibration.formats.facts import Facts
    from calibration.formats.reading import of_images, read_calibration

    return of_images(read_calibration([Path(path)], Facts(size_px, unit, model, images)).calibration, images)


def save_calibration(calibration: Calibration, path: str | PathLike[str], overwrite: bool = False) -> None:
    """Write a calibration file, whole or not at all."""
    with new_file(Path(path), overwrite) as draft:
        draft.write_text(calibration_to_json(calibration), encoding="utf-8")
