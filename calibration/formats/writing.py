"""A calibration as another tool's files, with an account of what they cannot carry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from calibration.calibration import Calibration
from calibration.formats.native import calibration_to_json
from calibration.formats.refit import DEFAULT_MAX_ERROR_PX, FISHEYE, Lens, Refit, refit_if_needed
from calibration.formats.tools.kalibr import write_kalibr
from calibration.formats.tools.kitti.writing import numbered_cameras, write_drivingstereo, write_kitti
from calibration.formats.tools.mrcal import write_mrcal
from calibration.formats.tools.opencv.writing import write_opencv
from calibration.formats.tools.ros import write_ros
from calibration.formats.tools.ros_launch import LAUNCH_FILE
from foundation.errors import InputError, Refusal
from foundation.names import check_sensor_name


@dataclass(frozen=True)
class _Format:
    title: str
    write: Callable[
        [Calibration, str, list[str]], dict[str, str]
    ]  # given the output's suffix, and notes to add to
    lenses: Sequence[Lens]
    carries: Sequence[str]  # of skew, names, rectification, lidar, imu and time
    file_suffixes: Sequence[str] | None = None  # for a folder: those that ask for a single file instead


_FORMATS = {
    "kitti": _Format(
        "KITTI", write_kitti, [Lens("opencv", 5)], ["skew", "rectification", "lidar", "imu"], ()
    ),
    "drivingstereo": _Format(
        "DrivingStereo", write_drivingstereo, [Lens("opencv", 5)], ["skew", "rectification"]
    ),
    "ros": _Format(
        "ROS",
        write_ros,
        [Lens("opencv", 8), FISHEYE],
        ["names", "rectification"],
        (".yaml", ".yml", ".txt", ".ini"),
    ),
    "kalibr": _Format(
        "Kalibr", write_kalibr, [Lens("opencv", 4), FISHEYE], ["names", "lidar", "imu", "time"]
    ),
    "opencv": _Format("OpenCV", write_opencv, [Lens("opencv", 12), FISHEYE], ["names", "rectification"]),
    "mrcal": _Format(
        "mrcal", write_mrcal, [Lens("opencv", 8), Lens("opencv", 12)], ["names"], (".cameramodel",)
    ),
}
FORMATS = ("stereorig", *_FORMATS)


@dataclass(frozen=True)
class Written:
    texts: dict[str, str]  # by file name
    is_folder: bool
    refits: dict[str, Refit]
    notes: list[str]


def calibration_texts(
    calibration: Calibration, format_: str, suffix: str = "", max_error_px: float = DEFAULT_MAX_ERROR_PX
) -> Written:
    """`suffix` is the output's, in lower case, which chooses among a tool's kinds of file."""
    if format_ == "stereorig":
        surprise = f"The {suffix} file holds stereorig's own JSON. For another tool's, give --format."
        texts = {"calibration.json": calibration_to_json(calibration)}
        return Written(texts, False, {}, [surprise] * (suffix not in ("", ".json")))
    if format_ not in _FORMATS:
        raise InputError(f"'{format_}' is not a format. Choose from {', '.join(FORMATS)}.")
    target = _FORMATS[format_]
    _check_writable(calibration, format_)
    refits = {}
    for name in _written_cameras(calibration, format_):
        has_skew, camera = "skew" in target.carries, calibration.cameras[name]
        if refit := refit_if_needed(name, camera, target.lenses, has_skew, target.title, max_error_px):
            refits[name] = refit
    notes: list[str] = []
    sensors = calibration.sensors | {name: refit.camera for name, refit in refits.items()}
    texts = target.write(replace(calibration, sensors=sensors), suffix, notes)
    is_folder = target.file_suffixes is not None and suffix not in target.file_suffixes
    if not is_folder and len(texts) > 1:
        raise InputError(
            f"{target.title} keeps each camera in a {suffix} file of its own. Name a folder, or choose one "
            "camera with --cameras."
        )
    if lost := _losses(calibration, format_, LAUNCH_FILE in texts):
        notes.append(f"{target.title}'s files do not carry {'; '.join(lost)}.")
    return Written(texts, is_folder, refits, notes)


def _check_writable(calibration: Calibration, format_: str) -> None:
    if not calibration.cameras:
        raise Refusal(f"The calibration has no camera, so there is nothing to write for {format_}.")
    if calibration.unplaced and format_ != "ros":
        raise Refusal(
            f"The calibration gives {', '.join(calibration.unplaced)} no place of its own, and {format_} would "
            "state one. Convert the cameras one by one with --cameras."
        )
    names = calibration.cameras if "names" in _FORMATS[format_].carries else ()
    if len({check_sensor_name(name).casefold() for name in names}) < len(names):
        raise InputError("Two cameras' names differ only in case. Give others with --names.")


def _written_cameras(calibration: Calibration, format_: str) -> Sequence[str]:
    names = list(calibration.cameras)
    if format_ == "kitti":
        return list(numbered_cameras(names, calibration).values())
    return calibration.main_pair() if format_ in ("drivingstereo", "opencv") and names[1:] else names


def _losses(calibration: Calibration, format_: str, places_all: bool) -> list[str]:
    carries, cameras = _FORMATS[format_].carries, calibration.cameras.values()
    kept = [
        name
        for name, mount in calibration.mounts.items()
        if places_all or (mount.kind in carries and name == calibration.first_mount(mount.kind))
    ]
    others = [name for name in calibration.mounts if name not in kept]
    timed = [name for name in kept if calibration.mounts[name].time_offset_s and "time" not in carries]
    names = _written_cameras(calibration, format_)
    renamed = "names" not in carries and not set(names) <= {"left", "right", "left_grey", "right_grey"}
    lost = {
        f"the position of {', '.join(others)}": others,
        f"the calibration of {', '.join(calibration.projectors)}": calibration.projectors,
        f"the time offset of {', '.join(timed)}": timed,
        f"the cameras' names, which are in order {', '.join(names)}": renamed,
        "serials and sensor regions, so other images are refused only by their size": any(
            camera.serial or camera.offset_px for camera in cameras
        ),
        "the stored rectification": calibration.rectifications and "rectification" not in carries,
        "that the images are already rectified": calibration.rectified and "rectification" not in carries,
        "the uncertainties and other evidence": calibration.evidence.keys() - {"imported"},
    }
    return [what for what, applies in lost.items() if applies]
