"""Against the simulated lab's truth, at a tenth of its size, and against a real capture."""

import cv2
import numpy as np
import pytest

import stereorig
from labeling.scene.matching.signatures import pyramid
from labeling.scene.matching.volume import search_everywhere
from labeling.scene.sources import Reader, scene_source
from rig.recordings.pixels import developed
from rig.simulation.world.lab import Arrangement, make_lab
from tests.labeling.scene.scenes import label
from tests.rig.capture.labs import fault, lab_rig


@pytest.fixture(scope="module")
def lab():
    cameras = {"left": (412, 300), "right": (412, 300), "centre": (192, 120)}
    return make_lab(cameras, {f"p{number}": (412, 258) for number in range(4)}, seed=3)


@pytest.fixture(scope="module")
def lab_patterns(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for camera in lab.calibration.cameras:
        for number, frame in enumerate(lab.textured_frames(camera, 16)):
            cv2.imwrite(str(folder / f"{camera}_{number}.bmp"), developed(frame, "rggb", 8))
    return [f"{camera}={folder}/{camera}_*.bmp" for camera in lab.calibration.cameras]


@pytest.fixture(scope="module")
def labelled(lab, lab_patterns, tmp_path_factory):
    return label(lab_patterns, tmp_path_factory.mktemp("out"), lab.calibration)


def errors_of(path, truth):
    labels = np.load(path)
    return np.where(labels > 0, np.abs(labels - truth.disparity), np.nan)


@pytest.mark.parametrize(("side", "name"), [(0, "disp_00.npy"), (1, "disp_02.npy")])
def test_both_views_follow_the_truth(lab, labelled, side, name):
    truth = lab.truth(labelled.pair, side)
    errors = errors_of(labelled.folders[0] / name, truth)
    known = np.isfinite(errors)
    # Rims take ten times the share of so small an image.
    assert known[truth.lit & truth.seen_by_both].mean() > 0.93
    assert errors[known].mean() < 0.05 and np.mean(errors[known] > 1) < 0.005
    for place, exhibit in enumerate(lab.exhibits(Arrangement())):
        assert np.nanmedian(errors[truth.exhibits == place]) < 0.07, exhibit


def test_the_variance_is_the_size_of_the_error(lab, labelled):
    estimate = labelled.estimate()
    errors = np.abs(estimate.disparity - lab.truth(labelled.pair).disparity)
    assert np.nanmean(errors) < 0.08
    assert 0.5 < np.nanmedian(errors / np.sqrt(estimate.variance)) < 1.3  # 0.67 for a normal distribution


def test_planes_are_found_and_flat(labelled):
    planes = labelled.summary["planes"]
    assert planes["count"] >= 3 and planes["mean_residual_px"] < min(0.016, planes["mean_unfiltered_px"])


def test_labels_are_warped_to_the_unbalanced_pair(lab, labelled):
    pair = labelled.calibration.rectifications[1]
    errors = errors_of(labelled.folders[1] / "disp_00.npy", lab.truth(pair))
    assert np.isfinite(errors).mean() > 0.6 and np.nanmean(errors) < 0.03
    (frame,) = stereorig.open_dataset(labelled.out, "unbalanced").frames
    left, right = frame.images()
    assert left.shape[:2] == frame.materials().shape == errors.shape and right.shape[1] < left.shape[1] / 2


def test_the_coarsest_search_does_not_flee_beyond_the_image(lab, lab_patterns):
    source = scene_source(stereorig.open_recording(lab_patterns), lab.calibration, None, None, True)
    reader = Reader(source, lambda *_: None)
    left, right = (pyramid(reader.brightness(view))[-1] for view in source.pair.views)
    found, _ = search_everywhere(left, right, 0, 100)
    assert np.mean(found < 45) > 0.99


def test_a_real_bag_under_five_stripe_patterns(data, tmp_path):
    bag = data / "structured-light/stereo-graycode-bag"
    calibration = stereorig.load_calibration(bag / "stereo_calibration.yml", unit="mm")
    patterns = [f"{side}={bag}/{side}/1?.png" for side in ("left", "right")]
    labels = label(patterns, tmp_path, calibration, stereorig.SceneSettings(cloud=False)).labels()
    *_, x, y, disparity = np.loadtxt(bag / "reference_matches.csv", delimiter=",", skiprows=1).T
    errors = np.abs(labels[np.rint(y).astype(int), np.rint(x).astype(int)] - disparity)
    assert np.isfinite(errors).mean() > 0.99 and np.nanmedian(errors) < 0.16 and np.mean(errors > 1) < 0.002
    assert 100 < np.nanmin(labels) < np.nanmax(labels) < 230, "the stripes repeat every 130 px"


def test_a_capture_that_was_nudged_is_labelled_only_on_demand(tmp_path):
    faults = [fault("nudged", amount_px=0.5)]
    with stereorig.open_capture(lab_rig(tmp_path, faults, width=256), tmp_path / "a & b") as capture:
        for lighting in ("ceiling", "lamp"):
            capture.shoot_passive(lighting)
        capture.begin_painting()
        capture.shoot_textures()
    recording = stereorig.open_recording(tmp_path / "a & b")
    with pytest.raises(stereorig.Refusal, match=r"moved.*--no-verify"):
        stereorig.label_scenes(recording, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    (scene,) = stereorig.label_scenes(recording, tmp_path / "out", verify=False)
    assert (scene.name, scene.summary["pairs"], scene.summary["lightings"]) == (
        "a _ b",
        4,
        ["ceiling", "lamp"],
    )
    assert "moved" in " ".join(scene.summary["notes"])
    ceiling, lamp = (frame.images()[0].mean((0, 1)) for frame in stereorig.open_dataset(scene.out).frames)
    assert lamp[2] / lamp[0] > 1.5 * ceiling[2] / ceiling[0], "the lamp is red"
    truth = make_lab({"left": (256, 192), "right": (256, 192)}, {}).truth(scene.pair)
    assert np.nanmedian(np.abs(scene.labels() - truth.disparity)) < 0.08
