"""A small recording whose truth is known."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.calibration import Calibration, Mount
from calibration.cameras import Camera
from calibration.geometry import make_transform, transform_points
from drivers.oxts.samples import unknown_samples
from foundation.timescales import MILLISECOND
from rig.recordings.navigation import NavigationStream
from rig.recordings.recording import MISSING, FrameTable, Recording
from rig.recordings.streams import CameraStream, LidarStream, Scan

TIMES_NS = 1_700_000_000_000_000_007 + np.arange(5) * 100 * MILLISECOND
TARGET = np.array([[4.0, 0.7, 0.3]])  # in the LiDAR's frame; each camera sees a dot there


def placed(degrees, position):
    return make_transform(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), position)


def lens(focal, degrees, position):
    K = [[focal, 0, 163], [0, focal + 2, 118], [0, 0, 1]]
    return Camera("opencv", (320, 240), K, [-0.2, 0.05, 0.001, 0, 0], placed(degrees, position))


RIG = Calibration(
    {
        "port": lens(300, [0, 0, 0], [0, 0, 0]),
        "starboard": lens(310, [1, -2, 1.5], [0.4, 0.01, -0.02]),
        "middle": lens(290, [-2, 1, 0], [0.2, -0.1, 0]),
        "rear": lens(300, [0, 178, 0], [0.2, 0, -1]),
        "velodyne": Mount("lidar", placed([88, -89, 3], [0.2, -0.3, -0.4])),
        "oxts": Mount("imu", placed([92, -87, -1], [0.1, 0.6, -1.2])),
    }
)


def dot_image(name):
    u, v = np.nan_to_num(RIG.cameras[name].project(transform_points(RIG.T(name, "velodyne"), TARGET))[0])
    rows, columns = np.mgrid[:240, :320]
    return (4000 * np.exp(-((columns - u) ** 2 + (rows - v) ** 2) / 18)).astype(np.uint16)


def turn(index):
    """Eight lasers in firing order, clockwise from the rear. The range tells the scans apart."""
    azimuths, rings = np.meshgrid(np.linspace(3.1, -3.1, 90), np.arange(8), indexing="ij")
    points = np.stack([np.cos(azimuths), np.sin(azimuths), (rings - 6) / 20], -1).reshape(-1, 3) * (5 + index)
    offsets_s = np.float32(-azimuths.ravel() / (2 * np.pi) / 10)
    return Scan(
        np.float32(points),
        np.float32(rings.ravel() * 30),
        offsets_s,
        np.int16(rings.ravel()),
        int(TIMES_NS[index]),
    )


def navigation():
    """At 100 Hz, between the frames' instants, turning through 180 degrees of yaw."""
    samples = unknown_samples(60)
    seconds = np.arange(60) / 100 - 0.047
    samples["time_ns"] = TIMES_NS[0] - 47 * MILLISECOND + np.arange(60) * 10 * MILLISECOND
    samples["latitude_rad"], samples["longitude_rad"] = 0.85 + 1e-6 * seconds, 0.15 - 4e-6 * seconds
    samples["altitude_m"], samples["roll_rad"], samples["pitch_rad"] = 100 + seconds, 0.02, -0.04
    samples["yaw_rad"] = np.angle(np.exp(1j * (np.pi + 0.5 * (seconds - 0.101))))
    return NavigationStream(lambda: samples)


def raw_recording():
    """Unrectified 12-bit cameras. Starboard lost frame 2."""
    cameras = {
        name: CameraStream(TIMES_NS, lambda _, name=name: dot_image(name), bits=12) for name in RIG.cameras
    }
    cameras["starboard"] = replace(cameras["starboard"], times_ns=np.delete(TIMES_NS, 2))
    members = {name: np.arange(5) for name in [*cameras, "velodyne"]} | {
        "starboard": np.array([0, 1, MISSING, 2, 3])
    }
    lidar = LidarStream(TIMES_NS, TIMES_NS - 50 * MILLISECOND, TIMES_NS + 50 * MILLISECOND, turn)
    table = FrameTable(np.arange(5), TIMES_NS, members)
    return Recording("raw", "test", (), table, cameras, {"velodyne": lidar}, {"oxts": navigation()}, RIG)
