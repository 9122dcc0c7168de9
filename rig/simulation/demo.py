"""Recording and calibrating the simulated rig, scored against its truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.calibration import Calibration
from calibration.files import save_calibration
from calibration.geometry import invert, rotation_angle
from foundation.progress import Progress, no_progress
from rig.evidence.info import Info, describe_recording
from rig.jobs.calibrate_cameras import calibrate_cameras
from rig.jobs.mounting.lidar_scene import calibrate_lidar_from_scene
from rig.simulation.rigs import simulated_vehicle
from rig.simulation.simulate import simulate_recording
from rig.simulation.world.mounts import BOARD_SPEC
from rig.sources.opening import open_recording

WIDTH_PX = 768
BOARD_S, DRIVE_S = 1.6, 2.0


@dataclass(frozen=True)
class CalibrationError:
    """The estimate less the truth."""

    focal_px: dict[str, float]
    centre_px: dict[str, float]
    baseline_m: float
    rotation_deg: float
    lidar_deg: float
    lidar_m: float


@dataclass(frozen=True)
class DemoResult:
    calibration: Calibration
    error: CalibrationError
    drive: Info
    replayed_points: int
    driven_m: float


def run_demo(folder: Path, progress: Progress = no_progress) -> DemoResult:
    """Fills an empty folder. The solver gets the recording alone."""
    board = simulate_recording(
        simulated_vehicle("board", WIDTH_PX), folder / "board", BOARD_S, progress=progress
    )
    with open_recording(board.path) as recording:
        calibration = calibrate_cameras(recording, BOARD_SPEC, progress=progress).calibration
    save_calibration(calibration, folder / "calibration.json")

    rig = simulated_vehicle("street", WIDTH_PX, calibration=folder / "calibration.json")
    drive = open_recording(simulate_recording(rig, folder / "drive", DRIVE_S, progress=progress).path)
    points = sum(len(frame_set.scan or ()) for frame_set in drive)
    places = np.array([frame_set.pose[:3, 3] for frame_set in drive if frame_set.pose is not None])
    calibration = calibrate_lidar_from_scene(drive, calibration, progress=progress).calibration
    save_calibration(calibration, folder / "calibration-with-lidar.json")
    driven_m = float(np.linalg.norm(np.diff(places, axis=0), axis=1).sum())
    return DemoResult(
        calibration, calibration_error(calibration, board.truth), describe_recording(drive), points, driven_m
    )


def calibration_error(found: Calibration, truth: Calibration) -> CalibrationError:
    differences = {name: camera.K - truth.cameras[name].K for name, camera in found.cameras.items()}
    T_found, T_true = (calibration.T(*list(found.cameras)[:2]) for calibration in (found, truth))
    camera, lidar = next(iter(found.cameras)), next(iter(found.mounts))
    lidar_error = invert(truth.T(camera, lidar)) @ found.T(camera, lidar)
    return CalibrationError(
        {name: float(K[0, 0]) for name, K in differences.items()},
        {name: float(np.linalg.norm(K[:2, 2])) for name, K in differences.items()},
        float(np.linalg.norm(T_found[:3, 3]) - np.linalg.norm(T_true[:3, 3])),
        float(np.degrees(rotation_angle(invert(T_true) @ T_found))),
        float(np.degrees(rotation_angle(lidar_error))),
        float(np.linalg.norm(lidar_error[:3, 3])),
    )
