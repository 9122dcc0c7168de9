"""`stereorig calibrate joint`."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from foundation.progress import Progress
from ui.cli.console import AsJson, Frames, LaserTable, Overwrite, Source, open_source
from ui.cli.mounting import BoardOption, Imu, Lidar, LidarHeight, Output, Report, Start, run_mount_job

if TYPE_CHECKING:
    from calibration.calibration import Calibration
    from calibration.mounting.result import MountResult
    from rig.recordings.recording import Recording


def calibrate_joint(
    source: Source,
    output: Output,
    start: Start = None,
    board: BoardOption = None,
    board_source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SOURCE", help="The board's poses, if they are not in the drive. Repeat it for NAME=GLOB."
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
    """Solve the cameras' turns, the LiDAR, the GPS/IMU and their clocks together, from a drive and a board."""
    with open_source(board_source, laser_table) if board_source else nullcontext() as poses:

        def job(recording: Recording, given: Calibration | None, progress: Progress) -> MountResult:
            from rig.jobs.mounting.joint import calibrate_jointly

            return calibrate_jointly(
                recording,
                given,
                board=board,
                board_recording=poses,
                lidar_height_m=lidar_height,
                lidar=lidar,
                imu=imu,
                frames=frames,
                progress=progress,
            )

        others = () if poses is None else poses.paths
        run_mount_job(job, source, output, start, report, overwrite, as_json, laser_table, others)
