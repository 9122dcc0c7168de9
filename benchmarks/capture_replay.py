"""Replay a capture and bags beside their best peers: python benchmarks/capture_replay.py CAPTURE.pcap

The capture is replayed beside velodyne_decoder.read_pcap. Its packets then go into bags of each kind with
two 1920 x 1200 cameras, which are replayed beside rosbags' AnyReader and velodyne_decoder.ScanDecoder.
Each pass opens its source and gives every image as an array and every scan as points.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import velodyne_decoder as vd
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from drivers.velodyne.packets import PACKET_BYTES, as_rows
from foundation.timescales import SECOND
from rig.mcap.messages import IMAGE, VELODYNE_SCAN, encode_image, encode_velodyne_scan, typestore
from rig.recordings.streams import CameraStream, LidarStream
from rig.sources.opening import open_recording

Replay = Callable[[Path], tuple[int, int]]
"""Gives how many images and points it read."""


def replay_with_stereorig(source: Path) -> tuple[int, int]:
    images = points = 0
    with open_recording(source) as recording:
        # In time order, as a player would; a scan that belongs to no frame set is read too.
        streams: list[CameraStream | LidarStream] = [*recording.cameras.values(), *recording.lidars.values()]
        items = [(time_ns, each, index) for each in streams for index, time_ns in enumerate(each.times_ns)]
        for _, stream, index in sorted(items, key=lambda item: item[0]):
            size = len(stream.read(index))
            images += stream.kind == "camera"
            points += size * (stream.kind == "lidar")
    return images, points


def replay_with_decoder(capture: Path) -> tuple[int, int]:
    return 0, sum(len(points) for _, points in vd.read_pcap(capture))


def replay_with_rosbags(bag: Path) -> tuple[int, int]:
    images, points, decoder = 0, 0, vd.ScanDecoder(vd.Config())
    with AnyReader([bag], default_typestore=typestore()) as reader:
        for connection, time_ns, data in reader.messages():
            message: Any = reader.deserialize(data, connection.msgtype)
            if connection.msgtype == IMAGE:
                images += bool(message.data.reshape(message.height, message.step).size)
            elif connection.msgtype == VELODYNE_SCAN:
                # A list is the quickest form in which the decoder takes a packet.
                packets = [
                    vd.VelodynePacket(time_ns / SECOND, each.data.tolist()) for each in message.packets
                ]
                points += len(decoder.decode(packets)[1])
    return images, points


def vehicle_messages(capture: Path) -> Iterator[tuple[str, str, int, bytes]]:
    """For each tenth of a second: the capture's packets, and two images of a slope with sensor noise."""
    stamps_s, payloads = zip(
        *(p for p in vd.util.iter_pcap(capture) if len(p[1]) == PACKET_BYTES), strict=True
    )
    rows, times_ns = as_rows(payloads), (np.array(stamps_s, float) * SECOND).astype(np.int64)
    random = np.random.default_rng(0)
    tenths = (times_ns - times_ns[0]) // (SECOND // 10)
    for tenth in np.unique(tenths):
        own_ns = times_ns[tenths == tenth]
        for side in ("left", "right"):
            pixels = (np.arange(1920) // 9 + random.integers(0, 16, (1200, 1920))).astype(np.uint8)
            image = encode_image(int(own_ns[0]), side, pixels, "rggb")
            yield f"/{side}/image_raw", IMAGE, int(own_ns[0]), b"".join(image)
        scan = encode_velodyne_scan("velodyne", rows[tenths == tenth], own_ns)
        yield "/velodyne_packets", VELODYNE_SCAN, int(own_ns[-1]), b"".join(scan)


def write_bags(capture: Path, folder: Path) -> list[Path]:
    paths = [folder / name for name in ("ros1.bag", "ros2-sqlite3", "ros2-mcap", "ros2-mcap-zstd")]
    writers: list[Any] = [rosbag1.Writer(paths[0]), rosbag2.Writer(paths[1], version=9)]
    writers += [
        rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin.MCAP) for path in paths[2:]
    ]
    writers[-1].set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    store = typestore()
    for writer in writers:
        with writer:
            connections = {}
            for topic, kind, time_ns, data in vehicle_messages(capture):
                is_ros1 = writer is writers[0]
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        topic, kind, typestore=ros1_types() if is_ros1 else store
                    )
                writer.write(connections[topic], time_ns, store.cdr_to_ros1(data, kind) if is_ros1 else data)
    return paths


@cache
def ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register({name: fields for name, fields in typestore().fielddefs.items() if "velodyne" in name})
    return store


def measure(replay: Replay, source: Path) -> tuple[float, float]:
    """Milliseconds on the clock and of processor time."""
    wall, processor = time.perf_counter(), time.process_time()
    replay(source)
    return (time.perf_counter() - wall) * 1000, (time.process_time() - processor) * 1000


def compare(source: Path, peer: Replay, passes: int) -> None:
    images, points = counts = replay_with_stereorig(source)
    if (theirs := peer(source)) != counts:
        print(f"{source.name}: the peer reads {theirs[0]} images and {theirs[1]:,} points")
    # The two take turns, so that a busy moment slows both.
    results = [(*measure(replay_with_stereorig, source), *measure(peer, source)) for _ in range(passes)]
    wall, processor, peer_wall, peer_processor = map(statistics.median, zip(*results, strict=True))
    print(
        f"{source.name:26}{images:7}{points:11,}{wall:9.1f}{peer_wall:9.1f}"
        f"{peer_wall / wall:8.2f}{peer_processor / processor:11.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="a classic pcap of one 16- or 32-laser Velodyne")
    parser.add_argument("bags", type=Path, nargs="*", help="further bags to replay")
    parser.add_argument("--passes", type=int, default=9)
    arguments = parser.parse_args()
    print(f"Median of {arguments.passes} passes; ratios are the peer's time over ours")
    print(
        f"{'source':26}{'images':>7}{'points':>11}{'ours ms':>9}{'peer ms':>9}{'clock':>8}{'processor':>11}"
    )
    compare(arguments.capture, replay_with_decoder, arguments.passes)
    with TemporaryDirectory() as folder:
        for bag in [*write_bags(arguments.capture, Path(folder)), *arguments.bags]:
            compare(bag, replay_with_rosbags, arguments.passes)


if __name__ == "__main__":
    main()
