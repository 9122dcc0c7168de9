"""`stereorig calibrate lidar`."""

from typing import TYPE_CHECKING

from foundation.progress import Progress
from ui.cli.console import AsJson, Frames, LaserTable, Overwrite, Source
from ui.cli.mounting import BoardOption, Lidar, Output, Report, Start, run_mount_job

if TYPE_CHECKING:
    from calibration.calibration import Calibration
    from calibration.mounting.result import MountResult
    from rig.recordings.recording import Recording


def calibrate_lidar(
    source: Source,
    output: Output,
    start: Start = None,
    board: BoardOption = None,
    lidar: Lidar = None,
    frames: Frames = None,
    laser_table: LaserTable = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find where a LiDAR sits among the cameras, from still poses of a board or from a drive."""

    def job(recording: Recording, given: Calibration | None, progress: Progress) -> MountResult:
        if board is not None:
            from rig.jobs.mounting.lidar_board import calibrate_lidar_with_board

            return calibrate_lidar_with_board(recording, board, given, lidar, frames, progress=progress)
        from rig.jobs.mounting.lidar_scene import calibrate_lidar_from_scene

        return calibrate_lidar_from_scene(recording, given, lidar, frames, progress)

    run_mount_job(job, source, output, start, report, overwrite, as_json, laser_table)
