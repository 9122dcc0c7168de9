"""Other tools' calibrations applied to images, and the guards against applying the wrong one."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import stereorig
from calibration.calibration import Calibration
from foundation.errors import InputError
from rig.sources.images.png import encode_png
from tests.calibration.scenes import stereo_pair

PAIR = Calibration(stereo_pair(size=(160, 100), focal=110))


def texture(width=160, height=100):
    return cv2.GaussianBlur(
        np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8), (0, 0), 2
    )


def loose_pair(folder, size=(160, 100), names=("left", "right"), **options):
    for name in names:
        Image.fromarray(texture(*size)).save(folder / f"{name}1.jpg", **options)
    return [f"{name}={folder}/{name}*.jpg" for name in names]


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def test_the_command_converts_refits_and_refuses(cli, data, tmp_path):
    source, out = data / "calibration-files/opencv/left_intrinsics.yml", tmp_path / "camchain.yaml"
    assert "--max-error" in cli("convert", source, out, "--format", "kalibr", status=1).stderr
    printed = cli(
        "convert", source, out, "--format", "kalibr", "--max-error", "9", "--names", "eye", "--json"
    ).json
    assert printed["source_format"] == "opencv" and 0.5 < printed["refits"]["eye"]["max_px"] < 9
    assert "holds the input" in cli("convert", out, out, "--overwrite", status=2).stderr
    pair = data / "calibration-files/opencv/intrinsics.yml"
    cli("convert", pair, tmp_path / "one.json", "--size", "640x480", "--cameras", "right")
    assert stereorig.load_calibration(tmp_path / "one.json").cameras["right"].K[0, 2] == pytest.approx(
        334.557, abs=1e-3
    )


def test_a_ros_calibration_rectifies_as_ros_does(cli, data, tmp_path):
    folder = data / "calibration-files/ros"
    cli("rectify", *loose_pair(tmp_path, (640, 480)), tmp_path / "out", "--calibration", folder)
    calibration = stereorig.load_calibration(folder)
    camera, view = calibration.cameras["right"], calibration.rectifications[0].right
    maps = cv2.initUndistortRectifyMap(
        camera.K, camera.distortion, view.R_rect_cam, view.P, (640, 480), cv2.CV_32FC1
    )
    expected = cv2.remap(read(tmp_path / "right1.jpg"), *maps, cv2.INTER_LINEAR)
    assert cv2.absdiff(read(tmp_path / "out/right/0000000001.png"), expected)[2:-2, 2:-2].max() <= 1


def test_a_dataset_is_made_again_from_what_it_stores(cli, tmp_path):
    stereorig.convert_calibration(
        PAIR, tmp_path / "camchain.yaml", "kalibr", cameras=["right", "left"], names=["cam0", "cam1"]
    )
    source = loose_pair(tmp_path)
    first = cli(
        "rectify",
        *source,
        tmp_path / "a",
        "--calibration",
        tmp_path / "camchain.yaml",
        "--size",
        "120x40",
        "--json",
    ).json
    assert first["size_px"] == [120, 40] and first["baseline_m"] == pytest.approx(0.12, abs=1e-3)
    assert "'cam1' is taken as 'left', by its position" in first["notes"][0]
    cli("rectify", *source, tmp_path / "b", "--calibration", tmp_path / "a/raw_calibration.json")
    for name in ("left/0000000001.png", "right/0000000001.png", "calibration.json"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_cameras_whose_names_tell_no_side_are_put_in_order(tmp_path):
    with stereorig.open_recording(loose_pair(tmp_path, names=("a", "b"))) as recording:
        swapped = Calibration({"a": PAIR.cameras["right"], "b": PAIR.cameras["left"]})
        pair = stereorig.rectify(recording, tmp_path / "out", swapped).rectification
    assert pair.pair == ("b", "a") and pair.baseline_m > 0


@pytest.mark.parametrize("orientation", [3, 6])
def test_exif_does_not_turn_what_is_rectified(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    for name, options in (("plain", {}), ("tagged", {"exif": exif})):
        (tmp_path / name).mkdir()
        with stereorig.open_recording(loose_pair(tmp_path / name, **options)) as recording:
            stereorig.rectify(recording, tmp_path / name / "out", PAIR)
    assert not np.array_equal(
        *(cv2.imread(str(tmp_path / name / "left1.jpg")) for name in ("plain", "tagged"))
    )
    assert np.array_equal(
        *(read(tmp_path / name / "out/left/0000000001.png") for name in ("plain", "tagged"))
    )


@pytest.mark.parametrize("job", ["rectify", "export_kitti", "export_mcap"])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"serial": "2"}, "for serial 2"),
        ({"offset_px": (0, 0)}, "region at"),
        ({"size_px": (164, 100)}, "164 x 100"),
        (None, "are raw"),
    ],
)
def test_every_job_refuses_the_calibration_of_other_images(tmp_path, job, change, words):
    recording = stereorig.open_recording(loose_pair(tmp_path))
    recording.cameras = {
        name: replace(each, serial="1", offset_px=(8, 4)) for name, each in recording.cameras.items()
    }
    recording.calibration = PAIR
    other = Calibration(
        PAIR.sensors | {"right": replace(PAIR.cameras["right"], **change or {})}, rectified=not change
    )
    with pytest.raises(InputError, match=words):
        getattr(stereorig, job)(recording, tmp_path / "out", calibration=other)
    assert not (tmp_path / "out").exists()


def test_rectified_images_are_not_framed_again(cli, data, tmp_path):
    command = "rectify", data / "kitti/raw/2011_09_26", tmp_path / "out", "--frames", "59", "--crop", "valid"
    assert "never warped again" in cli(*command, status=2).stderr


@pytest.mark.parametrize("shape", [(1, 1), (7, 5, 3), (900, 700), (400, 701, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_opencv_reads_our_png_files_exactly(shape, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)[:, ::-1]
    assert np.array_equal(
        cv2.imdecode(np.frombuffer(encode_png(pixels), np.uint8), cv2.IMREAD_UNCHANGED), pixels
    )


def test_a_real_unbalanced_pair_with_one_camera_upside_down(data, tmp_path):
    names, board = ["stereo_l", "depth_cam_color"], stereorig.parse_board("chessboard:7x10:22.564mm")
    with stereorig.open_recording(
        {name: data / f"boards/chessboard-3cam-mixed/*/{name}.jpg" for name in names}
    ) as recording:
        calibration = stereorig.calibrate_cameras(recording, board).calibration
        framing = stereorig.Framing("none", focal_px=1300, unbalanced=True)
        pair = stereorig.rectify(recording, tmp_path, calibration, "4", names, framing=framing).rectification
    images = [read(tmp_path / name / "0000000004.png") for name in names]
    assert images[0].shape[1] / images[1].shape[1] == pytest.approx(1.73, abs=0.05)
    images[1] = cv2.resize(images[1], pair.left.size_px, interpolation=cv2.INTER_CUBIC)
    left, right = (stereorig.detect_board(image, board).pixels for image in images)
    disparity, row_gap = (left - right).T
    assert np.sqrt(np.mean(row_gap**2)) < 0.3
    points = (
        np.column_stack([left - pair.left.K[:2, 2], np.full(len(left), 1300)])
        * pair.baseline_m
        / disparity[:, None]
    )
    assert np.linalg.norm(points[-1] - points[0]) == pytest.approx(0.022564 * np.hypot(6, 9), rel=0.005)
