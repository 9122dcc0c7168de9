from pathlib import Path

import cv2
import numpy as np
import pytest

from foundation.errors import InputError
from rig.sources.opening import open_recording


@pytest.fixture
def paired(tmp_path, monkeypatch):
    """Write files whose one pixel tells them apart, and give each frame set's files by its number."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))

    def pair(names, **patterns):
        for shade, name in enumerate(names):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(cv2.imencode(".png", np.full((1, 1), shade, np.uint8))[1])
        recording = open_recording(patterns)
        return {frame.number: [names[image[0, 0]] for image in frame.images.values()] for frame in recording}

    return pair


def test_files_pair_by_number_whatever_their_padding_or_order(paired):
    names = ["l/2.png", "l/10.png", "l/7.png", "r/img_002.png", "r/img_010.png", "r/img_011.png"]
    assert list(paired(names, left="l/*.png", right="r/*").items()) == [
        (2, ["l/2.png", "r/img_002.png"]),
        (7, ["l/7.png"]),
        (10, ["l/10.png", "r/img_010.png"]),
        (11, ["r/img_011.png"]),
    ]
    recording = open_recording(["left=l/*.png", "right=r"])
    assert recording.complete.tolist() == [True, False, True, False] and not recording.timed
    assert len(recording.cameras["right"]) == 3
    assert "right has no file for 1 of 4 frame sets, such as that of l/7.png." in recording.notes


def test_as_many_numbers_count_as_tell_any_sensors_files_apart(paired):
    names = ["t1/l1.png", "t1/l2.png", "t2/l1.png", "t1/r2.png", "t2/r1.png"]
    assert paired(names, left="t*/l*.png", right="t*/r*.png") == {
        0: ["t1/l1.png"],
        1: ["t1/l2.png", "t1/r2.png"],
        2: ["t2/l1.png", "t2/r1.png"],
    }


@pytest.mark.parametrize(
    ("names", "left", "right", "number"),
    [
        (["5_0.png", "5_1.png"], "*_0.png", "*_1.png", 5),
        (["l12.png", "r12.png"], "l??.png", "r[0-9][!a]*", 12),
        (["l11.png", "r11.png"], "l1*.png", "r*.png", 11),
        (["cam1007.png", "cam2007.png"], "cam1*.png", "cam2*.png", 7),
        (["l3.jp2", "r3.PNG"], "l*", "r*", 3),
        (["a/b/c/l4.png", "r4.png"], "**/l*.png", "**/r*.png", 4),
        (["l/x/4.png", "r/4.png"], "l/**", "~/r/*.png", 4),
        (["été [1]/l8.png", "été [1]/r [a] 8.png"], "été [1]/l*.png", "été */r [a] *.png", 8),
        (["a=b/l8.png", "a=b/(r)+8.png"], "a=b/l*.png", "a=b/(r)+*.png", 8),
        (["im0.png", "im1.png"], "im0.png", "im1.png", 0),
        (["l/view.png", "r/view.png"], "l/*.png", "r/*.png", 0),
        (["l/" + "9" * 30 + ".png", "r/" + "9" * 30 + ".png"], "l", "r", 0),
    ],
)
def test_only_what_the_wildcards_matched_counts(paired, names, left, right, number):
    assert paired(names, left=left, right=right) == {number: names}


def test_stray_files_are_ignored(paired):
    names = ["l/1.png", "r/1.png", "l/.DS_Store", "l/Thumbs.db", "l/._1.png", "l/1.png.xmp", "l/2.png/x.txt"]
    assert paired(names, left="l/*", right="r/*") == {1: names[:2]}


def test_a_link_in_a_circle_is_not_followed(paired):
    Path("loop").symlink_to(".")
    assert paired(["1.png"], left="**/*.png") == {1: ["1.png"]}


def test_one_sensor_needs_no_numbers(paired):
    assert paired(["b.png", "a.png"], left="*.png") == {0: ["a.png"], 1: ["b.png"]}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (
            ["l/a1.png", "l/b1.png", "r/a1.png", "r/b1.png"],
            "ambiguous: l/a1.png and l/b1.png are both number 1",
        ),
        (["l/1.png", "l/01.png", "r/1.png"], "ambiguous"),
        (["l/1.png", "l/1.jpg", "r/1.png"], "ambiguous"),
        (["l/1.png", "l/board.png", "r/1.png"], "ambiguous: no wildcard matched a number in l/board.png"),
        (["l/1.png", "r/2.png"], "l/1.png is number 1, while r/2.png is number 2"),
        (["l/1_0.png", "l/2_0.png", "r/1_1.png", "r/2_1.png"], r"left='\*_0.png'"),
        (["l/1.png"], r"right=r/\* matches no file"),
        (["l/1.png", "r/1.raw"], "matches r/1.raw, but no image"),
        (["l/1.png", "r/1.png", "r/2.pcd"], "both images"),
    ],
)
def test_a_doubtful_pairing_is_refused(paired, names, message):
    with pytest.raises(InputError, match=message):
        paired(names, left="l/*", right="r/*")


def test_a_file_given_to_two_sensors_is_pointed_out(paired):
    paired(["1.png"], left="*.png")
    assert open_recording({"left": "*.png", "right": "*"}).notes == ["left and right both match 1.png."]


@pytest.mark.parametrize(
    ("pattern", "sensors", "count"),
    [
        ("opencv-stereo/{}*.jpg", ["left", "right"], 13),
        ("charuco-4cam/{}/*.jpg", ["back", "mid", "side", "top"], 21),
        ("aprilgrid-euroc/*_{}.jpg", ["0", "1"], 18),
        ("chessboard-3cam-mixed/*/{}.jpg", ["stereo_l", "stereo_r", "depth_cam_color"], 6),
        ("charuco-12mpx/0-{}.jpg", ["left", "right"], 1),
        ("{}/*.jpg", ["fisheye"], 15),
        ("{}/*.png", ["circles-symmetric"], 13),
    ],
)
def test_real_namings_pair_up(data, pattern, sensors, count):
    recording = open_recording({name: data / "boards" / pattern.format(name) for name in sensors})
    assert len(recording) == count and recording.complete.all() and not recording.notes


def test_real_images_pair_with_their_clouds(data):
    folder = data / "lidar-board/acfr-vlp16"
    recording = open_recording([f"camera={folder}/images/*.png", f"lidar={folder}/pcd/*.pcd"])
    assert recording.table.numbers.tolist() == [1, 5, 7, 9, 13, 18, 29, 38]
    frame = recording[4]
    rows = np.loadtxt(folder / "pcd/pose13_full.pcd", np.float32, skiprows=11)
    assert np.array_equal(frame.images["camera"], cv2.imread(str(folder / "images/pose13.png")))
    assert np.array_equal(np.column_stack([frame.scan.points, frame.scan.intensity, frame.scan.rings]), rows)
    assert frame.scan.time_ns == frame.time_ns and not frame.scan.offsets_s.any()


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_16_bit_files_are_as_bright_as_the_camera_saw_them(tmp_path, bits):
    ramp = np.linspace(0, 2**bits - 1, 256).astype(np.uint16).reshape(16, 16)
    for number, pixels in enumerate([0 * ramp, ramp, ramp // 8]):
        cv2.imwrite(str(tmp_path / f"{number}.png"), pixels)
    recording = open_recording({"left": tmp_path / "*.png"})
    assert np.array_equal(recording[1].images["left"], ramp)
    assert [frame.grey("left").max() for frame in recording] == [0, 255, 31]
    assert recording[1].picture("left").max() > 65_400


def test_an_image_brighter_than_those_sampled_turns_white_not_black(tmp_path):
    for number in range(9):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((2, 2), 1030 if number == 1 else 900, np.uint16))
    frame = open_recording({"left": tmp_path / "*.png"})[1]
    assert frame.grey("left").min() == 255 and frame.picture("left").min() > 65_400


def test_a_suffix_matches_in_any_letter_case(paired):
    names = ["左 [é]/1.png", "左 [é]/2.PNG", "左 [é]/3.Png"]
    assert paired(names, left="左 [é]/*.png") == {1: names[:1], 2: names[1:2], 3: names[2:]}
