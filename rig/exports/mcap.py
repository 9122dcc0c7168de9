"""Writing any recording as MCAP that Foxglove and ROS 2 play, with decoded point clouds."""

import heapq
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import yaml

from calibration.calibration import Calibration
from calibration.files import calibration_to_json
from foundation.cores import each_with_progress
from foundation.outputs import check_output, new_file, new_folder
from foundation.progress import Progress, no_progress
from rig.exports.mcap_parts import messages
from rig.exports.mcap_parts.plan import WORLD, Plan
from rig.exports.result import ExportResult
from rig.mcap.bag_metadata import METADATA_FILE, BagFile, bag_metadata
from rig.mcap.messages import IMAGE, encode_image, schema
from rig.mcap.records import Message
from rig.mcap.writer import McapWriter
from rig.recordings.calibrations import calibration_for
from rig.recordings.damage import despite_damage
from rig.recordings.recording import Recording
from rig.recordings.selection import select_frames
from rig.sources.bags.description import CALIBRATION_FILE, DESCRIPTION_FILE, POSE_TOPIC
from rig.sources.bags.geometry.camera_info import CAMERA_INFO
from rig.sources.bags.parsing import TRANSFORMS
from rig.sources.bags.sensors.clouds import POINT_CLOUD
from rig.sources.bags.sensors.navigation import FIX, IMU

CHUNK_BYTES = 1 << 18  # reading one message unpacks its whole chunk
_FOREVER = {"sec": 9223372036, "nsec": 854775807}
# Reliable and transient-local, so that a late subscriber gets it. Humble reads policies only as numbers.
_LATCHED = {
    **{"history": 1, "depth": 1, "reliability": 1, "durability": 1, "liveliness": 1},
    **{span: dict(_FOREVER) for span in ("deadline", "lifespan", "liveliness_lease_duration")},
    "avoid_ros_namespace_conventions": False,
}


@despite_damage
def export_mcap(
    recording: Recording,
    out: Path | str,
    frames: str | None = None,
    calibration: Calibration | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> ExportResult:
    """Write one file if `out` ends in `.mcap`, or else a ROS 2 bag folder."""
    check_output(out := Path(out), overwrite, recording.paths)
    positions = np.array(select_frames(recording, frames))
    calibration, notes = calibration_for(recording, calibration)
    plan = Plan(recording, calibration, positions, everything=frames is None)
    if out.suffix.lower() == ".mcap":
        with new_file(out, overwrite, recording.paths) as draft:
            _write(plan, draft, progress)
    else:
        with new_folder(out, overwrite, recording.paths) as draft:
            name = f"{draft.name}_0.mcap"
            written = BagFile.of(name, _write(plan, draft / name, progress))
            (draft / METADATA_FILE).write_text(bag_metadata([written]), encoding="utf-8")
    return ExportResult(out, len(positions), notes + _notes(plan))


def _write(plan: Plan, path: Path, progress: Progress) -> McapWriter:
    with path.open("wb") as file:
        writer = McapWriter(file.writelines)
        writer.attach(DESCRIPTION_FILE, "application/json", plan.description().model_dump_json().encode())
        if plan.calibration:
            writer.attach(
                CALIBRATION_FILE, "application/json", calibration_to_json(plan.calibration).encode()
            )
        sources = [_mountings(plan, writer), _images_and_scans(plan, writer, progress)]
        sources += [_navigation(plan, writer, name) for name in plan.samples]
        chunk, size = [], 0
        for message in heapq.merge(*sources, key=lambda message: message.time_ns):
            chunk.append(message)
            size += sum(map(len, message.parts))
            if size >= CHUNK_BYTES:
                writer.write_chunk(chunk)
                chunk, size = [], 0
        if chunk:
            writer.write_chunk(chunk)
        writer.finish()
    return writer


def _mountings(plan: Plan, writer: McapWriter) -> Iterator[Message]:
    start_ns, calibration = plan.start_ns, plan.calibration
    if calibration is None or len(calibration.sensors) < 2:
        return
    # A frame has one parent, and the GPS/IMU's is the world, so the others hang from it.
    root = next(name for name in [*plan.samples, *calibration.sensors] if name in calibration.sensors)
    children = {plan.frames[name]: calibration.T(root, name) for name in calibration.sensors if name != root}
    channel = writer.add_channel("/tf_static", schema(TRANSFORMS), yaml.safe_dump([_LATCHED]))
    yield Message(channel, start_ns, messages.encode_transforms(start_ns, plan.frames[root], children))


def _images_and_scans(plan: Plan, writer: McapWriter, progress: Progress) -> Iterator[Message]:
    encoders = {
        name: (_image_encoder if name in plan.recording.cameras else _scan_encoder)(plan, writer, name)
        for name in plan.items
    }
    items = [
        (int(plan.streams[name].times_ns[i]), name, int(i)) for name in plan.items for i in plan.items[name]
    ]
    items.sort(key=lambda item: item[0])
    encoded = each_with_progress(
        lambda item: encoders[item[1]](item[0], item[2]), items, "Exporting", progress
    )
    return chain.from_iterable(encoded)


def _image_encoder(plan: Plan, writer: McapWriter, name: str) -> Callable[[int, int], list[Message]]:
    stream, frame = plan.recording.cameras[name], plan.frames[name]
    camera = plan.calibration.cameras.get(name) if plan.calibration else None
    images = writer.add_channel(plan.topic(name), schema(IMAGE))
    infos = writer.add_channel(f"/{frame}/camera_info", schema(CAMERA_INFO)) if camera else 0

    def encode(time_ns: int, index: int) -> list[Message]:
        pixels = stream.read(index)
        image = Message(images, time_ns, encode_image(time_ns, frame, pixels, stream.bayer))
        if camera is None:
            return [image]
        size_px = pixels.shape[1], pixels.shape[0]
        camera.check_images(f"{name} in {plan.recording.name}", size_px, stream.serial, stream.offset_px)
        info = messages.encode_camera_info(time_ns, frame, camera, plan.views.get(name))
        return [Message(infos, time_ns, info), image]

    return encode


def _scan_encoder(plan: Plan, writer: McapWriter, name: str) -> Callable[[int, int], list[Message]]:
    read, frame = plan.recording.lidars[name].read, plan.frames[name]
    channel = writer.add_channel(plan.topic(name), schema(POINT_CLOUD))
    return lambda time_ns, index: [
        Message(channel, time_ns, messages.encode_cloud(time_ns, frame, read(index)))
    ]


def _navigation(plan: Plan, writer: McapWriter, name: str) -> Iterator[Message]:
    samples, frame, stream = plan.samples[name], plan.frames[name], plan.recording.imus[name]
    fixes = writer.add_channel(f"/{frame}/fix", schema(FIX))
    imus = writer.add_channel(plan.topic(name), schema(IMU))
    gives_poses = stream is plan.recording.navigation and stream.origin is not None
    transforms = writer.add_channel(POSE_TOPIC, schema(TRANSFORMS)) if gives_poses else 0
    for part in np.array_split(samples, len(samples) // 1000 + 1):
        for sample, T_world_imu in zip(part, stream.poses_at(part["time_ns"]), strict=True):
            time_ns = int(sample["time_ns"])
            yield Message(fixes, time_ns, messages.encode_fix(frame, sample))
            yield Message(imus, time_ns, messages.encode_imu(frame, sample))
            if gives_poses and np.isfinite(T_world_imu).all():
                yield Message(
                    transforms, time_ns, messages.encode_transforms(time_ns, WORLD, {frame: T_world_imu})
                )


def _notes(plan: Plan) -> list[str]:
    notes, written = [], [*plan.items, *plan.samples]
    if empty := [name for name in plan.recording.streams if name not in written]:
        notes.append(f"The chosen frames hold nothing of {', '.join(empty)}.")
    placed = plan.calibration.sensors if plan.calibration else {}
    unplaced = [name for name in written if name not in placed]
    if unplaced and (len(written) > 1 or written[0] in plan.recording.cameras):
        notes.append(
            f"No calibration covers {', '.join(unplaced)}, so camera_info and /tf_static do not either."
        )
    if not plan.recording.timed:
        notes.append(f"{plan.recording.name} has no clock, so the stamps only give the order.")
    return notes
