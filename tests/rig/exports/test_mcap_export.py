from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from calibration.geometry import make_transform
from foundation.errors import Cancelled, InputError
from rig.exports.mcap import export_mcap
from rig.sources.opening import open_recording
from tests.rig.exports.rigs import RIG, TIMES_NS, dot_image, raw_recording, turn


@pytest.fixture
def raw():
    return raw_recording()


def with_mcap(path):
    topics, times_ns = defaultdict(list), []
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, message, decoded in reader.iter_decoded_messages(log_time_order=False):
            topics[channel.topic].append(decoded)
            times_ns.append(message.log_time)
    assert times_ns == sorted(times_ns)
    return topics


def with_rosbags(path):
    topics = defaultdict(list)
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            topics[connection.topic].append(reader.deserialize(data, connection.msgtype))
    return topics


def transform_of(stamped):
    q, t = stamped.transform.rotation, stamped.transform.translation
    return make_transform(Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), [t.x, t.y, t.z])


def assert_same(source, export, positions):
    assert list(export.streams) == list(source.streams) and export.timed == source.timed
    for ours, position in zip(export, positions, strict=True):
        theirs = source[position]
        assert (ours.number, ours.time_ns, ours.complete) == (theirs.number, theirs.time_ns, theirs.complete)
        for name, pixels in theirs.images.items():
            assert np.array_equal(ours.images[name], pixels)
            assert np.array_equal(ours.picture(name), theirs.picture(name))
        for name, scan in theirs.scans.items():
            for column in ("points", "intensity", "rings"):
                assert np.array_equal(getattr(ours.scans[name], column), getattr(scan, column)), column
            assert np.abs(ours.scans[name].times_ns - scan.times_ns).max() < 20
        assert ours.pose is theirs.pose is None or np.allclose(ours.pose, theirs.pose, atol=1e-9)
    for name in source.calibration.sensors if source.calibration else ():
        assert np.allclose(*(each.calibration.sensors[name].T_rig_sensor for each in (source, export)))


@pytest.mark.parametrize(
    ("out", "read"), [("a.mcap", with_mcap), ("a.mcap", with_rosbags), ("bag", with_rosbags)]
)
def test_other_readers_find_what_the_sensors_gave(raw, tmp_path, out, read):
    raw.cameras["port"] = replace(raw.cameras["port"], bayer="grbg")
    export_mcap(raw, tmp_path / out)
    topics = read(tmp_path / out)
    image, info = topics["/port/image_raw"][3], topics["/starboard/camera_info"][0]
    assert (image.encoding, image.header.frame_id, len(topics["/starboard/image_raw"])) == (
        "bayer_grbg16",
        "port",
        4,
    )
    assert image.header.stamp.sec * 10**9 + image.header.stamp.nanosec == TIMES_NS[3]
    assert np.array_equal(np.frombuffer(image.data, "<u2").reshape(240, 320), dot_image("port"))
    assert np.array_equal(info.k, RIG.cameras["starboard"].K.ravel())
    assert -info.p[3] / info.p[0] == pytest.approx(np.linalg.norm([0.4, 0.01, -0.02]))
    cloud = topics["/velodyne/points"][2]
    rows = np.frombuffer(cloud.data, "<f4").reshape(cloud.width, -1)
    columns = {field.name: rows[:, field.offset // 4] for field in cloud.fields}
    assert np.array_equal(columns["y"], turn(2).points[:, 1]) and np.array_equal(
        columns["time"], turn(2).offsets_s
    )
    for stamped in topics["/tf_static"][0].transforms:
        assert np.allclose(transform_of(stamped), RIG.T(stamped.header.frame_id, stamped.child_frame_id))
    sample = raw.navigation.samples[7]
    assert np.allclose(
        transform_of(topics["/tf"][7].transforms[0]), raw.navigation.pose_at(sample["time_ns"])
    )
    assert topics["/oxts/fix"][7].latitude == np.degrees(sample["latitude_rad"])
    assert len(topics["/oxts/data"]) == 60


@pytest.mark.parametrize(
    ("out", "frames", "positions"), [("a.mcap", None, range(5)), ("bag", "0,2-3", [0, 2, 3])]
)
def test_an_export_opens_as_its_source(raw, tmp_path, out, frames, positions):
    assert export_mcap(raw, tmp_path / out, frames).frame_sets == len(positions)
    with open_recording(tmp_path / out) as export:
        assert export.notes == []
        assert_same(raw, export, positions)


def test_a_cut_export_still_opens_by_its_standard_messages(raw, tmp_path):
    export_mcap(raw, tmp_path / "a.mcap")
    content = (tmp_path / "a.mcap").read_bytes()
    (tmp_path / "a.mcap").write_bytes(content[: len(content) * 2 // 3])
    with open_recording(tmp_path / "a.mcap") as export:
        assert "cut off" in export.notes[0] and np.array_equal(export[0].images["port"], dot_image("port"))
        for name in RIG.sensors:
            ours = "lidar" if name == "velodyne" and "lidar" in export.lidars else name
            assert np.allclose(export.calibration.T("port", ours), RIG.T("port", name))


@pytest.mark.parametrize(
    ("source", "frames", "positions"),
    [
        ("{}/kitti/raw/2011_09_26", "59", [59]),
        ("{}/velodyne/vlp16_gps.pcap", None, range(4)),
        ("{}/velodyne/vlp16_dual_bag", "1-2", [1, 2]),
        ("{}/oxts/drive_250hz.ncom", "100-101", [100, 101]),
        ("left={}/boards/opencv-stereo/left0[12].jpg", None, [0, 1]),
    ],
)
def test_real_sources_survive_an_export(data, tmp_path, source, frames, positions):
    with open_recording(source.format(data)) as recording:
        export_mcap(recording, tmp_path / "a.mcap", frames)
        assert with_mcap(tmp_path / "a.mcap").keys() == with_rosbags(tmp_path / "a.mcap").keys()
        with open_recording(tmp_path / "a.mcap") as export:
            assert export.notes == []
            assert_same(recording, export, positions)


def test_a_failure_leaves_nothing_and_an_earlier_export_is_kept(raw, tmp_path):
    def cancel(stage, done, total):
        if done == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        export_mcap(raw, tmp_path / "a.mcap", progress=cancel)
    small = replace(RIG, sensors={**RIG.sensors, "rear": replace(RIG.cameras["rear"], size_px=(32, 24))})
    with pytest.raises(InputError, match=r"rear in raw is 320 x 240, but the calibration is for 32 x 24"):
        export_mcap(raw, tmp_path / "a.mcap", calibration=small)
    assert not any(tmp_path.iterdir())
    (tmp_path / "a.mcap").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        export_mcap(raw, tmp_path / "a.mcap")


def test_the_command(cli, data, tmp_path):
    source = data / "velodyne/hdl32e_plain.pcap"
    assert cli("export", source, tmp_path / "bag", "--format", "mcap", "--json").json["frame_sets"] == 3
    assert sum(cloud.width for cloud in with_rosbags(tmp_path / "bag")["/lidar/points"]) == 146705
