"""The two commands on real photographs. The figures to beat are OpenCV's, from the data's SOURCES.md."""

import shutil

import cv2
import numpy as np
import pytest

import stereorig

BOARD = "chessboard:9x6:25mm"


def pair_in(folder):
    return [f"{name}={folder}/{name}*.jpg" for name in ("left", "right")]


def opencv_corners(path):
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    rough = cv2.findChessboardCorners(grey, (9, 6))[1]
    return cv2.cornerSubPix(grey, rough, (5, 5), (-1, -1), (cv2.TERM_CRITERIA_COUNT, 30, 0)).reshape(-1, 2)


@pytest.fixture(scope="module")
def photographs(data):
    return data / "boards/opencv-stereo"


@pytest.fixture(scope="module")
def calibrated(cli, photographs, tmp_path_factory):
    path = tmp_path_factory.mktemp("caméras") / "étalonnage.json"
    return path, cli(
        "calibrate", "cameras", *pair_in(photographs), "--board", BOARD, "-o", path, "--json"
    ).json


def test_opencvs_pair_has_its_known_baseline(calibrated):
    path, printed = calibrated
    calibration = stereorig.load_calibration(path)
    assert calibration.T("left", "right")[0, 3] == pytest.approx(0.0832, abs=0.0005)
    assert printed["pairs"][0]["baseline_m"] == pytest.approx(0.0832, abs=0.0005)
    assert calibration.evidence["cameras"]["cameras"] == printed["cameras"]
    assert printed["row_error_px"] < 0.177
    for name, focal_px, left_out_px in (("left", 532.8, 0.198), ("right", 537.5, 0.210)):
        assert calibration.cameras[name].K[0, 0] == pytest.approx(focal_px, abs=2)
        assert printed["cameras"][name]["left_out_px"] < left_out_px
        assert printed["cameras"][name]["boards_found"] == 13


def test_rectified_rows_agree_by_opencvs_detector(cli, photographs, calibrated, tmp_path):
    out = tmp_path / "out"
    command = "rectify", *pair_in(photographs), out, "--calibration", calibrated[0], "--frames", "3-7"
    assert cli(*command, "--json").json["frames"] == 5
    for path in (out / "left").iterdir():
        left, right = (opencv_corners(out / name / path.name) for name in ("left", "right"))
        assert np.percentile(np.abs(left - right)[:, 1], 80) < 0.3  # cornerSubPix loses a corner now and then
        assert (left[:, 0] > right[:, 0]).all()
    assert "--overwrite" in cli(*command, status=2).stderr


def test_rectify_notices_files_that_the_calibration_is_not_for(photographs, calibrated, data, tmp_path):
    def notes(source, calibration):
        with stereorig.open_recording(source) as recording:
            calibration = stereorig.load_calibration(calibration)
            return stereorig.rectify(recording, tmp_path / "out", calibration, "1", overwrite=True).notes

    assert notes(pair_in(photographs), calibrated[0]) == []
    assert "out of line" in notes(pair_in(photographs), data / "calibration-files/ros")[0]
    day = data / "kitti/raw/2011_09_26"
    for name, folder in (("left", "image_03"), ("right", "image_02")):
        shutil.copyfile(next(day.glob(f"*/{folder}/data/*59.png")), tmp_path / f"{name}1.png")
    assert "wrong sign" in notes([f"{name}={tmp_path}/{name}*.png" for name in ("left", "right")], day)[0]


def test_three_mixed_cameras_with_one_upside_down(cli, data, tmp_path):
    names = "stereo_l", "stereo_r", "depth_cam_color"
    source = [f"{name}={data}/boards/chessboard-3cam-mixed/*/{name}.jpg" for name in names]
    options = "--board", "chessboard:7x10:22.564mm", "-o", tmp_path / "cal.json", "--json"
    printed = cli("calibrate", "cameras", *source, *options).json
    pair, across, _ = printed["pairs"]
    assert [pair["baseline_m"], across["baseline_m"]] == pytest.approx([0.2975, 0.3876], abs=0.003)
    assert across["rotation_deg"] == pytest.approx(179.5, abs=0.5)
    assert printed["row_error_px"] < 0.517
    assert not printed["sound"] and printed["verdict"].count("loosely determined") == 3
    assert (
        "Use with care" in stereorig.convert_calibration(tmp_path / "cal.json", tmp_path / "c.json").notes[-1]
    )


def test_a_fisheye_is_recognized_and_refused_a_pinhole_model(cli, data, tmp_path):
    path = tmp_path / "cal.json"
    command = "calibrate", "cameras", f"eye={data}/boards/fisheye/*.jpg", "--board", "chessboard:8x6:32.5mm"
    assert "--model auto" in cli(*command, "-o", path, "--model", "opencv5", status=1).stderr
    assert "model fisheye\n  board found in 15 of 15" in cli(*command, "-o", path).stdout
    camera = stereorig.load_calibration(path).cameras["eye"]
    assert camera.K[[0, 0, 1], [0, 2, 2]] == pytest.approx([336.9, 543.6, 377.8], abs=1)


def test_a_mis_paired_file_is_left_out_by_number(cli, photographs, tmp_path):
    folder = shutil.copytree(photographs, tmp_path / "in", copy_function=shutil.copyfile)
    shutil.copyfile(folder / "right04.jpg", folder / "right05.jpg")
    command = "calibrate", "cameras", *pair_in(folder), "--board", BOARD, "-o", tmp_path / "cal.json"
    printed = cli(*command, "--json").json
    assert "Left out frame 5," in printed["notes"][0]
    assert printed["pairs"][0]["baseline_m"] == pytest.approx(0.0832, abs=0.0005)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--board", "chessboard:10x7:25mm", "--frames", "1-3"], 1, "inner corners"),
        (["--board", BOARD, "--frames", "1,2"], 1, "needs 4"),
        (["--board", BOARD, "--model", "opencv6"], 2, "opencv8"),
        (["--board", BOARD, "--cameras", "lft"], 2, "It has left, right"),
    ],
)
def test_mistakes_get_advice(cli, photographs, tmp_path, options, status, words):
    done = cli(
        "calibrate", "cameras", *pair_in(photographs), "-o", tmp_path / "c.json", *options, status=status
    )
    assert words in done.stderr


def test_kitti_is_never_warped_again(cli, data, tmp_path):
    drive = next((data / "kitti").rglob("2011_09_26_drive_0005_sync"))
    printed = cli("rectify", drive, tmp_path / "out", "--frames", "59", "--json").json
    assert not printed["warped"]
    assert printed["baseline_m"] == pytest.approx(0.5327, abs=1e-4)
    for name, folder in (("left", "image_02"), ("right", "image_03")):
        written = cv2.imread(str(tmp_path / "out" / name / "0000000059.png"))
        assert np.array_equal(written, cv2.imread(str(drive / folder / "data/0000000059.png")))
