import resource
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import CompressionType, IndexType
from scipy.spatial.transform import Rotation

from calibration.geometry import invert, make_transform
from foundation.errors import InputError
from rig.sources.opening import open_recording
from tests.drivers.velodyne.units import packets
from tests.rig.sources.bags.writing import START_NS, Messages

TIMES_NS = START_NS + 20_000_003 + np.arange(6) * 10**8
SIZE = 160, 120
KS = [np.array([[f, 0, 81], [0, f + 1, 58], [0, 0, 1.0]]) for f in (150, 155)]
DS = [np.array([-0.2, 0.05, 0.001, -0.002, 0.01]), np.array([-0.1, 0.02, 0, 0.001, 0])]


def placed(degrees, position):
    return make_transform(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), position)


T_RIGHT_LEFT = placed([1, -2, 0.5], [-0.3, 0.01, 0.005])
T_BASE = {"optical": placed([-91, 1, -88], [1, 0.2, 1.4]), "velodyne": placed([1, 2, 3], [0.7, 0, 1.8])}
T_BASE["imu"] = placed([0, 0, 180], [-0.2, 0.1, 0.4])


def picture(side, number):
    return np.random.default_rng([side, number]).integers(0, 255, SIZE[::-1], np.uint8)


@cache
def vehicle(ros1, little_endian=True):
    bag = Messages(ros1, little_endian)
    found = cv2.stereoRectify(KS[0], DS[0], KS[1], DS[1], SIZE, T_RIGHT_LEFT[:3, :3], T_RIGHT_LEFT[:3, 3:])
    for side, name in enumerate(["left", "right"]):
        bag.info(
            f"/stereo/{name}/camera_info",
            SIZE,
            KS[side],
            DS[side],
            found[side],
            found[2 + side],
            frame="optical",
        )
        for number, time_ns in enumerate(TIMES_NS):
            bag.image(
                f"/stereo/{name}/image_raw", time_ns + side * 900, picture(side, number), frame="optical"
            )
    bag.scans("/velodyne_packets", *packets("VLP-16", 0.6, START_NS, clock_ahead_ns=-77 * 10**9))
    for frame, T in T_BASE.items():
        bag.static("/base_link", frame, T)
    for tick in range(61):
        bag.imu("/imu/data", START_NS + tick * 10**7, [0.02, -0.03, 1.2])
        if tick % 20 == 0:
            bag.fix("/gps/fix", START_NS + tick * 10**7, 49 + tick * 1e-6, 8.4, 110.0)
    bag.add("/chatter", START_NS, "std_msgs/String", "hello")
    return bag


def assert_right_images(recording):
    for frame in recording:
        for name, pixels in frame.images.items():
            number = int(np.abs(TIMES_NS - frame.time_ns).argmin())
            assert np.array_equal(pixels, picture(int(name == "right"), number))


def assert_is_the_vehicle(path):
    with open_recording(path) as recording:
        assert list(recording.streams) == ["left", "right", "lidar", "imu"] and recording.notes == []
        assert recording.table.times_ns.tolist() == TIMES_NS.tolist() and recording.complete.all()
        assert_right_images(recording)
        lidar, frame, calibration = recording.lidars["lidar"], recording[2], recording.calibration
        assert lidar.points == 452 * 384 and abs(lidar.starts_ns[0] - START_NS) < 1000
        assert np.linalg.norm(frame.scan.points, axis=1) == pytest.approx(10, abs=0.01)
        # The head starts 43.21 degrees past forward, at ten turns a second.
        assert frame.scan.time_ns == pytest.approx(START_NS + 10**8 * (2 - 43.21 / 360), abs=5000, rel=0)
        assert frame.pose[:3, 3] == pytest.approx([0, 22e-6 * 111_210, 0], abs=1e-3)
        assert Rotation.from_matrix(frame.pose[:3, :3]).as_euler("xyz") == pytest.approx(
            [0.02, -0.03, 1.2], abs=1e-5
        )
        assert np.allclose(calibration.T("right", "left"), T_RIGHT_LEFT)
        assert np.allclose(calibration.T("left", "lidar"), invert(T_BASE["optical"]) @ T_BASE["velodyne"])
        assert np.allclose(calibration.T("imu", "lidar"), invert(T_BASE["imu"]) @ T_BASE["velodyne"])
        for camera, K, D in zip(calibration.cameras.values(), KS, DS, strict=True):
            assert np.array_equal(camera.K, K) and np.array_equal(camera.distortion, D)
        assert calibration.rectifications[0].baseline_m == pytest.approx(np.linalg.norm(T_RIGHT_LEFT[:3, 3]))


@pytest.mark.parametrize(
    "form",
    [
        "bag",
        "bag-lz4",
        "bag-bz2",
        "sqlite3",
        "sqlite3-file",
        "sqlite3-message",
        "mcap",
        "mcap-storage",
        "mcap-file",
        "mcap-message",
    ],
)
def test_a_bag_from_rosbags_gives_images_points_poses_and_calibration(tmp_path, form):
    folder = tmp_path / "100% #1 é?"
    written = vehicle(form.startswith("bag")).write(tmp_path, form)
    folder.mkdir()
    path = written.rename(folder / written.name)
    assert_is_the_vehicle(path)
    if path.is_dir():
        (path / "metadata.yaml").unlink()
        assert_is_the_vehicle(path)
        assert_is_the_vehicle(next(path.iterdir()))


@pytest.mark.parametrize(
    ("ros1", "little_endian", "options"),
    [
        (False, True, {"compression": CompressionType.LZ4}),
        (False, True, {"use_chunking": False}),
        (False, True, {"index_types": IndexType.NONE, "use_statistics": False, "repeat_channels": False}),
        (False, False, {}),
        (True, True, {}),
    ],
)
def test_a_file_from_the_mcap_package(tmp_path, ros1, little_endian, options):
    assert_is_the_vehicle(vehicle(ros1, little_endian).write_mcap(tmp_path / "a.mcap", **options))


@pytest.mark.parametrize(
    ("name", "model", "count", "points"),
    [("vlp32c_bag", "VLP-32C", 379, 131305), ("vlp16_dual_bag", "VLP-16", 603, 59414)],
)
def test_real_bags_give_their_points(data, name, model, count, points):
    with open_recording(data / "velodyne" / name) as recording:
        (lidar,) = recording.lidars.values()
        assert (lidar.model, lidar.packets, lidar.points, recording.notes) == (model, count, points, [])
        assert sum(len(frame.scan) for frame in recording) == points
        started_ns = int(recording.paths[1].name.split("_")[0])
        assert -0.15e9 < lidar.starts_ns[0] - started_ns < 0


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The bytes of each kind of file, by a name for it."""
    found = {}
    for form, name in [
        ("bag", "a.bag"),
        ("bag-lz4", "b.bag.active"),
        ("bag-bz2", "c.bag"),
        ("sqlite3", "d.db3"),
        ("mcap", "e.mcap"),
    ]:
        path = vehicle(form.startswith("bag")).write(tmp_path_factory.mktemp("bag"), form)
        found[name] = (next(path.glob("drive*")) if path.is_dir() else path).read_bytes()
    found["f.mcap"] = vehicle(False).write_mcap(tmp_path_factory.mktemp("bag") / "f.mcap").read_bytes()
    return found


@pytest.mark.parametrize("name", ["a.bag", "b.bag.active", "c.bag", "d.db3", "e.mcap", "f.mcap"])
@pytest.mark.parametrize("tail", [b"", bytes(9000)], ids=["cut", "zeros"])
def test_a_cut_bag_gives_what_is_whole(files, tmp_path, name, tail):
    (tmp_path / name).write_bytes(files[name][: len(files[name]) * 7 // 10] + tail)
    with open_recording(tmp_path / name) as recording:
        assert 3 <= len(recording) < 6 and name in recording.notes[0]
        assert "cut off" in recording.notes[0] or (tail and "damaged" in recording.notes[0])
        assert_right_images(recording[:-1] if tail else recording)


def test_a_ros1_bag_whose_last_chunk_was_never_closed(files, tmp_path):
    content = bytearray(files["a.bag"])
    header = content.rindex(b"compression=none")
    size = content.index(b"size=", header) + 5
    (length,) = struct.unpack_from("<I", content, size)
    content[size : size + 8] = bytes(8)
    (tmp_path / "a.bag.active").write_bytes(content[: size + 8 + length])
    with open_recording(tmp_path / "a.bag.active") as recording:
        assert len(recording.imus["imu"]) == 61 and "stopped hard" in recording.notes[0]


def test_a_damaged_chunk_costs_only_its_own_messages(files, tmp_path):
    content = bytearray(files["f.mcap"])
    content[content.index(picture(1, 3).tobytes()[-300:-200])] ^= 1
    (tmp_path / "f.mcap").write_bytes(content)
    with open_recording(tmp_path / "f.mcap") as recording:
        said = list(recording.notes)
        for frame in recording:
            try:
                assert_right_images([frame])
            except InputError as error:
                said.append(str(error))
        assert "f.mcap has a damaged chunk" in said[0] and recording[-1].images["right"].any()


def test_a_split_bag_is_read_in_order_and_a_missing_part_is_named(tmp_path):
    (tmp_path / "split").mkdir()
    for part, number in enumerate([2, 9, 10]):
        bag = Messages()
        for index in (2 * part, 2 * part + 1):
            bag.image("/left/image_raw", TIMES_NS[index], picture(0, index))
        bag.write_mcap(tmp_path / f"split/s_{number}.mcap")
    listing = (
        "rosbag2_bagfile_information: {relative_file_paths: [split/s_2.mcap, s_9.mcap, s_10.mcap, s_11.mcap]}"
    )
    (tmp_path / "split/metadata.yaml").write_text(listing)
    with open_recording(tmp_path / "split") as recording:
        assert len(recording) == 6 and "s_11.mcap" in recording.notes[0]
        assert_right_images(recording)


def test_a_folder_of_numbered_ros1_bags_is_one_recording(tmp_path):
    for index in range(3):
        bag = Messages(ros1=True)
        bag.image("/left/image_raw", TIMES_NS[index], picture(0, index))
        bag.write(tmp_path, "bag").rename(tmp_path / f"drive_{index}.bag")
    for stray in ("Thumbs.db", "._drive_0.bag"):
        (tmp_path / stray).write_bytes(b"stray")
    with open_recording(tmp_path) as recording:
        assert len(recording) == 3 and recording.format == "ROS 1 bag"
        assert_right_images(recording)


@pytest.mark.parametrize("name", ["b.bag.active", "d.db3", "e.mcap"])
def test_threads_may_read_at_once(files, tmp_path, name):
    (tmp_path / name).write_bytes(files[name])
    with open_recording(tmp_path / name) as recording, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: assert_right_images([recording[index % 6]]), range(60)))


def test_what_is_no_bag_gets_a_sentence(files, tmp_path):
    chatter = Messages()
    chatter.add("/chatter", START_NS, "std_msgs/String", "hello")
    shutil.copy(chatter.write_mcap(tmp_path / "chat.mcap"), tmp_path / "whole.mcap.zstd")
    (tmp_path / "text.bag").write_text("a shopping list")
    (tmp_path / "stump.bag").write_bytes(files["a.bag"][:600])
    (tmp_path / "stump.db3").write_bytes(files["d.db3"][:600])
    (tmp_path / "lone").mkdir()
    (tmp_path / "lone/metadata.yaml").write_text("{")
    for name, said in {
        "chat.mcap": r"no sensor's data.*/chatter \(std_msgs/msg/String\)",
        "whole.mcap.zstd": "cannot be unpacked",
        "text.bag": "is no ROS bag",
        "stump.bag": "is cut off",
        "stump.db3": "is cut off",
        "lone": "holds no .db3",
    }.items():
        with pytest.raises(InputError, match=f"{name}.*{said}"):
            open_recording(tmp_path / name)


@given(st.integers(0, 2**32))
def test_a_spoilt_bag_opens_or_gets_a_sentence(files, tmp_path_factory, seed):
    random = np.random.default_rng(seed)
    name = random.choice([name for name in files if name != "c.bag"])  # bz2 is slow
    content = np.frombuffer(files[name], np.uint8).copy()
    reach = random.choice([300, 30_000, len(content)])
    content[random.integers(0, reach, reach // 2000 + 1)] = random.integers(0, 256, reach // 2000 + 1)
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content)
    try:
        with open_recording(path) as recording:
            for frame in recording[:2]:
                _ = dict(frame.images), frame.scan, frame.pose
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize("form", ["bag", "mcap", "mcap-storage", "mcap-message"])
def test_no_false_size_reserves_memory(tmp_path, form):
    bag = Messages(ros1=form == "bag")
    bag.image("/left/image_raw", START_NS, picture(0, 0)[:2, :2].copy())
    path = bag.write(tmp_path, form)
    path = path if bag.ros1 else path / "drive.mcap"
    whole = path.read_bytes()
    open_recording(path).close()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (500 << 20), limits[1]))
    try:
        for at in [at for at in range(len(whole)) if whole[at] and whole[at + 2 : at + 4] == bytes(2)][:120]:
            path.write_bytes(whole[:at] + (1000 << 20).to_bytes(4, "little") + whole[at + 4 :])
            with suppress(InputError), open_recording(path) as recording:
                [frame.images.items() for frame in recording]
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
