import shutil
from contextlib import suppress

import numpy as np
import pykitti
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.geometry import invert, transform_points
from calibration.rectification import rectification_of
from foundation.errors import InputError
from foundation.timescales import MILLISECOND
from rig.sources.kitti.stamps import read_stamps, stamps_text
from rig.sources.opening import open_recording

DRIVE = "2011_09_26_drive_0005_sync"
FIRST_POINT = [31.640, 0.053, 1.279]


@pytest.fixture(scope="module")
def day(data):
    return data / "kitti/raw/2011_09_26"


@pytest.fixture(scope="module")
def drive(day):
    return open_recording(day / DRIVE)


@pytest.fixture
def copy(day, tmp_path):
    """A drive to damage, in its day's folder. Images and scans are links."""
    for path in day.rglob("*.*"):
        target = tmp_path / path.relative_to(day)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".txt":
            shutil.copyfile(path, target)
        else:
            target.symlink_to(path.resolve())
    return tmp_path / DRIVE


def replace_lines(path, lines):
    text = path.read_text().splitlines()
    path.write_text("".join(f"{lines.get(number, line)}\n" for number, line in enumerate(text)))


def test_every_frame_number_is_a_set_and_every_file_is_counted(drive):
    assert len(drive) == 154 and drive[59].number == 59 and drive.timed and not drive.notes
    assert {name: len(each) for name, each in drive.streams.items()} == {
        "left": 26,
        "right": 26,
        "lidar": 30,
        "imu": 154,
    }
    assert np.flatnonzero(drive.complete).tolist() == list(range(47, 73))
    assert drive[78].scan is not None and not drive[78].images and drive[0].scan is None


def test_the_projection_check_values(drive):
    point, calibration = drive[59].scan.points[:1], drive.calibration
    assert point[0] == pytest.approx(FIRST_POINT)
    for name, pixel in {"left": [609.513, 149.330], "right": [597.265, 149.393]}.items():
        seen = transform_points(calibration.T(name, "lidar"), point)
        assert calibration.cameras[name].project(seen)[0] == pytest.approx(pixel, abs=6e-4)
    assert transform_points(calibration.T("left", "lidar"), point)[0, 2] == pytest.approx(31.382, abs=6e-4)
    assert calibration.rectified and np.array_equal(calibration.cameras["left"].T_rig_sensor, np.eye(4))
    assert calibration.cameras["left"].size_px == (1242, 375)
    assert rectification_of(calibration, "left", "right").baseline_m == pytest.approx(0.5327, abs=1e-4)


def test_the_pose_check_value(drive):
    assert (invert(drive[0].pose) @ drive[59].pose)[:3, 3] == pytest.approx([18.757, 7.952, -0.151], abs=6e-4)


def test_pykitti_agrees(day, drive):
    theirs = pykitti.raw(str(day.parent), day.name, "0005")
    assert np.allclose([frame.pose for frame in drive], [each.T_w_imu for each in theirs.oxts], atol=1e-6)
    assert np.allclose(drive.calibration.T("lidar", "imu"), theirs.calib.T_velo_imu, atol=1e-6)
    assert np.allclose(drive.calibration.T("right_grey", "lidar"), theirs.calib.T_cam1_velo, atol=1e-6)
    assert np.array_equal(drive[59].images["right"][..., ::-1], theirs.get_cam3(59 - 47))
    sample, packet = drive.navigation.samples[59], theirs.oxts[59].packet
    assert sample["velocity_mps"].tolist() == [packet.ve, packet.vn, packet.vu]
    assert sample["acceleration_mps2"].tolist() == [packet.ax, packet.ay, packet.az]
    assert sample["angular_rate_radps"].tolist() == [packet.wx, packet.wy, packet.wz]
    assert np.hypot(*sample["position_accuracy_m"][:2]) == pytest.approx(packet.pos_accuracy)
    assert (sample["status"], sample["satellites"]) == (packet.navstat, packet.numsats)


def test_a_set_takes_the_scans_stamp_to_the_nanosecond(day, drive):
    line = (day / DRIVE / "velodyne_points/timestamps.txt").read_text().splitlines()[59]
    assert drive[59].time_ns == drive[59].scan.time_ns == np.datetime64(line, "ns").astype(np.int64)
    assert drive.cameras["left"].times_ns[59 - 47] == drive[59].time_ns


def test_the_head_passes_the_left_before_it_faces_forward(drive):
    scan = drive[59].scan
    x, y, _ = scan.points.T
    assert np.median(scan.offsets_s[(np.abs(x) < 0.1) & (y > 0)]) == pytest.approx(-0.0258, abs=3e-4)
    assert np.median(scan.offsets_s[(np.abs(x) < 0.1) & (y < 0)]) == pytest.approx(0.0258, abs=3e-4)
    assert [scan.offsets_s.min(), scan.offsets_s.max()] == pytest.approx([-0.0516, 0.0516], abs=3e-4)
    assert scan.offsets_s.dtype == np.float32


def test_every_scan_has_64_rings_from_the_lowest(drive):
    lidar = drive.lidars["lidar"]
    assert {lidar.read(index).rings.max() for index in range(len(lidar))} == {63}
    scan = drive[59].scan
    slopes = scan.points[:, 2] / np.hypot(*scan.points.T[:2])
    assert (np.diff([np.median(slopes[scan.rings == ring]) for ring in range(0, 64, 7)]) > 0).all()


def test_a_drive_of_oxts_records_alone(data):
    recording = open_recording(data / "kitti/raw/2011_09_30")
    assert len(recording) == 1106 and list(recording.streams) == ["imu"] and recording.calibration is None
    positions = recording.navigation.poses_at(recording.table.times_ns)[:, :3, 3]
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).sum() == pytest.approx(690, abs=10)


@pytest.mark.parametrize(
    "folders", [["velodyne_points"], ["velodyne_points", "image_02", "image_03", "oxts"]]
)
def test_blank_stamps_shift_nothing_and_are_estimated(copy, drive, folders):
    blank = [0, 50, 51, 52, 153]
    for path in (path for folder in folders for path in (copy / folder).glob("timestamps*.txt")):
        replace_lines(path, dict.fromkeys(blank, ""))
    (copy / "velodyne_points/data/0000000050.bin").unlink()
    damaged = open_recording(copy)
    errors_ns = np.abs(damaged.table.times_ns - drive.table.times_ns)
    assert errors_ns.max() < 0.5 * MILLISECOND and not np.delete(errors_ns, blank).any()
    assert damaged[50].scan is None and not damaged[50].complete
    assert damaged[59].scan.points[0] == pytest.approx(FIRST_POINT)
    assert np.allclose(damaged[51].scan.offsets_s, drive[51].scan.offsets_s, atol=3e-4)
    assert np.allclose(damaged[51].pose, drive[51].pose)
    assert "no stamp for 2 of its frames, first for frame 51" in damaged.notes[0]


def test_timestamps_files_may_be_missing(copy, drive):
    (copy / "velodyne_points/timestamps.txt").unlink()
    assert np.abs(open_recording(copy).table.times_ns - drive.table.times_ns).max() < 1000
    for path in copy.rglob("timestamps*.txt"):
        path.unlink()
    untimed = open_recording(copy)
    assert not untimed.timed and len(untimed) == 154 and "no timestamps" in untimed.notes[0]
    assert np.allclose(untimed[59].pose, drive[59].pose)
    assert np.allclose(untimed[59].scan.offsets_s, drive[59].scan.offsets_s, atol=3e-4)


def test_streams_and_records_may_be_missing(copy):
    shutil.rmtree(copy / "velodyne_points")
    (copy / "image_03").rename(copy / "image_00")
    for number in range(60, 70):
        (copy / f"oxts/data/{number:010d}.txt").unlink()
    (copy / "image_02/data/._0000000001.png").touch()
    recording = open_recording(copy)
    assert [(name, len(each)) for name, each in recording.streams.items()] == [
        ("left", 26),
        ("left_grey", 26),
        ("imu", 144),
    ]
    assert recording[59].complete and recording[59].pose is not None and recording[65].pose is None


def test_a_copy_made_on_windows_with_the_calibration_inside(copy, drive, monkeypatch):
    for path in copy.parent.glob("calib*"):
        path.rename(copy / path.name)
    for path in copy.rglob("*.txt"):
        path.write_text(path.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    monkeypatch.chdir(copy)
    recording = open_recording(".")
    assert np.array_equal(recording.table.times_ns, drive.table.times_ns)
    assert np.array_equal(recording[59].pose, drive[59].pose)
    assert np.array_equal(recording.calibration.T("right", "imu"), drive.calibration.T("right", "imu"))


def test_a_missing_calibration_file_takes_only_its_sensors_away(copy, monkeypatch):
    monkeypatch.chdir(copy)
    (copy.parent / "calib_imu_to_velo.txt").unlink()
    assert list(open_recording(".").calibration.sensors) == [
        "left",
        "right",
        "left_grey",
        "right_grey",
        "lidar",
    ]
    (copy.parent / "calib_cam_to_cam.txt").unlink()
    assert open_recording(".").calibration is None


def test_codes_may_have_decimals_or_be_missing(copy):
    path = copy / "oxts/data/0000000003.txt"
    path.write_text(" ".join([*path.read_text().split()[:25], "4.00000000", "-1", "-1.0", "5e0", "6"]))
    assert open_recording(copy).navigation.samples[3].tolist()[-5:] == (4, -1, -1, 5, 6)


@pytest.mark.parametrize(
    ("file", "lines", "message"),
    [
        ("image_02/timestamps.txt", {7: "26.09.2011 13:04"}, "Line 8 is '26.09.2011 13:04'"),
        ("oxts/timestamps.txt", {0: "2011-13-26 13:04:32.3"}, "Line 1"),
        ("../calib_velo_to_cam.txt", {2: ""}, "has no line T"),
        ("../calib_velo_to_cam.txt", {1: "R: 1 0 0 0 1 0 0 0 -1"}, "no rotation"),
        ("../calib_cam_to_cam.txt", {25: "P_rect_02: 721.5 0 609.5"}, "where 12 numbers belong"),
        ("../calib_cam_to_cam.txt", {25: "P_rect_02:" + " 0" * 12}, "no camera's"),
        ("../calib_cam_to_cam.txt", {25: ""}, "has no line P_rect_02"),
    ],
)
def test_a_damaged_text_file_is_named(copy, file, lines, message):
    replace_lines(copy / file, lines)
    with pytest.raises(InputError, match=f"{file.removeprefix('../')}.*{message}"):
        len(open_recording(copy).navigation)


@pytest.mark.parametrize(
    ("text", "why"), [("49.0 8.4", "2 values"), ("", "0 values"), ("49,0 " * 30, "not a number")]
)
def test_a_spoilt_oxts_record_costs_only_itself(copy, drive, text, why):
    (copy / "oxts/data/0000000059.txt").write_text(text)
    recording = open_recording(copy)
    (note,) = recording.notes
    assert "1 of 154 OXTS records" in note and "0000000059.txt" in note and why in note
    assert np.array_equal(recording[60].pose, drive[60].pose) and len(recording.navigation) == 153
    assert np.allclose(recording[59].pose, drive[59].pose, atol=0.05)


@pytest.mark.parametrize(
    "spoil", ["\n{}".format, lambda text: text.replace("\n", "\n\n")], ids=["first", "each"]
)
@pytest.mark.parametrize("files", ["velodyne_points/timestamps.txt", "*/timestamps*.txt"])
def test_an_editors_blank_lines_shift_no_stamp(copy, drive, spoil, files):
    for path in copy.glob(files):
        path.write_text(spoil(path.read_text()))
    recording = open_recording(copy)
    assert np.array_equal(recording.table.times_ns, drive.table.times_ns) and "blank" in recording.notes[0]
    assert np.array_equal(recording.lidars["lidar"].starts_ns, drive.lidars["lidar"].starts_ns)


def test_another_scans_start_is_not_believed(copy, drive):
    path = copy / "velodyne_points/timestamps_start.txt"
    path.write_text(path.read_text().partition("\n")[2])
    assert np.allclose(open_recording(copy)[59].scan.offsets_s, drive[59].scan.offsets_s, atol=1e-3)


def test_a_copy_in_capitals_and_utf16(copy, drive):
    for path in copy.rglob("*.txt"):
        path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")
    for path in sorted(copy.parent.rglob("*"), reverse=True):
        path.rename(path.with_name(path.name.upper()))
    recording = open_recording(copy.parent)
    assert not recording.notes and recording.streams.keys() == drive.streams.keys()
    assert recording[59].time_ns == drive[59].time_ns and np.array_equal(recording[59].pose, drive[59].pose)
    assert recording.calibration.sensors.keys() == drive.calibration.sensors.keys()


def test_a_cut_off_scan_spoils_only_itself_and_a_wild_number_is_refused(copy):
    (copy / "velodyne_points/data/0000000001.bin").write_bytes(bytes(100))
    recording = open_recording(copy)
    assert len(recording[47].scan) > 100_000
    with pytest.raises(InputError, match=r"0000000001\.bin.*cut off"):
        len(recording[1].scan)
    (copy / "image_02/data/9999999999.png").touch()
    with pytest.raises(InputError, match="at most 1,000,000"):
        open_recording(copy)


@pytest.mark.parametrize("name", ["2011_09_26_drive_0005_extract", "renamed"])
def test_an_extract_drive_pairs_by_time_and_is_not_rectified(copy, drive, name):
    raw = copy.rename(copy.with_name(name))
    # The left camera started three frames before the rest, and OXTS runs at 100 Hz.
    stamps = list(read_stamps(raw / "image_02/timestamps.txt").values())
    early = [stamps[0] - step * 103_300_000 for step in (3, 2, 1)]
    (raw / "image_02/timestamps.txt").write_text(stamps_text(early + stamps))
    for path in sorted((raw / "image_02/data").iterdir(), reverse=True):
        path.rename(path.with_stem(f"{int(path.stem) + 3:010d}"))
    (raw / "oxts/timestamps.txt").write_text(
        stamps_text(drive[59].time_ns + (np.arange(154) - 30) * 10 * MILLISECOND)
    )
    (raw / "velodyne_points/data/0000000059.bin").unlink()
    (raw / "velodyne_points/data/0000000059.txt").write_text("31.640 0.053 1.279 0.25\n1 2 3 0.5\n")

    recording = open_recording(raw)
    frame, calibration = recording[59 - 47], recording.calibration
    assert len(recording) == 30 and recording.complete.sum() == 26 and frame.time_ns == drive[59].time_ns
    assert np.array_equal(frame.images["left"], drive[59].images["left"])
    assert frame.scan.points[0] == pytest.approx(FIRST_POINT) and frame.scan.intensity.tolist() == [0.25, 0.5]
    assert np.allclose(frame.pose, drive[30].pose)
    assert not calibration.rectified and calibration.cameras["left"].size_px == (1392, 512)
    assert calibration.cameras["right"].distortion[0] == -0.3639558
    view = rectification_of(calibration, "left", "right").left
    u, v, w = view.K @ view.R_rect_cam @ transform_points(calibration.T("left", "lidar"), [FIRST_POINT])[0]
    assert [u / w, v / w] == pytest.approx([609.513, 149.330], abs=0.01)


@given(st.lists(st.integers(0, 4 * 10**18), max_size=5), st.text("0123456789-: .T\n", max_size=35))
def test_stamps_survive_writing_and_other_text_gives_a_sentence(tmp_path_factory, times_ns, junk):
    path = tmp_path_factory.getbasetemp() / "timestamps.txt"
    path.write_text(stamps_text(times_ns))
    assert list(read_stamps(path).values()) == times_ns
    path.write_text(f"2011-09-26 13:04:32.5\n2011-09-{junk}")
    with suppress(InputError):
        assert read_stamps(path)[0] == 1_317_042_272_500_000_000
