"""Calibrating from real photographs. The figures to beat are OpenCV's, from the data's SOURCES.md."""

import base64
import re
from dataclasses import replace
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

import stereorig
from calibration.calibration import Calibration, Mount
from calibration.geometry import transform_points
from tests.calibration.scenes import pose

CHESSBOARD = "chessboard:9x6:25mm"


def calibrate(data, pattern, names, board, **options):
    source = [f"cam_{name}={data}/boards/{pattern.format(name)}" for name in names]
    with stereorig.open_recording(source) as recording:
        return stereorig.calibrate_cameras(recording, board, **options)


def opencv_pair(data, **options):
    return calibrate(data, "opencv-stereo/{}*.jpg", ["left", "right"], CHESSBOARD, **options)


@pytest.fixture(scope="module")
def pair(data):
    return opencv_pair(data)


def test_four_rolled_cameras_and_a_charuco_board(data):
    names, board = ["back", "mid", "side", "top"], "charuco:8x11:24mm:18.75mm:4X4_1000"
    result = calibrate(data, "charuco-4cam/{}/*.jpg", names, board)
    assert np.less([each.left_out_px for each in result.cameras.values()], [0.206, 0.165, 0.445, 0.171]).all()
    assert [each.baseline_m for each in result.pairs[:3]] == pytest.approx(
        [0.2875, 0.4452, 0.1383], abs=0.004
    )
    assert not result.sound  # the board stays near the middle of each image
    # These cameras are turned inwards, and what they share far away has none of the board in it.
    assert "--crop none" in result.notes[-1]
    assert min(result.calibration.rectifications[0].left.size_px) > 1024


def test_euroc_with_partial_views_of_an_aprilgrid(data):
    result = calibrate(data, "aprilgrid-euroc/*_{}.jpg", "01", "aprilgrid:6x6:88mm:0.3")
    assert [each.model for each in result.cameras.values()] == ["fisheye", "fisheye"]
    assert max(each.left_out_px for each in result.cameras.values()) < 0.373 / 2
    assert result.pairs[0].baseline_m == pytest.approx(0.11003, abs=0.0004)
    assert result.sound


def test_kalibrs_lenses_are_held_under_our_names_and_a_better_fit_is_mentioned(data):
    source = [f"{name}={data}/boards/aprilgrid-euroc/*_{n}.jpg" for n, name in enumerate(["left", "right"])]
    start = stereorig.load_calibration(data / "calibration-files/kalibr/euroc_imucam_chain.yaml")
    with stereorig.open_recording(source) as recording:
        result = stereorig.calibrate_cameras(
            recording, "aprilgrid:6x6:88mm:0.3", calibration=start, hold_intrinsics=True
        )
    assert result.calibration.cameras["right"].K[0, 0] == 457.587
    assert result.pairs[0].baseline_m == pytest.approx(0.11008, abs=0.0004)
    assert any("is held misses the corners of 'left'" in note for note in result.notes)


def test_a_long_lens_that_its_views_do_not_determine_is_refused(data):
    with pytest.raises(stereorig.Refusal, match=r"do not determine it.*tilted"):
        calibrate(data, "circles-symmetric/*.png", ["long"], "circles:5x6:10mm")


def test_a_board_of_other_proportions_than_stated_is_pointed_out(data, pair):
    stretched = calibrate(data, "opencv-stereo/{}*.jpg", ["left"], "chessboard:9x6:25mm:25.75mm")
    assert any("correct --board" in note for note in stretched.notes)
    assert not pair.notes


def test_two_halves_of_the_photographs_agree_within_their_intervals(data):
    halves = [opencv_pair(data, frames=frames, model="opencv4") for frames in ("1-7", "8-14")]
    for name in halves[0].cameras:
        first, second = (half.calibration.cameras[name].intrinsics[:4] for half in halves)
        deviations = np.hypot(*(list(half.cameras[name].std_px.values()) for half in halves))
        assert np.abs((first - second) / deviations).max() < 3


def test_held_lenses_keep_their_values_and_a_lidar_its_place_in_the_image(data, pair):
    T_start_rig = pose((10, 20, 30), (1, 2, 3))
    sensors = pair.calibration.sensors | {"lidar": Mount("lidar", pose((5, -3, 0), (0.1, -0.2, 0)))}
    start = Calibration(
        {n: replace(s, T_rig_sensor=T_start_rig @ s.T_rig_sensor) for n, s in sensors.items()}
    )
    held = opencv_pair(data, frames="1-3", calibration=start, hold_intrinsics=True).calibration
    assert np.array_equal(held.cameras["cam_right"].intrinsics, start.cameras["cam_right"].intrinsics)
    assert held.T("cam_left", "cam_right") == pytest.approx(start.T("cam_left", "cam_right"), abs=1e-3)
    assert held.T("cam_left", "lidar") == pytest.approx(start.T("cam_left", "lidar"), abs=1e-9)

    shifted = start.cameras["cam_left"].changed(start.cameras["cam_left"].intrinsics + 6 * np.eye(8)[2])
    start = Calibration(start.sensors | {"cam_left": shifted})
    refitted = opencv_pair(data, model="opencv4", calibration=start).calibration
    before, after = (
        each.cameras["cam_left"].project(transform_points(each.T("cam_left", "lidar"), [[0, 0, 10]]))
        for each in (start, refitted)
    )
    assert np.abs(after - before).max() < 0.5


def test_a_start_for_other_cameras_is_refused(data, pair):
    left = pair.calibration.cameras["cam_left"]
    for sensors, words in (
        ({"x": left}, "has no camera"),
        ({"cam_left": replace(left, size_px=(9, 9))}, "is for 9 x 9"),
    ):
        with pytest.raises(stereorig.InputError, match=words):
            opencv_pair(data, frames="1", calibration=Calibration(sensors))
    with pytest.raises(stereorig.InputError, match="--calibration"):
        opencv_pair(data, hold_intrinsics=True)


def test_the_report_stands_alone_and_keeps_names_as_text(cli, data, tmp_path):
    source = [
        f"{name}={data}/boards/opencv-stereo/{side}*.jpg"
        for name, side in (("gauché", "left"), ("r", "right"))
    ]
    report = tmp_path / "rapport é.html"
    command = "calibrate", "cameras", *source, "--board", CHESSBOARD, "-o", tmp_path / "c.json", "--report"
    assert "its own file" in cli(*command, tmp_path / "c.json", status=2).stderr
    assert "\nSound. " in cli(*command, report).stdout

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            sources.extend(value for key, value in attributes if key in ("src", "href"))

    sources, text = [], report.read_text(encoding="utf-8")
    Page().feed(text)
    assert len(sources) == 4
    for source in sources:
        encoded = base64.b64decode(re.fullmatch(r"data:image/\w+;base64,(.*)", source)[1])
        assert cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_GRAYSCALE).std() > 10
    assert "gauché to r" in text and 'class="verdict">Sound.' in text
