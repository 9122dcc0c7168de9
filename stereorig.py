"""The public Python names of stereorig. Each is imported on first use."""

import sys
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

_PACKAGES = "foundation", "drivers", "calibration", "rig", "labeling"

_HOMES = {
    "Cancelled": "foundation.errors",
    "InputError": "foundation.errors",
    "Refusal": "foundation.errors",
    "StereorigError": "foundation.errors",
    "Controls": "rig.recorder.controls",
    "DamagedItem": "foundation.errors",
    "DeviceError": "foundation.errors",
    "check_rig": "rig.live",
    "describe_recording": "rig.evidence.info",
    "export_kitti": "rig.exports.kitti",
    "export_mcap": "rig.exports.mcap",
    "open_capture": "rig.live",
    "identify_projectors": "rig.live",
    "record": "rig.live",
    "copy_recording": "rig.jobs.copying",
    "repair_recording": "rig.jobs.repair",
    "calibrate_cameras": "rig.jobs.calibrate_cameras",
    "calibrate_projectors": "rig.jobs.calibrate_projectors",
    "scene_shots": "rig.recordings.scenes",
    "calibrate_imu": "rig.jobs.mounting.imu",
    "calibrate_jointly": "rig.jobs.mounting.joint",
    "calibrate_lidar_with_board": "rig.jobs.mounting.lidar_board",
    "calibrate_lidar_from_scene": "rig.jobs.mounting.lidar_scene",
    "verify_calibration": "rig.jobs.mounting.verify",
    "estimate_trajectory": "rig.trajectory",
    "convert_calibration": "rig.jobs.convert",
    "Framing": "calibration.rectification",
    "detect_board": "calibration.boards.detection",
    "detect_boards": "calibration.boards.detection",
    "print_board": "calibration.boards.printing",
    "what_is_there": "calibration.boards.diagnosis",
    "load_calibration": "calibration.files",
    "parse_board": "calibration.boards.boards",
    "rectify": "rig.jobs.rectify",
    "save_calibration": "calibration.files",
    "open_recording": "rig.sources.opening",
    "match_stereo": "calibration.matching.stereo",
    "match": "calibration.matching.stereo",
    "StereoNetwork": "calibration.matching.network",
    "read_disparity": "labeling.datasets.disparity_files",
    "write_disparity": "labeling.datasets.disparity_files",
    "find_datasets": "labeling.datasets.opening",
    "open_dataset": "labeling.datasets.opening",
    "start_dataset": "labeling.datasets.writing.drives",
    "write_scene": "labeling.datasets.writing.scenes",
    "Drive": "labeling.datasets.writing.labels",
    "LabelledFrame": "labeling.datasets.writing.labels",
    "Scene": "labeling.datasets.writing.labels",
    "label_drive": "labeling.drive.job",
    "LabelSettings": "labeling.drive.settings",
    "LabelledDataset": "labeling.drive.dataset.summary",
    "label_scenes": "labeling.scene.job",
    "apply_edits": "labeling.scene.job",
    "export_scenes": "labeling.scene.export",
    "SceneSettings": "labeling.scene.settings",
    "LabelledScene": "labeling.scene.store",
    "label_categories": "labeling.categories.job",
    "CategorySettings": "labeling.categories.settings",
    "GuideNetwork": "labeling.learning.inference",
    "sharpen": "labeling.learning.sharpening.job",
    "train": "labeling.learning.job",
    "TrainingSettings": "labeling.learning.settings",
    "evaluate": "labeling.evaluation.job",
    "predict": "labeling.evaluation.predictions.making",
    "EvaluationSettings": "labeling.evaluation.settings",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "main":  # the command's entry point, which ends the process and is not for scripts
        try:
            return _load("ui.cli.app").main
        except KeyboardInterrupt:
            sys.exit(130)
    if name not in _HOMES:
        raise AttributeError(f"module 'stereorig' has no attribute {name!r}")
    return getattr(_load(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


def _load(module: str) -> Any:
    for package in {*_PACKAGES, module.partition(".")[0]}:
        _claim(package)
    return import_module(module)


@cache
def _claim(package: str) -> None:
    """Load our package of this name, though a user's `calibration.py` or `rig` folder comes first on the path."""
    spec = PathFinder.find_spec(package, [str(Path(__file__).parent)])
    assert spec and spec.loader and spec.origin
    fresh = module_from_spec(spec)
    loaded = sys.modules.setdefault(package, fresh)
    if loaded is fresh:
        spec.loader.exec_module(fresh)
    elif Path(getattr(loaded, "__file__", None) or "").resolve() != Path(spec.origin).resolve():
        raise ImportError(
            f"stereorig has a package named {package!r}, but {loaded!r} was imported first. Rename that one."
        )


if __name__ == "__main__":
    __getattr__("main")()
