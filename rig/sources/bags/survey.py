"""One pass through a bag, and the choice of one topic for each sensor."""

from collections import Counter

from drivers.velodyne.models import Model
from foundation.errors import InputError
from rig.mcap.messages import IMAGE, VELODYNE_SCAN
from rig.recordings.streams import LidarStream
from rig.sources.bags.containers.container import LARGEST_MESSAGE_BYTES, Channel
from rig.sources.bags.description import POSE_TOPIC
from rig.sources.bags.geometry.camera_info import CAMERA_INFO, InfoTopic
from rig.sources.bags.geometry.transforms import StaticTransforms
from rig.sources.bags.naming import Stem, is_rectified, stem_of
from rig.sources.bags.parsing import ENCODINGS, HEADER_BYTES, TRANSFORMS
from rig.sources.bags.sensors.clouds import POINT_CLOUD, open_clouds
from rig.sources.bags.sensors.images import COMPRESSED_IMAGE, BagCamera, open_camera
from rig.sources.bags.sensors.livox import LIVOX_CLOUDS
from rig.sources.bags.sensors.navigation import FIX, IMU, FixTopic, ImuTopic, PoseTopic
from rig.sources.bags.sensors.packets import PacketTopic
from rig.sources.bags.storage import Bag
from rig.sources.bags.topics import Topic
from rig.sources.captures.turn_index import share_table

# How much of each type's messages the pass needs.
_HEAD_BYTES = {
    **dict.fromkeys((IMAGE, COMPRESSED_IMAGE, POINT_CLOUD, *LIVOX_CLOUDS), HEADER_BYTES),
    **dict.fromkeys((VELODYNE_SCAN, CAMERA_INFO, FIX, IMU, TRANSFORMS), LARGEST_MESSAGE_BYTES),
}


class Survey:
    def __init__(self, bag: Bag, model: Model | None, is_export: bool) -> None:
        self.notes: list[str] = []
        self.refusals: list[InputError] = []  # why topics of a sensor's type give no sensor
        self.topics: dict[str, Topic] = {}
        self._model = model
        self._is_export = is_export
        self._read(bag)

    def of[Kind: Topic](self, kind: type[Kind], *message_types: str) -> list[Kind]:
        """The topics that hold anything."""
        found = [topic for topic in self.topics.values() if isinstance(topic, kind) and len(topic)]
        return [topic for topic in found if topic.kind in message_types or not message_types]

    def cameras(self) -> dict[str, BagCamera]:
        """By topic. Of a camera's topics, the one nearest to what its sensor gave."""
        chosen: dict[Stem, BagCamera] = {}
        for topic in sorted(self.of(Topic, IMAGE, COMPRESSED_IMAGE), key=_processing):
            if other := chosen.get(stem_of(topic.name)):
                self.notes.append(f"{topic.name} is left out, as {other.topic.name} is the same camera.")
                continue
            try:
                chosen[stem_of(topic.name)] = open_camera(topic)
            except InputError as error:
                self.refusals.append(error)
        return {camera.topic.name: camera for _, camera in sorted(chosen.items())}

    def lidars(self, table: str | None) -> dict[str, LidarStream]:
        """By topic. Packets are preferred to a driver's clouds, unless they lack their laser table."""
        clouds = self.of(Topic, POINT_CLOUD, *LIVOX_CLOUDS)
        for each in self.of(PacketTopic):
            each.index.finish()
            if not len(each.index):
                self.refusals.append(
                    each.index.error or InputError(f"{each.index.sensor} holds no valid packet.")
                )
        turning = [each for each in self.of(PacketTopic) if len(each.index)]
        lidars = {}
        for packets, own in zip(turning, share_table(table, [each.index for each in turning]), strict=True):
            twins = [cloud for cloud in clouds if _is_same_lidar(packets, cloud)]
            if twins and own is None and packets.index.lacks_table:
                self.notes.append(f"{packets.name} needs --laser-table, so {twins[0].name} is read instead.")
                continue
            lidars[packets.name] = packets.lidar(own)
            clouds = [cloud for cloud in clouds if cloud not in twins]
            self.notes += packets.index.notes(own)
            self.notes += [f"{twin.name} is left out, as {packets.name} is the same LiDAR." for twin in twins]
        for cloud in clouds:
            try:
                lidars[cloud.name] = open_clouds(cloud)
            except InputError as error:
                self.refusals.append(error)
        return lidars

    def navigators(self) -> dict[str, tuple[ImuTopic, FixTopic]]:
        """By the Imu topic. Those with an attitude go first, and then those whose names are most alike."""
        imus, fixes = self.of(ImuTopic), self.of(FixTopic)
        oriented = [imu for imu in imus if imu.has_attitude]
        pairs = [(imu, fix) for imu in imus for fix in fixes]
        pairs.sort(key=lambda pair: (pair[0] not in oriented, -_likeness(*pair)))
        chosen = {}
        for imu, fix in pairs:
            if imu in imus and fix in fixes:
                chosen[imu.name] = imu, fix
                imus.remove(imu)
                fixes.remove(fix)
                if imu not in oriented:
                    self.notes.append(f"{imu.name} holds no orientation, so it gives no poses.")
        if unpaired := ", ".join(topic.name for topic in [*imus, *fixes]):
            self.notes.append(
                f"A GPS/IMU takes one Imu and one NavSatFix topic, so these are left out: {unpaired}."
            )
        return chosen

    def _read(self, bag: Bag) -> None:
        invalid: Counter[str] = Counter()
        takers: dict[str, Topic | None] = {}
        for channel, place, data in bag.messages(_HEAD_BYTES):
            if channel.topic not in takers:
                takers[channel.topic] = self._taker(bag, channel)
            try:
                if (taker := takers[channel.topic]) is not None:
                    taker.take(place, data)
            except InputError:
                invalid[channel.topic] += 1
        self.topics = {name: topic for name, topic in sorted(takers.items()) if topic is not None}
        for name, topic in self.topics.items():
            if invalid[name]:
                self.notes.append(f"{invalid[name]:,} messages on {name} are no valid {topic.kind}.")
            if topic.unstamped and topic.kind != CAMERA_INFO:
                self.notes.append(
                    f"{topic.unstamped:,} messages on {name} have no stamp, and are timed by arrival."
                )

    def _taker(self, bag: Bag, channel: Channel) -> Topic | None:
        if channel.encoding not in ENCODINGS:
            return None
        if channel.kind == VELODYNE_SCAN:
            return PacketTopic(bag, channel, self._model)
        if channel.kind != TRANSFORMS:
            makers: dict[str, type[Topic]] = {CAMERA_INFO: InfoTopic, FIX: FixTopic, IMU: ImuTopic}
            return makers.get(channel.kind, Topic)(bag, channel)
        if channel.topic.endswith("tf_static"):
            return StaticTransforms(bag, channel)
        return PoseTopic(bag, channel) if channel.topic == POSE_TOPIC and self._is_export else None


def _processing(topic: Topic) -> tuple[bool, bool, bool]:
    return is_rectified(topic.name), topic.kind != IMAGE, "raw" not in topic.name


def _likeness(first: Topic, second: Topic) -> int:
    return len(set(first.name.split("/")) & set(second.name.split("/")))


def _is_same_lidar(packets: Topic, cloud: Topic) -> bool:
    return stem_of(packets.name) == stem_of(cloud.name) or packets.frame_id == cloud.frame_id != ""
