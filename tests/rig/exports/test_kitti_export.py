from dataclasses import replace

import cv2
import numpy as np
import pykitti
import pytest

from calibration.calibration import Calibration
from calibration.files import save_calibration
from calibration.geometry import invert
from foundation.errors import Cancelled, InputError
from foundation.timescales import MILLISECOND
from rig.exports.kitti import export_kitti
from rig.recordings.recording import MISSING
from rig.sources.opening import open_recording
from tests.rig.exports.rigs import (
    RIG,
    TARGET,
    TIMES_NS,
    raw_recording,
)


@pytest.fixture
def raw():
    return raw_recording()


@pytest.fixture(scope="module")
def day(data):
    return data / "kitti/raw/2011_09_26"


def with_pykitti(out):
    (date,) = out.iterdir()
    return pykitti.raw(str(out), date.name, "0001")


def test_a_scan_point_lands_on_its_dot_in_each_rectified_image(raw, tmp_path):
    result = export_kitti(raw, tmp_path / "out", "0")
    theirs = with_pykitti(tmp_path / "out")
    calib, rows = theirs.calib, []
    for P, image in [
        (calib.P_rect_20, theirs.get_cam2(0)),
        (calib.P_rect_30, theirs.get_cam3(0)),
        (calib.P_rect_00, theirs.get_cam0(0)),
    ]:
        u, v, w = P @ calib.R_rect_00 @ calib.T_cam0_velo_unrect @ np.append(TARGET, 1)
        grey = np.asarray(image.convert("L"))
        moments = cv2.moments(grey)
        assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx(
            [u / w, v / w], abs=0.1
        )
        assert 235 < grey.max() <= 250
        rows.append(v / w)
    assert rows[0] == pytest.approx(rows[1], abs=1e-6)
    assert calib.b_rgb == pytest.approx(np.linalg.norm([0.4, 0.01, -0.02]))
    assert np.allclose(calib.T_velo_imu, RIG.T("velodyne", "oxts"))
    assert result.notes[0].startswith("Left out: rear.") and not theirs.cam1_files


def test_an_incomplete_set_is_left_out_of_every_stream(raw, tmp_path):
    result = export_kitti(raw, tmp_path / "out")
    theirs, kept = with_pykitti(tmp_path / "out"), [0, 1, 3, 4]
    assert result.frame_sets == len(theirs) == len(theirs.cam2_files) == len(theirs.cam3_files) == 4
    assert (result.path / "source_frames.txt").read_text().split() == ["0", "1", "3", "4"]
    assert "1 of 5 frame sets" in result.notes[0]
    assert [round(np.hypot(*scan[0, :2])) - 5 for scan in theirs.velo] == kept
    assert [stamp.microsecond // 100_000 for stamp in theirs.timestamps] == kept
    for record, index in zip(theirs.oxts, kept, strict=True):
        assert np.allclose(record.T_w_imu[:3, :3], raw[index].pose[:3, :3], atol=1e-5)
        # KITTI's Mercator is 0.2 % off the ellipsoid.
        assert np.allclose(record.T_w_imu[:3, 3], raw[index].pose[:3, 3] - raw[0].pose[:3, 3], rtol=0.003)


def test_scans_take_kittis_order_so_that_rings_and_times_come_back(raw, tmp_path):
    export_kitti(raw, tmp_path / "out", "3")
    before, after = raw[3].scan, open_recording(tmp_path / "out")[0].scan
    old, new = np.lexsort(before.points.T), np.lexsort(after.points.T)
    assert after.rings[0] == 7 and after.time_ns == before.time_ns
    assert np.array_equal(after.points[new], before.points[old])
    assert np.array_equal(after.rings[new], before.rings[old])
    assert np.allclose(after.offsets_s[new], before.offsets_s[old], atol=1e-6)
    assert np.allclose(after.intensity[new], before.intensity[old] / 255)


def test_sets_before_the_first_pose_are_left_out(raw, tmp_path):
    raw.navigation.samples["yaw_rad"][:20] = np.nan
    assert export_kitti(raw, tmp_path / "out").frame_sets == 2
    assert np.isfinite([record.T_w_imu for record in with_pykitti(tmp_path / "out").oxts]).all()


def test_kitti_makes_the_round_trip(day, tmp_path):
    source = open_recording(day)
    result = export_kitti(source, tmp_path / "out", "58-60")
    again = open_recording(tmp_path / "out")
    assert not result.notes and not again.notes and len(again) == 3
    for before, after in zip(source[58:61], again, strict=True):
        assert after.time_ns == before.time_ns
        assert all(np.array_equal(after.images[name], before.images[name]) for name in ("left", "right"))
        assert np.array_equal(after.scan.offsets_s, before.scan.offsets_s)
        assert np.allclose(
            invert(again[0].pose) @ after.pose, invert(source[58].pose) @ before.pose, atol=1e-5
        )
    scan_bytes = (source.paths[0] / "velodyne_points/data/0000000059.bin").read_bytes()
    assert (result.path / "velodyne_points/data/0000000001.bin").read_bytes() == scan_bytes
    assert (
        list(again.calibration.sensors) == ["left", "right", "lidar", "imu"] and again.calibration.rectified
    )
    for name, sensor in again.calibration.sensors.items():
        assert np.allclose(sensor.T_rig_sensor, source.calibration.sensors[name].T_rig_sensor, atol=1e-8)
    ours, kittis = (
        np.array(with_pykitti(tmp_path / "out").oxts[1].packet),
        np.loadtxt(source.paths[0] / "oxts/data/0000000059.txt"),
    )
    levelled = [8, 9, 14, 15, 16, 20, 21, 22]  # derived anew from the rest
    assert np.allclose(np.delete(ours, levelled), np.delete(kittis, levelled), rtol=1e-6, atol=0)
    assert np.allclose(ours[:2], kittis[:2], rtol=0, atol=1e-11)
    kittis[9] *= -1  # KITTI's leftward velocity has the opposite sign to its description
    assert np.allclose(ours[levelled], kittis[levelled], atol=0.025)


def test_a_rectified_source_is_never_warped_again(day, tmp_path):
    source = open_recording(day)
    export_kitti(source, tmp_path / "out", "59", replace(source.calibration, rectified=False))
    assert np.array_equal(open_recording(tmp_path / "out")[0].images["left"], source[59].images["left"])
    distorted = Calibration({"left": RIG.cameras["port"], "right": RIG.cameras["starboard"]})
    with pytest.raises(InputError, match="already rectified"):
        export_kitti(source, tmp_path / "other", "59", distorted)


def test_with_no_calibration_nothing_is_made_up(data, tmp_path):
    source = open_recording({name: data / f"boards/opencv-stereo/{name}*.jpg" for name in ("left", "right")})
    result = export_kitti(source, tmp_path / "out", "9-12")
    theirs, again = with_pykitti(tmp_path / "out"), open_recording(tmp_path / "out")
    assert len(theirs) == len(again) == 3 and again.calibration is None and not again.imus
    assert np.isnan(theirs.calib.P_rect_20).all() and np.isnan(theirs.calib.b_rgb)
    assert np.array_equal(again[1].images["right"], source[9].images["right"])
    assert "no clock" in result.notes[0] and "not rectified" in result.notes[1]


def test_a_calibration_of_one_camera_leaves_the_rest_unknown(raw, tmp_path):
    lone = replace(
        raw, cameras={"port": raw.cameras["port"]}, calibration=Calibration({"port": RIG.cameras["port"]})
    )
    result = export_kitti(lone, tmp_path / "out", "0")
    calibration = open_recording(tmp_path / "out").calibration
    assert list(calibration.sensors) == ["left"] and not calibration.cameras["left"].distortion.any()
    assert "does not place velodyne" in result.notes[0]


def test_a_failed_export_leaves_nothing(raw, tmp_path):
    def cancel(stage, done, total):
        if done:
            raise Cancelled

    larger = Calibration({name: replace(camera, size_px=(640, 480)) for name, camera in RIG.cameras.items()})
    with pytest.raises(InputError, match="320 x 240, but the calibration is for 640 x 480"):
        export_kitti(raw, tmp_path / "out", calibration=larger)
    with pytest.raises(InputError, match="no camera 'port'"):
        export_kitti(raw, tmp_path / "out", calibration=Calibration({"left": RIG.cameras["port"]}))
    with pytest.raises(Cancelled):
        export_kitti(raw, tmp_path / "out", progress=cancel)
    raw.table.members["port"][1] = MISSING
    with pytest.raises(InputError, match=r"None of the 2 chosen frame sets.*port is in 1"):
        export_kitti(raw, tmp_path / "out", "1-2")
    assert not list(tmp_path.iterdir())


def test_the_command_exports_and_harms_no_input(cli, day, tmp_path):
    out, calibration = tmp_path / "out", tmp_path / "out/calibration.json"
    done = cli("export", day, out, "--format", "kitti", "--frames", "72-78", "--json")
    assert done.json["frame_sets"] == 1 and len(open_recording(done.json["path"])) == 1
    assert "--overwrite" in cli("export", day, out, "--format", "kitti", status=2).stderr
    save_calibration(RIG, calibration)
    for arguments in ([out, out], [day, out, "--calibration", calibration]):
        assert (
            "holds the input"
            in cli("export", *arguments, "--format", "kitti", "--overwrite", status=2).stderr
        )
    assert calibration.exists()


def test_time_offsets_move_the_scans_and_the_poses_onto_the_cameras_clock(raw, tmp_path):
    offsets_s = {"velodyne": 0.012, "oxts": -0.008}
    mounts = {
        name: replace(RIG.sensors[name], time_offset_s=offset_s) for name, offset_s in offsets_s.items()
    }
    export_kitti(raw, tmp_path / "out", "1", replace(RIG, sensors=RIG.sensors | mounts))
    export = open_recording(tmp_path / "out")
    lidar = export.lidars["lidar"]
    stamps_ns = np.array([lidar.starts_ns[0], lidar.times_ns[0], lidar.ends_ns[0]])
    assert ((stamps_ns - TIMES_NS[1]) / MILLISECOND).tolist() == [-38, 12, 62]
    assert export.navigation.samples["altitude_m"][0] == pytest.approx(100 + 0.1 + 0.012 + 0.008)
