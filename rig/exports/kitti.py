"""Writing any recording as a KITTI raw drive."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.calibration import Calibration, Mount
from calibration.formats.tools.kitti.names import IMU_TO_VELO, VELO_TO_CAM
from calibration.formats.tools.kitti.writing import KittiCamera, kitti_texts
from foundation.arrays import Floats, Integers
from foundation.cores import each_with_progress
from foundation.errors import InputError
from foundation.outputs import check_output, new_folder
from foundation.progress import Progress, no_progress
from foundation.timescales import SECOND
from rig.exports.kitti_parts.cameras import Place, place_cameras
from rig.exports.kitti_parts.navigation import sample_at
from rig.exports.kitti_parts.scans import kitti_rows
from rig.exports.result import ExportResult
from rig.recordings.calibrations import calibration_for
from rig.recordings.damage import despite_damage
from rig.recordings.navigation import NavigationStream
from rig.recordings.recording import MISSING, Recording
from rig.recordings.selection import select_frames
from rig.sources.images.png import encode_png
from rig.sources.kitti import layout
from rig.sources.kitti.oxts import COLUMNS, record_lines
from rig.sources.kitti.stamps import stamps_text

SOURCE_FRAMES = "source_frames.txt"


@dataclass(frozen=True)
class _Plan:
    """What is written. Frame k of the drive is the recording's frame set at `positions[k]`."""

    recording: Recording
    places: dict[int, Place]
    lidar: str | None
    navigation: NavigationStream | None
    positions: Integers
    times_ns: Integers  # the scan's, as KITTI has it, on the cameras' clock
    lidar_offset_ns: int
    imu_offset_ns: int


@despite_damage
def export_kitti(
    recording: Recording,
    out: Path | str,
    frames: str | None = None,
    calibration: Calibration | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> ExportResult:
    """Write `out/<date>/<date>_drive_0001_sync`, which is the result's path.

    Readers of the format pair files by their place in a listing, so only whole frame sets are
    written, numbered from 0. `source_frames.txt` gives the number that each had in the source.
    """
    check_output(out := Path(out), overwrite, recording.paths)
    calibration, notes = calibration_for(recording, calibration)
    chosen = np.array(select_frames(recording, frames))
    plan = _plan(recording, chosen, calibration)
    date = stamps_text(plan.times_ns[:1]).split()[0].replace("-", "_")
    drive = Path(date, f"{date}_drive_0001_sync")
    T_rig_lidar = _mounting(calibration, "lidar", plan.lidar)
    T_rig_imu = _mounting(calibration, "imu", next(iter(recording.imus), None))
    with new_folder(out, overwrite, recording.paths) as draft:
        _write_frames(plan, draft / drive, progress)
        _write_stamps(plan, draft / drive)
        _write_oxts(plan, draft / drive / layout.OXTS_FOLDER)
        _write_text(
            draft / drive / SOURCE_FRAMES, "".join(f"{n}\n" for n in recording.table.numbers[plan.positions])
        )
        # The files describe the written images, so the raw cameras are the rectified ones too.
        ideals = {n: KittiCamera(place.ideal, place.ideal) for n, place in plan.places.items() if place.ideal}
        for name, text in kitti_texts(ideals, T_rig_lidar, T_rig_imu).items():
            _write_text(draft / date / name, text)
    notes += _omissions(plan, chosen) + _unknowns(plan, T_rig_lidar, T_rig_imu)
    return ExportResult(out / drive, len(plan.positions), notes)


def _plan(recording: Recording, chosen: Integers, calibration: Calibration | None) -> _Plan:
    """A sensor with nothing in the chosen sets is left out, and so is a set that lacks any other."""
    held = {name: members[chosen] != MISSING for name, members in recording.table.members.items()}
    places = place_cameras([name for name in recording.cameras if held[name].any()], calibration)
    lidar = next((name for name in recording.lidars if held[name].any()), None)
    whole = np.ones(len(chosen), bool)
    for name in _sources(places, lidar):
        whole &= held[name]
    positions = chosen[whole]
    times_ns = recording.table.times_ns[positions]
    lidar_ns, imu_ns = (_offset_ns(calibration, name) for name in (lidar, next(iter(recording.imus), None)))
    if lidar is not None:
        times_ns = recording.lidars[lidar].times_ns[recording.table.members[lidar][positions]] + lidar_ns
    navigation = recording.navigation
    if (
        navigation is not None
        and (posed := np.isfinite(navigation.poses_at(times_ns - imu_ns)[:, 0, 0])).any()
    ):
        return _Plan(
            recording, places, lidar, navigation, positions[posed], times_ns[posed], lidar_ns, imu_ns
        )
    if not len(positions) or not (places or lidar):
        counts = ", ".join(f"{name} is in {mask.sum()}" for name, mask in held.items()) or "there is no pose"
        raise InputError(
            f"None of the {len(chosen)} chosen frame sets of {recording.name} is whole ({counts}), "
            "and a KITTI drive holds only whole ones. Choose other --frames, or --format mcap."
        )
    return _Plan(recording, places, lidar, None, positions, times_ns, lidar_ns, imu_ns)


def _offset_ns(calibration: Calibration | None, name: str | None) -> int:
    """Added to a sensor's stamps, it gives the cameras' time. The format has no place to keep it."""
    sensor = calibration.sensors.get(name) if calibration and name else None
    return round(sensor.time_offset_s * SECOND) if isinstance(sensor, Mount) else 0


def _sources(places: dict[int, Place], lidar: str | None) -> list[str]:
    return [place.source for place in places.values()] + ([lidar] if lidar else [])


def _mounting(calibration: Calibration | None, kind: str, name: str | None) -> Floats | None:
    """T_rig_sensor. Where the source has no such sensor, the calibration's first stands in."""
    sensors = calibration.sensors if calibration else {}
    mounts = {key: each for key, each in sensors.items() if isinstance(each, Mount) and each.kind == kind}
    mount = mounts.get(name or next(iter(mounts), ""))
    return None if mount is None else mount.T_rig_sensor


def _write_frames(plan: _Plan, drive: Path, progress: Progress) -> None:
    def write(number: int) -> None:
        frame = plan.recording[plan.positions[number]]
        for camera, place in plan.places.items():
            encoded = encode_png(place.image(plan.recording, frame))
            _new(drive / f"image_0{camera}/data/{number:010d}.png").write_bytes(encoded)
        if plan.lidar is not None:
            rows = kitti_rows(frame.scans[plan.lidar])
            _new(drive / layout.SCAN_FOLDER / f"data/{number:010d}.bin").write_bytes(rows.tobytes())

    list(each_with_progress(write, range(len(plan.positions)), "Exporting", progress))


def _write_stamps(plan: _Plan, drive: Path) -> None:
    recording = plan.recording
    # pykitti takes the frames' times from the OXTS folder, whether or not it holds records.
    files = {f"{layout.OXTS_FOLDER}/{layout.STAMPS}": plan.times_ns}
    for camera, place in plan.places.items():
        members = recording.table.members[place.source][plan.positions]
        files[f"image_0{camera}/{layout.STAMPS}"] = recording.cameras[place.source].times_ns[members]
    if plan.lidar is not None:
        stream, members = recording.lidars[plan.lidar], recording.table.members[plan.lidar][plan.positions]
        files[f"{layout.SCAN_FOLDER}/{layout.STAMPS}"] = plan.times_ns
        files[f"{layout.SCAN_FOLDER}/{layout.START_STAMPS}"] = (
            stream.starts_ns[members] + plan.lidar_offset_ns
        )
        files[f"{layout.SCAN_FOLDER}/{layout.END_STAMPS}"] = stream.ends_ns[members] + plan.lidar_offset_ns
    for name, times_ns in files.items():
        _write_text(drive / name, stamps_text(times_ns))


def _write_oxts(plan: _Plan, folder: Path) -> None:
    if plan.navigation is None:
        return
    own_ns = plan.times_ns - plan.imu_offset_ns
    samples = np.concatenate([sample_at(plan.navigation, time_ns) for time_ns in own_ns.tolist()])
    for number, line in enumerate(record_lines(samples)):
        _write_text(folder / f"data/{number:010d}.txt", line)
    legend = (f"{name}: {meaning}\n" for names, meaning in COLUMNS.items() for name in names.split())
    _write_text(folder / "dataformat.txt", "".join(legend))


def _new(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_text(path: Path, text: str) -> None:
    _new(path).write_text(text, encoding="utf-8", newline="\n")


def _omissions(plan: _Plan, chosen: Integers) -> list[str]:
    recording, notes = plan.recording, []
    if len(skipped := np.setdiff1d(chosen, plan.positions)):
        notes.append(
            f"{len(skipped)} of {len(chosen)} frame sets lack an image, a scan or a pose and are left out, "
            f"the first being {recording.table.numbers[skipped[0]]}. {SOURCE_FRAMES} lists those written."
        )
    written = _sources(plan.places, plan.lidar) + list(recording.imus)[: plan.navigation is not None]
    if left_out := [name for name in recording.streams if name not in written]:
        notes.append(
            f"Left out: {', '.join(left_out)}. A drive holds one LiDAR, one GPS/IMU and up to four cameras "
            "that look the same way, each with data in the chosen frames."
        )
    if not recording.timed:
        notes.append("The source has no clock, so the timestamps give only the order.")
    return notes


def _unknowns(plan: _Plan, T_rig_lidar: Floats | None, T_rig_imu: Floats | None) -> list[str]:
    notes = []
    if any(place.ideal is None for place in plan.places.values()):
        notes.append(
            "The cameras have no calibration, so the images are not rectified and the calibration files "
            "hold nan. Give one with --calibration."
        )
    elif plan.places and plan.lidar and T_rig_lidar is None:
        notes.append(f"The calibration does not place {plan.lidar}, so {VELO_TO_CAM} holds nan.")
    if (
        plan.navigation is not None
        and _sources(plan.places, plan.lidar)
        and (T_rig_lidar is None or T_rig_imu is None)
    ):
        notes.append(f"No calibration places both a LiDAR and the GPS/IMU, so {IMU_TO_VELO} holds nan.")
    return notes
