import cv2
import numpy as np
import pytest

from foundation.errors import InputError
from rig.sources.bags.naming import sensor_names
from rig.sources.opening import open_recording
from tests.drivers.velodyne.units import packets
from tests.rig.sources.bags.writing import LAG_NS, START_NS, Messages

BGR = np.random.default_rng(1).integers(0, 255, (6, 8, 3), np.uint8)
GREY, DEEP = BGR[..., 0].copy(), BGR[..., 1] * np.uint16(257)
K = np.array([[100.0, 0, 7.5], [0, 101, 5], [0, 0, 1]])
P = np.column_stack([K, np.zeros(3)])


@pytest.fixture(params=[False, True], ids=["ros2", "ros1"])
def bag(request):
    return Messages(ros1=request.param)


@pytest.fixture
def opened(bag, tmp_path):
    return lambda: open_recording(bag.write(tmp_path, "bag" if bag.ros1 else "mcap"))


@pytest.mark.parametrize(
    ("encoding", "stored", "padding", "expected"),
    [
        ("mono8", GREY, 3, GREY),
        ("8UC1", GREY, 0, GREY),
        ("mono16", DEEP, 1, DEEP),
        ("mono16", DEEP.astype(">u2"), 4, DEEP),
        ("bgr8", BGR, 8, BGR),
        ("rgb8", BGR[..., ::-1].copy(), 0, BGR),
        ("rgba8", np.dstack([BGR[..., ::-1], GREY]), 0, BGR),
        ("rgb16", BGR[..., ::-1] * np.uint16(256), 2, BGR * np.uint16(256)),
        ("yuv422", np.full((6, 8, 2), [128, 235], np.uint8), 0, np.full((6, 8, 3), 255, np.uint8)),
        ("yuv422_yuy2", np.full((6, 8, 2), [235, 128], np.uint8), 0, np.full((6, 8, 3), 255, np.uint8)),
    ],
)
def test_raw_encodings(bag, opened, encoding, stored, padding, expected):
    bag.image("/image_raw", START_NS, stored, encoding, padding=padding)
    pixels = opened()[0].images["camera"]
    assert pixels.dtype == expected.dtype and np.array_equal(pixels, expected)


@pytest.mark.parametrize("mosaic", ["rggb", "bggr", "grbg", "gbrg"])
def test_a_12_bit_mosaic_shows_its_colours(bag, opened, mosaic):
    tile = np.array([{"r": 4000, "g": 1600, "b": 320}[colour] for colour in mosaic], np.uint16).reshape(2, 2)
    bag.image("/image_raw", START_NS, np.tile(tile, (4, 4)), f"bayer_{mosaic}16")
    assert opened()[0].colour("camera")[4, 4].tolist() == [20, 100, 250]


def test_compressed_images(bag, opened):
    flat = np.full((16, 16, 3), [200, 100, 30], np.uint8)
    bag.compressed(
        "/a/image_raw/compressed", START_NS, "rgb8; jpeg compressed bgr8", cv2.imencode(".jpg", flat)[1]
    )
    bag.compressed(
        "/b/image_raw/compressed", START_NS, "bayer_grbg8; png compressed ", cv2.imencode(".png", GREY)[1]
    )
    bag.compressed("/c/image_raw/compressed", START_NS, "h264", np.arange(99, dtype=np.uint8))
    recording = opened()
    assert recording[0].images["a"] == pytest.approx(flat.astype(int), abs=2)
    assert np.array_equal(recording[0].images["b"], GREY) and recording.cameras["b"].bayer == "grbg"
    assert list(recording.cameras) == ["a", "b"] and "'h264'" in recording.notes[0]


def test_a_camera_is_read_once_and_depth_is_left_out(bag, opened):
    bag.image("/cam/image_rect_color", START_NS, BGR, "bgr8")
    bag.image("/cam/image_raw", START_NS, GREY)
    bag.image("/depth/image_raw", START_NS, DEEP, "16UC1")
    bag.image("/range/image", START_NS, GREY.astype("f4"), "32FC1")
    recording = opened()
    assert list(recording.cameras) == ["cam"] and recording[0].images["cam"].ndim == 2
    assert all(word in " ".join(recording.notes) for word in ("same camera", "holds depth", "32FC1"))


def test_stamps_of_zero_give_way_to_arrival(bag, opened):
    for _ in range(3):
        bag.image("/image_raw", 0, GREY)
    recording = opened()
    assert (recording.table.times_ns - START_NS - LAG_NS).tolist() == [0, 10**8, 2 * 10**8]
    assert "3 messages on /image_raw have no stamp" in recording.notes[0]


def test_a_sensor_on_its_own_clock_is_named(bag, opened):
    bag.image("/image_raw", START_NS, GREY)
    bag.cloud("/ouster/points", 1234 * 10**9, sweep("ouster")[0])
    assert "clock of its own" in opened().notes[-1]


XYZ = {"x": ("f4", 0), "y": ("f4", 4), "z": ("f4", 8)}
# The fields of each driver's points, their size, and the name and value of the time field.
DRIVERS = {
    "velodyne": (
        {"intensity": ("f4", 12), "ring": ("u2", 16), "time": ("f4", 18)},
        22,
        "time",
        lambda s: s - 0.1,
    ),
    "ouster": (
        {"intensity": ("f4", 16), "t": ("u4", 20), "reflectivity": ("u2", 24), "ring": ("u2", 26)},
        48,
        "t",
        lambda s: s * 1e9,
    ),
    "hesai": (
        {"intensity": ("f4", 16), "timestamp": ("f8", 24), "ring": ("u2", 32)},
        48,
        "timestamp",
        lambda s: START_NS / 1e9 + s,
    ),
    "livox": (
        {"intensity": ("f4", 12), "tag": ("u1", 16), "line": ("u1", 17), "timestamp": ("f8", 18)},
        26,
        "timestamp",
        lambda s: START_NS + s * 1e9,
    ),
    "autoware": (
        {"intensity": ("u1", 12), "channel": ("u2", 14), "time_stamp": ("u4", 28)},
        32,
        "time_stamp",
        lambda s: s * 1e9,
    ),
}


def sweep(driver, order="<"):
    """Four lasers numbered from the top, the first of whose beams has no return."""
    fields, size, time_field, as_stored = DRIVERS[driver]
    fields = XYZ | fields
    formats, offsets = [order + kind for kind, _ in fields.values()], [at for _, at in fields.values()]
    table = np.zeros(
        (4, 20), {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
    )
    lasers, seconds = np.meshgrid(np.arange(4), np.arange(20) * 0.005, indexing="ij")
    table["x"], table["y"], table["z"] = 9 * np.cos(60 * seconds), -9 * np.sin(60 * seconds), 1 - lasers
    table["intensity"], table[time_field] = 10 + lasers, as_stored(seconds)
    table[next(name for name in ("ring", "line", "channel") if name in fields)] = lasers
    table["x"][0, 0] = np.nan
    return table, seconds.ravel()[1:] - 0.1 * (driver == "velodyne")


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(("order", "padding"), [("<", 0), (">", 6)])
def test_each_drivers_clouds(bag, opened, driver, order, padding):
    table, offsets_s = sweep(driver, order)
    bag.cloud("/points", START_NS, table, padding=padding)
    scan, kept = opened()[0].scan, table.ravel()[1:]
    assert np.array_equal(scan.points, np.column_stack([kept[axis] for axis in "xyz"]))
    assert np.array_equal(scan.intensity, kept["intensity"]) and np.array_equal(scan.rings, kept["z"] + 2)
    assert (scan.times_ns - START_NS) / 1e9 == pytest.approx(offsets_s, abs=1e-6)


def test_an_image_joins_the_sweep_during_which_it_was_taken(bag, opened):
    for number in range(3):
        bag.cloud("/velodyne_points", START_NS + number * 10**8, sweep("velodyne")[0])
        bag.image("/image_raw", START_NS + number * 10**8 - 8 * 10**7, GREY)
    assert opened().table.members["lidar"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("seconds", "model"), [(1.3, "HDL-64E S3"), (0.3, None)])
def test_packets_are_preferred_to_clouds_if_they_carry_their_table(bag, opened, seconds, model):
    bag.scans("/velodyne_packets", *packets("S3", seconds, START_NS), per_message=348)
    bag.cloud("/velodyne_points", START_NS, sweep("velodyne")[0], frame="velodyne")
    recording = opened()
    assert [lidar.model for lidar in recording.lidars.values()] == [model] and len(recording[0].scan)


def test_camera_info_of_a_binned_region_a_fisheye_and_an_uncalibrated_camera(bag, opened):
    for name in "abc":
        bag.image(f"/{name}/image_raw", START_NS, GREY, frame=name)
    bag.info(
        "/a/camera_info",
        (40, 30),
        K,
        [0.1, 0.2, 0.3, 0.4],
        np.eye(3),
        P,
        "equidistant",
        "a",
        2,
        (4, 2, 12, 16),
    )
    bag.info("/b/camera_info", (8, 6), 0 * K, [], np.zeros(9), 0 * P, "", "b")
    bag.info("/c/camera_info", (80, 60), K, np.zeros(5), np.eye(3), P, frame="c")
    recording = opened()
    (camera,) = recording.calibration.cameras.values()
    assert camera.model == "fisheye" and camera.K.tolist() == [[50, 0, 1.5], [0, 50.5, 1.25], [0, 0, 1]]
    assert "is for 80 x 60 pixels" in recording.notes[0]


def test_a_rectified_pair_is_marked_so(bag, opened):
    for name, shift in [("left", 0), ("right", -12)]:
        bag.image(f"/zed/{name}/image_rect_color", START_NS, BGR, "bgr8")
        bag.info(
            f"/zed/{name}/camera_info",
            (8, 6),
            K * [[1.1], [1.1], [1]],
            [0.1] * 5,
            np.eye(3),
            np.column_stack([K, [shift, 0, 0]]),
        )
    calibration = opened().calibration
    assert calibration.rectified and np.array_equal(calibration.cameras["right"].K, K)
    assert calibration.T("left", "right")[:3, 3] == pytest.approx([0.12, 0, 0])


def test_a_short_image_is_named_when_it_is_read(bag, opened):
    bag.image("/image_raw", START_NS, GREY)
    header = bag.header(START_NS + 10**8, "camera")
    bag.add("/image_raw", START_NS + 10**8, "sensor_msgs/Image", header, 6, 8, "mono8", 0, 8, GREY[0])
    with pytest.raises(InputError, match=r"message 1 on /image_raw.*8 bytes"):
        _ = opened()[1].images["camera"]


@pytest.mark.parametrize(
    "expected",
    [
        {"/cam0/image_raw": "cam0", "/cam1/image_raw/compressed": "cam1"},
        {"/front/left/image_raw": "front_left", "/rear/left/image_raw": "rear_left"},
        {"/camera/infra1/image_rect_raw": "infra1", "/camera/color/image_raw": "color"},
        {"/left_image": "left", "/right_image": "right", "/image": "camera"},
    ],
)
def test_names(expected):
    assert sensor_names(dict.fromkeys(expected, "camera")) == expected


@pytest.mark.parametrize("frame", ["", "livox", "livox_frame"])
def test_livox_points_keep_their_times(bag, opened, frame):
    rows = [
        (0, 1.0, 2.0, 3.0, 40, 16, 0),
        (5, 0.0, 0.0, 0.0, 0, 0, 1),
        (99_000_000, 4.0, -5.0, 6.0, 200, 0, 3),
    ]
    for time_ns, points in ((START_NS, rows), (START_NS + 10**8, [])):
        made = [bag.make("livox_ros_driver2/CustomPoint", *row) for row in points]
        fields = bag.header(time_ns, frame), time_ns, len(made), 1, np.zeros(3, np.uint8), made
        bag.add("/livox/lidar", time_ns, "livox_ros_driver2/CustomMsg", *fields)
    full, empty = (frame_set.scans["lidar"] for frame_set in opened())
    assert full.points.tolist() == [[1, 2, 3], [4, -5, 6]] and not len(empty)
    assert full.offsets_s == pytest.approx([0, 0.099]) and full.time_ns == START_NS
    assert full.intensity.tolist() == [40, 200] and full.rings.tolist() == [0, 3]
