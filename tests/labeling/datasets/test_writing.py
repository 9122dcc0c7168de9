import json
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.calibration import Calibration
from calibration.cameras import Camera
from calibration.rectification import rectification_of
from foundation.errors import InputError
from stereorig import (
    Drive,
    LabelledFrame,
    Scene,
    evaluate,
    find_datasets,
    open_dataset,
    start_dataset,
    write_disparity,
    write_scene,
)
from tests.calibration.scenes import pose

IMAGE = np.random.default_rng(0).integers(0, 256, (20, 40, 3), np.uint8)
DISPARITY = np.full((20, 40), np.nan, np.float32)
DISPARITY[2, 30], DISPARITY[4, 6], DISPARITY[8, 8] = 25, 300, 2000
FRAME = LabelledFrame(IMAGE, IMAGE[::-1], DISPARITY)


def rig():
    def camera(x):
        K = [[2000, 0, 19.5], [0, 2000, 9.5], [0, 0, 1]]
        return Camera("opencv", (40, 20), K, np.zeros(4), pose(shift=(x, 0, 0)))

    return Calibration({"a": camera(0), "b": camera(0.5)})


def stored(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize(
    ("layout", "subset", "file", "numbers"),
    [
        ("stereorig", None, "disparity/0000000059.png", [6400]),
        ("kitti2015", None, "training/disp_occ_0/000000_10.png", [6400]),
        ("kitti2012", None, "training/disp_occ/000000_10.png", [6400]),
        (
            "drivingstereo",
            "full",
            "test-disparity-map/disparity-map-full-size/d/d_0000000059.png",
            [3200, 38400],
        ),
    ],
)
def test_a_label_beyond_the_scale_is_left_out_and_counted(tmp_path, layout, subset, file, numbers):
    writer = start_dataset(out := tmp_path / "set", [Drive("d", rig(), [59])], layout)
    writer.write("d", 59, FRAME)
    assert writer.finish()["labels_beyond_scale"] == 3 - len(numbers)
    assert np.unique(stored(out / file)).tolist() == [0, *numbers]
    (frame,) = (dataset := open_dataset(out, subset)).frames
    assert (dataset.layout, frame.disparity()[2, 30], frame.depth_m()[2, 30]) == (layout, 25, 40)
    assert (frame.geometry().focal_px, frame.geometry().baseline_m) == pytest.approx((2000, 0.5))
    np.testing.assert_array_equal(frame.images(), [IMAGE, IMAGE[::-1]])


def test_our_scale_holds_the_nearest_label(tmp_path):
    wide = Calibration({name: replace(camera, size_px=(1762, 800)) for name, camera in rig().cameras.items()})
    assert start_dataset(tmp_path, [Drive("d", wide, [0])]).manifest.disparity_scale == 128  # 400 px at 2.5 m


def test_drivingstereo_stores_one_number_at_both_sizes(tmp_path):
    drive = Drive("d", rig(), [0], "train", [1_531_320_608_769_000_000])
    (writer := start_dataset(tmp_path, [drive], "drivingstereo")).write("d", 0, FRAME)
    writer.finish()
    assert stored(tmp_path / "train-disparity-map/d/d_2018-07-11-14-50-08-769.png")[1, 15] == 3200
    (frame,) = open_dataset(tmp_path, "half").frames
    assert (frame.disparity()[1, 15], frame.depth_m()[1, 15], frame.geometry().focal_px) == (12.5, 40, 1000)


def test_only_the_same_job_resumes(tmp_path):
    drives = [Drive("one", rig(), [1, 2], "train"), Drive("two", rig(), [1], "test")]
    (writer := start_dataset(tmp_path, drives, recipe={"scans": 26})).write("one", 1, FRAME)
    assert "unfinished" in open_dataset(tmp_path).notes[0]
    with pytest.raises(InputError, match="still lacks 1 frames of one"):
        writer.finish()
    with pytest.raises(InputError, match="other drives, calibrations or settings"):
        start_dataset(tmp_path, drives, recipe={"scans": 5})
    writer = pickle.loads(pickle.dumps(start_dataset(tmp_path, drives, recipe={"scans": 26})))
    assert writer.pending("one") == [2]
    writer.skip("one", 2, "no scan")
    writer.write("two", 1, FRAME)
    writer.finish()
    described = json.loads((tmp_path / "dataset.json").read_text())
    assert (described["frames"], described["skipped_frames"], described["complete"]) == (2, 1, True)
    names = {each.subset: [frame.name for frame in each.frames] for each in find_datasets(tmp_path)}
    assert names == {"train": ["one/0000000001"], "test": ["two/0000000001"]}
    with pytest.raises(InputError, match="--overwrite"):
        start_dataset(tmp_path, drives, recipe={"scans": 26})


def test_drives_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="cannot name"):
        start_dataset(tmp_path, [Drive("../d", rig(), [0])])
    with pytest.raises(InputError, match="a name of its own"):
        start_dataset(tmp_path, [Drive(name, rig(), [0]) for name in "dD"])
    with pytest.raises(InputError, match="is 39 x 20"):
        start_dataset(tmp_path, [Drive("d", rig(), [0])]).write("d", 0, replace(FRAME, left=IMAGE[:, 1:]))


@pytest.mark.parametrize("layout", ["booster", "middlebury"])
def test_scenes(tmp_path, layout):
    visible = DISPARITY > 100
    scene = Scene(rectification_of(rig(), "a", "b"), [(IMAGE, IMAGE[::-1])], DISPARITY, non_occluded=visible)
    folder = write_scene(tmp_path, "Tasse à thé", scene, layout, "train")
    (frame,) = (dataset := open_dataset(tmp_path)).frames
    assert (dataset.layout, frame.group, frame.depth_m()[2, 30]) == (layout, "Tasse à thé", 40)
    np.testing.assert_array_equal(frame.disparity(), DISPARITY)
    np.testing.assert_array_equal(frame.non_occluded(), visible)
    if layout == "booster":
        assert np.load(folder / "disp_00.npy")[0, 0] == 0
        storage = cv2.FileStorage(str(folder / "calib_00-02.xml"), cv2.FILE_STORAGE_READ)
        assert storage.getNode("baselineLR").real() == 500
    with pytest.raises(InputError, match="--overwrite"):
        write_scene(tmp_path, "Tasse à thé", scene, layout, "train")
    with pytest.raises(InputError, match="the other split"):
        write_scene(tmp_path, "Tasse à thé", scene, layout, "test")


def test_an_unbalanced_scene(tmp_path):
    pair = rectification_of(rig(), "a", "b")
    pair = replace(pair, right=pair.right.resized((20, 10)))
    scene = Scene(pair, [(IMAGE, IMAGE[::2, ::2])], DISPARITY, materials=IMAGE[..., 0] % 4)
    folder = write_scene(tmp_path, "Cup", scene)
    assert stored(tmp_path / "unbalanced/Cup/camera_01/im0.png").shape == (10, 20, 3)
    np.testing.assert_array_equal(stored(folder / "warped_mask_cat.png"), scene.materials)
    with pytest.raises(InputError, match="no unbalanced pairs"):
        write_scene(tmp_path, "Cup", scene, "middlebury")


@pytest.mark.parametrize("name", ["rainy_test", "full-size test", "left image half"])
def test_a_drive_s_name_says_nothing_of_its_subset(tmp_path, name):
    writer = start_dataset(tmp_path / "set", [Drive(name, rig(), [1], "train")], "drivingstereo")
    writer.write(name, 1, FRAME)
    writer.finish()
    half, full = (open_dataset(tmp_path / "set", f"train-{size}").frames[0] for size in ("half", "full"))
    assert (half.disparity()[1, 15], full.disparity()[2, 30]) == (12.5, 25)
    write_disparity(tmp_path / f"full/{full.stem}.pfm", full.disparity())
    (scores,) = evaluate(tmp_path / "full", tmp_path / "set").scores
    assert (scores.plan.dataset.subset, scores.regions["all"]["epe_px"]) == ("train-full", 0)
