"""Bags written by rosbags and by the mcap package."""

from functools import cache

import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

START_NS = 1_614_853_230_000_000_000
LAG_NS = 37_000_000  # from a stamp to the message's arrival
_EXTRA = {
    "velodyne_msgs/msg/VelodynePacket": "builtin_interfaces/Time stamp\nuint8[1206] data",
    "velodyne_msgs/msg/VelodyneScan": "std_msgs/Header header\nvelodyne_msgs/VelodynePacket[] packets",
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "livox_ros_driver2/msg/CustomPoint": "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\n"
    "uint8 reflectivity\nuint8 tag\nuint8 line",
    "livox_ros_driver2/msg/CustomMsg": "std_msgs/Header header\nuint64 timebase\nuint32 point_num\n"
    "uint8 lidar_id\nuint8[3] rsvd\nlivox_ros_driver2/CustomPoint[] points",
}
_FIELD_TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]


@cache
def store(ros1):
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name in _EXTRA.keys() - types.types.keys():
        types.register(get_types_from_msg(_EXTRA[name], name))
    return types


class Messages:
    """Collects messages for one generation of ROS."""

    def __init__(self, ros1=False, little_endian=True):
        self.ros1, self.little_endian, self.entries = ros1, little_endian, []

    def make(self, kind, *fields):
        return store(self.ros1).types[kind.replace("/", "/msg/")](*fields)

    def stamp(self, time_ns):
        return self.make("builtin_interfaces/Time", *divmod(int(time_ns), 10**9))

    def header(self, time_ns, frame):
        return self.make("std_msgs/Header", *[7] * self.ros1, self.stamp(time_ns), frame)

    def add(self, topic, time_ns, kind, *fields):
        message, types = self.make(kind, *fields), store(self.ros1)
        if self.ros1:
            data = types.serialize_ros1(message, message.__msgtype__)
        else:
            data = types.serialize_cdr(message, message.__msgtype__, little_endian=self.little_endian)
        log_ns = int(time_ns or START_NS + len(self.entries) * 10**8) + LAG_NS
        self.entries.append((log_ns, topic, message.__msgtype__, bytes(data)))

    def image(self, topic, time_ns, pixels, encoding="mono8", frame="camera", padding=0):
        rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), [(0, 0), (0, padding)])
        layout = *pixels.shape[:2], encoding, int(pixels.dtype.byteorder == ">"), rows.shape[1]
        self.add(topic, time_ns, "sensor_msgs/Image", self.header(time_ns, frame), *layout, rows.ravel())

    def compressed(self, topic, time_ns, form, content):
        self.add(topic, time_ns, "sensor_msgs/CompressedImage", self.header(time_ns, "camera"), form, content)

    def info(self, topic, size, K, D, R, P, model="plumb_bob", frame="camera", binning=0, roi=(0, 0, 0, 0)):
        matrices = (np.ravel(matrix).astype(float) for matrix in (D, K, R, P))
        region = self.make("sensor_msgs/RegionOfInterest", *roi, False)
        fields = self.header(START_NS, frame), *size[::-1], model, *matrices, binning, binning, region
        self.add(topic, START_NS, "sensor_msgs/CameraInfo", *fields)

    def cloud(self, topic, time_ns, table, frame="laser", padding=0):
        table = np.atleast_2d(table)
        fields = [
            self.make("sensor_msgs/PointField", name, offset, _FIELD_TYPES.index(kind.str[1:]) + 1, 1)
            for name, (kind, offset) in table.dtype.fields.items()
        ]
        rows = np.pad(table.view(np.uint8), [(0, 0), (0, padding)])
        layout = *table.shape, fields, table.dtype["x"].byteorder == ">", table.itemsize, rows.shape[1]
        self.add(
            topic,
            time_ns,
            "sensor_msgs/PointCloud2",
            self.header(time_ns, frame),
            *layout,
            rows.ravel(),
            False,
        )

    def scans(self, topic, rows, times_ns, per_message=76, frame="velodyne"):
        """As ros-drivers/velodyne does: a fixed number of packets, stamped with the last."""
        packets = [
            self.make("velodyne_msgs/VelodynePacket", self.stamp(t), r)
            for r, t in zip(rows, times_ns, strict=True)
        ]
        for at in range(0, len(rows), per_message):
            last_ns = times_ns[at : at + per_message][-1]
            self.add(
                topic,
                last_ns,
                "velodyne_msgs/VelodyneScan",
                self.header(last_ns, frame),
                packets[at : at + per_message],
            )

    def static(self, parent, child, T):
        turn = self.make("geometry_msgs/Quaternion", *Rotation.from_matrix(T[:3, :3]).as_quat())
        transform = self.make("geometry_msgs/Transform", self.make("geometry_msgs/Vector3", *T[:3, 3]), turn)
        stamped = self.make("geometry_msgs/TransformStamped", self.header(0, parent), child, transform)
        self.add("/tf_static", START_NS, "tf2_msgs/TFMessage", [stamped])

    def fix(self, topic, time_ns, *position):
        status = self.make("sensor_msgs/NavSatStatus", 0, 1)
        self.add(
            topic,
            time_ns,
            "sensor_msgs/NavSatFix",
            self.header(time_ns, "gps"),
            status,
            *position,
            np.zeros(9),
            0,
        )

    def imu(self, topic, time_ns, angles):
        turn = self.make("geometry_msgs/Quaternion", *Rotation.from_euler("xyz", angles).as_quat())
        rate, force = (self.make("geometry_msgs/Vector3", *v) for v in ([0.1, 0.2, 0.3], [0.0, 0.5, 9.8]))
        unknown = np.zeros(9)
        self.add(
            topic,
            time_ns,
            "sensor_msgs/Imu",
            self.header(time_ns, "imu"),
            turn,
            unknown,
            rate,
            unknown,
            force,
            unknown,
        )

    def write(self, folder, form):
        """`form` is bag, bag-lz4, bag-bz2, or sqlite3 or mcap with -file, -message or -storage for zstd."""
        storage, _, compression = form.upper().partition("-")
        if self.ros1:
            path = folder / "drive.bag"
            writer = rosbag1.Writer(path)
            writer.chunk_threshold = 40_000
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            path = folder / "drive"
            writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
            if compression:
                writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        with writer:
            kinds = {topic: kind for _, topic, kind, _ in self.entries}
            connections = {
                t: writer.add_connection(t, kind, typestore=store(self.ros1)) for t, kind in kinds.items()
            }
            for log_ns, topic, _, data in sorted(self.entries, key=lambda entry: entry[0]):
                writer.write(connections[topic], log_ns, data)
        return path

    def write_mcap(self, path, **options):
        with path.open("wb") as file:
            writer, channels = McapWriter(file, chunk_size=40_000, **options), {}
            writer.start("ros1" if self.ros1 else "ros2")
            for log_ns, topic, kind, data in sorted(self.entries, key=lambda entry: entry[0]):
                if topic not in channels:
                    schema = writer.register_schema(kind.replace("/msg", "") if self.ros1 else kind, "", b"")
                    channels[topic] = writer.register_channel(topic, "ros1" if self.ros1 else "cdr", schema)
                writer.add_message(channels[topic], log_ns, data, log_ns)
            writer.finish()
        return path
