"""Replay one of our recordings beside rosbags and velodyne-decoder: python benchmarks/replay.py RECORDING"""

import argparse
import os
import random
import time
from pathlib import Path
from typing import Any

import numpy as np
import velodyne_decoder as vd
from rosbags.highlevel import AnyReader

import stereorig


def forget(folder: Path) -> None:
    """So that the data comes from the disk, not from memory."""
    for path in folder.glob("*.mcap"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def decode(frame_set: Any) -> int:
    assert frame_set.pose is not None
    return sum(map(len, frame_set.images.values())) + len(frame_set.scan)


def with_stereorig(folder: Path) -> None:
    for frame_set in stereorig.open_recording(folder):
        decode(frame_set)


def with_rosbags(folder: Path) -> None:
    """It gives no poses, and forms no sets."""
    table = stereorig.open_recording(folder).journal.files["lidar.yaml"].decode()
    decoder = vd.ScanDecoder(
        vd.Config(model=vd.Model.HDL64E_S2, calibration=vd.Calibration.from_string(table))
    )
    with AnyReader([folder]) as bag:
        for connection, time_ns, data in bag.messages():
            if connection.topic.endswith(("/image_raw", "/packets")):
                message: Any = bag.deserialize(data, connection.msgtype)
                if packets := getattr(message, "packets", None):
                    decoder.decode([vd.VelodynePacket(time_ns / 1e9, each.data.tolist()) for each in packets])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="of the vehicle rig")
    folder = parser.parse_args().recording
    recording = stereorig.open_recording(folder)
    forget(folder)
    reached_ms = []
    for index in random.Random(0).choices(range(len(recording)), k=100):
        started_s = time.perf_counter()
        decode(recording[index])
        reached_ms.append((time.perf_counter() - started_s) * 1000)
    first_ms, *others_ms = reached_ms
    print(
        f"A frame set at random: median {np.median(others_ms):.0f} ms, worst {max(others_ms):.0f}, first {first_ms:.0f}"
    )
    for replay in (with_stereorig, with_rosbags) * 2:
        forget(folder)
        started_s = time.perf_counter()
        replay(folder)
        print(f"{replay.__name__}: {len(recording) / 10 / (time.perf_counter() - started_s):.1f} x real time")


if __name__ == "__main__":
    main()
