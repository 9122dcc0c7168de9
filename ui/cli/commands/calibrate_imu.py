"""`stereorig calibrate imu`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foundation.progress import Progress
from ui.cli.console import AsJson, Frames, LaserTable, Overwrite, Source
from ui.cli.mounting import Imu, Lidar, LidarHeight, Output, Report, Start, run_mount_job

if TYPE_CHECKING:
    from calibration.calibration import Calibration
    from calibration.mounting.result import MountResult
    from rig.recordings.recording import Recording


def calibrate_imu(
    source: Source,
    output: Output,
    start: Start = None,
    trajectory: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The LiDAR's poses in KITTI's or TUM's format, in place of its scans."
        ),
    ] = None,
    lidar_height: LidarHeight = None,
    imu: Imu = None,
    lidar: Lidar = None,
    frames: Frames = None,
    laser_table: LaserTable = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find the GPS/IMU's rotation, lever arm and time offset, from a drive with turns."""

    def job(recording: Recording, given: Calibration | None, progress: Progress) -> MountResult:
        from rig.jobs.mounting.imu import calibrate_imu

        return calibrate_imu(
            recording,
            given,
            trajectory=trajectory,
            lidar_height_m=lidar_height,
            imu=imu,
            lidar=lidar,
            frames=frames,
            progress=progress,
        )

    run_mount_job(
        job, source, output, start, report, overwrite, as_json, laser_table, filter(None, [trajectory])
    )
