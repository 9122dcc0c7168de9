"""A ROS 1 or ROS 2 bag as a recording."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from drivers.velodyne.laser_table import table_or_model
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.recordings.recording import MISSING, FrameTable, Recording
from rig.recordings.streams import CameraStream, LidarStream
from rig.sources.bags.description import Description, read_description
from rig.sources.bags.geometry.camera_info import InfoTopic
from rig.sources.bags.geometry.placing import Mounted, bag_calibration
from rig.sources.bags.geometry.transforms import StaticTransforms
from rig.sources.bags.naming import sensor_names
from rig.sources.bags.sensors.clouds import for_matching
from rig.sources.bags.sensors.navigation import PoseTopic, open_navigation
from rig.sources.bags.storage import WHOLE_IS_READ, Bag
from rig.sources.bags.survey import Survey
from rig.sync.matching import match_streams, paced_table

_MOST_LISTED = 8


def open_bag(path: Path, laser_table: Path | None = None) -> Recording:
    bag = Bag(path)
    try:
        return _open(bag, laser_table)
    except BaseException:
        bag.close()
        raise


def _open(bag: Bag, laser_table: Path | None) -> Recording:
    table, model = table_or_model(laser_table)
    description, calibration = read_description(bag.paths[0]) if len(bag.paths) == 1 else (None, None)
    survey = Survey(bag, model, is_export=description is not None)
    found_cameras, found_lidars, found_navigators = (
        survey.cameras(),
        survey.lidars(table),
        survey.navigators(),
    )
    kinds = dict.fromkeys(found_cameras, "camera") | dict.fromkeys(found_lidars, "lidar")
    kinds |= dict.fromkeys(found_navigators, "imu")
    if not kinds:
        raise survey.refusals[0] if survey.refusals else InputError(_about_no_sensor(bag, survey))
    names = _names(kinds, description)
    cameras, lidars = _named(found_cameras, names), _named(found_lidars, names)
    navigators = _named(found_navigators, names)
    streams = {name: camera.stream for name, camera in cameras.items()}
    imus = {name: open_navigation(*topics) for name, topics in navigators.items()}
    notes = bag.notes + survey.notes + [f"{refusal} The topic is left out." for refusal in survey.refusals]
    if description is None:
        frames = {name: survey.topics[topic].frame_id for topic, name in names.items()}
        mounts = {
            name: Mounted("lidar" if name in lidars else "imu", frames[name]) for name in [*lidars, *imus]
        }
        static = [topic for topic in survey.topics.values() if isinstance(topic, StaticTransforms)]
        parents = {child: parent for topic in static for child, parent in topic.parents.items()}
        calibration, remarks = bag_calibration(cameras, mounts, survey.of(InfoTopic), parents)
        notes += remarks + _about_clocks({**streams, **lidars})
    elif navigators:
        first, poses = next(iter(navigators)), next(iter(survey.of(PoseTopic)), None)
        imus[first] = open_navigation(*navigators[first], poses, description.origin)
    if streams or lidars:
        spans = {name: lidar if lidar.model else for_matching(lidar) for name, lidar in lidars.items()}
        sets = match_streams(streams, spans)
    else:
        sets = paced_table(next(iter(imus.values())).samples["time_ns"])
    is_ros1 = any(channel.encoding == "ros1" for channel in bag.channels.values())
    kind, paths = f"ROS {1 if is_ros1 else 2} bag", (bag.path, *bag.paths)
    recording = Recording(
        str(bag.path), kind, paths, sets, streams, lidars, imus, calibration, notes, close=bag.close
    )
    return recording if description is None else _as_exported(recording, description)


def _names(kinds: Mapping[str, str], description: Description | None) -> dict[str, str]:
    """By topic, in the order that the recording gives its sensors."""
    if description and kinds.keys() <= description.sensors.keys():
        return {topic: sensor.name for topic, sensor in description.sensors.items() if topic in kinds}
    names = sensor_names(kinds)
    return dict(sorted(names.items(), key=lambda item: (item[1] != "left", item[1] != "right")))


def _named[Sensor](by_topic: Mapping[str, Sensor], names: Mapping[str, str]) -> dict[str, Sensor]:
    return {name: by_topic[topic] for topic, name in names.items() if topic in by_topic}


def _as_exported(recording: Recording, description: Description) -> Recording:
    """With the source's own frame sets, unless messages that they name have been lost."""
    sensors = {sensor.name: sensor for sensor in description.sensors.values()}
    cameras = {
        name: replace(recording.cameras[name], bits=each.bits, serial=each.serial, offset_px=each.offset_px)
        for name, each in sensors.items()
        if name in recording.cameras
    }
    recording = replace(recording, cameras={**recording.cameras, **cameras}, timed=description.timed)
    lidars, members = dict(recording.lidars), {}
    for name in recording.table.members:
        count = len(recording.streams[name])
        own = sensors[name].members if name in sensors else []
        if not len(own) == len(description.numbers) == len(description.times_ns) > 0:
            return recording
        if not MISSING <= min(own) <= max(own) < count:
            return recording
        members[name] = np.array(own, np.int64)
        if name in lidars and len(sensors[name].spans_ns) == count:
            starts_ns, ends_ns = np.array(sensors[name].spans_ns, np.int64).T
            lidars[name] = replace(lidars[name], starts_ns=starts_ns, ends_ns=ends_ns)
    sets = FrameTable(
        np.array(description.numbers, np.int64), np.array(description.times_ns, np.int64), members
    )
    return replace(recording, table=sets, lidars=lidars)


def _about_clocks(streams: Mapping[str, CameraStream | LidarStream]) -> list[str]:
    notes = []
    first = next(iter(streams), "")
    for name, stream in streams.items():
        ours, theirs = stream.times_ns, streams[first].times_ns
        gap_ns = max(ours.min() - theirs.max(), theirs.min() - ours.max())
        if gap_ns > SECOND:
            notes.append(
                f"The stamps of {name} are {gap_ns / SECOND:,.0f} s from those of {first}, so no frame set "
                "holds both. Is one of them on a clock of its own?"
            )
    return notes


def _about_no_sensor(bag: Bag, survey: Survey) -> str:
    listed = ", ".join(f"{topic} ({kind})" for topic, kind, _ in list(bag.channels.values())[:_MOST_LISTED])
    more = " and more" if len(bag.channels) > _MOST_LISTED else ""
    found = f"Its topics are {listed}{more}." if listed else "It has no messages."
    advice = "Record Image, CompressedImage, PointCloud2 or VelodyneScan messages, or Imu with NavSatFix."
    damage = [note.removesuffix(WHOLE_IS_READ) for note in bag.notes]
    return " ".join([*damage, f"{bag.path} holds no sensor's data.", found, *survey.notes, advice])
