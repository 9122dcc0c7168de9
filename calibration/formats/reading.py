"""Reading a calibration of any tool, recognised by what its files hold."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.calibration import Calibration
from calibration.formats.facts import Facts
from calibration.formats.native import calibration_from_json
from calibration.formats.parsing.documents import Document, NoCalibration, documents_in, read_document
from calibration.formats.tools.kalibr import read_kalibr
from calibration.formats.tools.kitti.names import CAM_TO_CAM, IMU_TO_VELO, VELO_TO_CAM
from calibration.formats.tools.kitti.reading import read_drivingstereo, read_kitti
from calibration.formats.tools.mrcal import read_mrcal
from calibration.formats.tools.opencv.reading import read_opencv
from calibration.formats.tools.ros import read_ros
from calibration.rectification import rectification_of, rectified_calibration
from foundation.errors import InputError

OUR_FILE = "calibration.json"
_KNOWN = "Those of stereorig, KITTI, DrivingStereo, ROS, Kalibr, OpenCV and mrcal are read."
# The first that matches gives the format.
_SIGNS = [
    ("stereorig", r'"sensors"\s*:|"T_rig_sensor"'),
    ("mrcal", r"""(?i)['"](lensmodel|imagersize)['"]\s*:"""),
    ("kalibr", r"""(?mi)^[ \t{]*["']?cam0["']?[ \t]*:"""),
    ("ros", r"(?mi)^[ \t]*\[image\]"),
    ("opencv", r"opencv-(nd-)?matrix|<opencv_storage"),
    ("ros", r"(?mi)^[ \t]*(rectification|projection)_matrix[ \t]*:"),
    ("drivingstereo", r"(?mi)^[ \t]*[SKP](_rect)?_10[13][ \t]*:"),
    ("kitti", r"(?m)^[ \t]*((?i:calib_time)[ \t]*:|((?i:P[0-3]|P_rect_0[0-3])|R)[ \t]*:[ \t]*[-+0-9])"),
    ("opencv", r"""(?i)\b(camera_?matrix|mtx|K|M1)["']?[ \t]*:"""),
]
_TOGETHER = [(CAM_TO_CAM, VELO_TO_CAM, IMU_TO_VELO), ("intrinsics.yml", "extrinsics.yml")]


def _read_ours(documents: Sequence[Document], facts: Facts) -> Calibration:
    if "\ufffd" in documents[0].text:
        raise InputError(f"{documents[0].origin} is not UTF-8 text. Save it as UTF-8.")
    return calibration_from_json(documents[0].text, documents[0].origin)


_READERS: dict[str, Callable[[Sequence[Document], Facts], Calibration]] = {
    "stereorig": _read_ours,
    "kitti": read_kitti,
    "drivingstereo": read_drivingstereo,
    "ros": read_ros,
    "kalibr": read_kalibr,
    "opencv": read_opencv,
    "mrcal": read_mrcal,
}
_ONE_FILE = ("stereorig", "drivingstereo", "kalibr")


@dataclass(frozen=True)
class Reading:
    calibration: Calibration
    format: str
    paths: tuple[Path, ...]
    notes: list[str]


def read_calibration(paths: Sequence[Path], facts: Facts) -> Reading:
    """From a file, a folder, a tarball, or several files of one calibration."""
    facts = replace(facts, notes=[])
    found = [each for path in paths for each in _recognised(path, alone=len(paths) == 1, notes=facts.notes)]
    format_, documents = found[0][0], [document for _, document in found]
    if any(each != format_ for each, _ in found) or (format_ in _ONE_FILE and len(found) > 1):
        listed = ", ".join(f"{document.origin} ({each})" for each, document in found[:6])
        raise InputError(f"These are separate calibrations: {listed}. Name one.")
    calibration = _READERS[format_](documents, facts)
    _check_given_sizes(calibration, facts, documents[0].origin)
    if format_ != "stereorig":
        if calibration.unplaced:
            facts.notes.append(
                f"The position of {', '.join(calibration.unplaced)} is not stated, so the cameras can be used "
                "only one by one."
            )
        evidence = {"imported": {"format": format_, "notes": facts.notes}}
        calibration = replace(calibration.from_first(), evidence=evidence)
    return Reading(calibration, format_, (*paths, *(each.path for each in documents)), facts.notes)


def _recognised(path: Path, alone: bool, notes: list[str]) -> list[tuple[str, Document]]:
    documents = documents_in(path)
    if len(documents) == 1 and documents[0].path == path:
        format_ = _format_of(documents[0]) or _unrecognised(documents[0])
        return [(format_, each) for each in [*documents, *(_companions(path) if alone else [])]]
    formats = [_format_of(document) for document in documents]
    found = [(each, document) for each, document in zip(formats, documents, strict=True) if each]
    if not found:
        raise NoCalibration(f"{path} holds no calibration file. {_KNOWN}")
    if ours := [(each, document) for each, document in found if document.path.name.lower() == OUR_FILE]:
        return ours
    if passed := [document.path.name for each, document in zip(formats, documents, strict=True) if not each]:
        notes.append(f"Passed over {', '.join(passed)}, which holds no calibration.")
    return found


def _companions(path: Path) -> list[Document]:
    """The other files that a tool always writes beside this one."""
    own = path.name.lower()
    names = [name for names in _TOGETHER if own in names for name in names if name != own]
    others = (other for name in names for other in sorted(path.parent.glob(name, case_sensitive=False)))
    return [read_document(other) for other in others if other.is_file()]


def _format_of(document: Document) -> str | None:
    head = document.text[:200_000]
    return next((name for name, sign in _SIGNS if re.search(sign, head)), None)


def _unrecognised(document: Document) -> str:
    text = document.text.lstrip()
    if re.search(r"(?mi)^target_type[ \t]*:", text):
        raise InputError(
            f"{document.origin} is a Kalibr target, which describes a board and no camera. Give it to --board."
        )
    if text.startswith("{") and '"version"' in text:
        return "stereorig"  # whose reader says what is amiss
    raise InputError(f"{document.origin} is {'no calibration file' if text else 'empty'}. {_KNOWN}")


def _check_given_sizes(calibration: Calibration, facts: Facts, origin: str) -> None:
    """--size supplies a missing fact, and is not quietly passed over where the file has its own."""
    if isinstance(facts.size_px, Mapping) and (
        strangers := facts.size_px.keys() - calibration.cameras.keys()
    ):
        raise InputError(
            f"--size names '{min(strangers)}', and {origin} has {', '.join(calibration.cameras)}."
        )
    for name, camera in calibration.cameras.items():
        if (given := facts.given_size(name)) is None:
            continue
        if given != camera.size_px:
            width, height = camera.size_px
            raise InputError(
                f"{origin} says that '{name}' is {width} x {height}. Leave out --size, which resizes nothing."
            )
        if name != "projector" and not ((camera.K[:2, 2] > 0) & (camera.K[:2, 2] < given)).all():
            cx, cy = camera.K[:2, 2]
            raise InputError(
                f"{origin} puts the centre of '{name}' at ({cx:.0f}, {cy:.0f}), outside {given[0]} x {given[1]} "
                "pixels. Check --size."
            )


def of_images(calibration: Calibration, images: str | None) -> Calibration:
    """The calibration of the `raw` or the `rectified` images, or with None the one given."""
    if images == "raw" and calibration.rectified:
        raise InputError(
            "The source describes only rectified images. Leave out --images, or name its calibration file."
        )
    if images != "rectified" or calibration.rectified:
        return calibration
    if len(calibration.cameras) < 2:
        raise InputError("The calibration has no pair, and so no rectified images. Leave out --images.")
    return rectified_calibration(calibration, rectification_of(calibration, *calibration.main_pair()))
