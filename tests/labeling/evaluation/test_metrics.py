"""Each metric on maps small enough to work out on paper, through the files and the whole job."""

import cv2
import numpy as np
import pytest
from pytest import approx

from labeling.evaluation.scoring.filling import fill_holes
from stereorig import EvaluationSettings, evaluate
from tests.labeling.datasets.files import booster_scene, put

NAN = np.nan


@pytest.fixture
def score(tmp_path):
    def run(predicted, truth, **settings):
        files = put(tmp_path / "p/a.pfm", predicted), put(tmp_path / "g/a.pfm", truth)
        return evaluate(*files, EvaluationSettings(**settings)).scores[0].summary()

    return run


def test_epe_mae_and_rmse(score):
    found = score([[13, 16, 30, 99]], [[10, 20, 30, NAN]])
    assert (found["pixels"], found["epe_px"], found["mae_px"]) == approx((3, 7 / 3, 7 / 3))
    assert found["rmse_px"] == approx((25 / 3) ** 0.5)


def test_bad_pixels_are_strictly_beyond_their_threshold(score):
    found = score([[52, 47, 54, 57, 41]], [[50] * 5])
    assert [found[f"bad_{n}_percent"] for n in (2, 4, 6, 8)] == [80, 40, 40, 20]


def test_d1_needs_both_three_pixels_and_five_per_cent(score):
    assert score([[13, 13.5, 104, 105, 94.5]], [[10, 10, 100, 100, 100]])["d1_percent"] == 40


def test_kitti_s_hole_filling():
    holed = [[NAN] * 5, [NAN, 7, NAN, 4, NAN], [NAN] * 5, [2, NAN, NAN, 9, 1], [NAN] * 5]
    top, bottom = [7, 7, 4, 4, 4], [2, 2, 2, 9, 1]
    np.testing.assert_array_equal(fill_holes(np.float32(holed)), [top, top, [NAN] * 5, bottom, bottom])


def test_holes_filled_left_out_and_as_zero(score):
    maps = [[10, NAN, NAN, 20]], [[10, 10, 20, 21]]
    found = score(*maps)
    assert (found["density_percent"], found["epe_px"], found["d1_percent"]) == (50, 11 / 4, 25)
    assert (found["epe_estimated_px"], found["d1_estimated_percent"]) == (0.5, 0)
    assert found["d1_unfilled_percent"] == score(*maps, fill=False)["d1_percent"] == 50


def test_ard_and_gd(score):
    # Depths of 8, 12, 16 and 96 m, with errors of 10, 20, 40 and 100 %. 12 m is in the windows of 8 and 16.
    found = score([[66, 32, 42, 10]], [[60, 40, 30, 5]], focal_px=960, baseline_m=0.5)
    curve = found["ard_percent"]
    assert list(curve) == [str(k) for k in range(4, 21)]
    assert [curve[k] for k in ("7", "8", "12", "16", "17")] == approx([10, 15, 70 / 3, 30, 40])
    assert found["gd_percent"] == approx(22.5)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("a.png", [0, 0, 1, 2, 3, 3, 4, 5, 255]),
        ("a_labelIds.png", [7, 8, 21, 11, 26, 33, 24, 23, 0]),
        ("a.png", [7, 8, 21, 11, 26, 33, 24, 23, 0]),
        ("a.png", [0, 1, 8, 2, 13, 18, 11, 10, 255]),
    ],
)
def test_mr_from_each_kind_of_id(score, tmp_path, name, ids):
    put(tmp_path / "ids" / name, [ids])
    # 121 / 110 and 110 / 100 are exactly 1.10, which is no match.
    found = score([[120, 121, 100, 101, 110, 110, 50, 111, 1]], [[110] * 9], categories=tmp_path / "ids")
    rates = {"ground": 50, "nature": 0, "construction": 100, "vehicle": 100, "human": 0, "others": 100}
    assert found["mr_percent"] == rates


def test_kitti_pools_pixels_and_splits_by_objects_and_occlusion(tmp_path):
    frames = {
        "000000_10.png": ([[20.0, 20, 20]], [[0.0, 20, 20]], [[0, 0, 5]], [[30.0, 20, 30]]),
        "000001_10.png": ([[20.0, 0, 0]], [[20.0, 0, 0]], [[1, 0, 0]], [[20.0, 5, 5]]),
    }
    for name, maps in frames.items():
        for folder, values in zip(
            ("k/disp_occ_0", "k/disp_noc_0", "k/obj_map", "p/disp_0"), maps, strict=True
        ):
            put(tmp_path / folder / name, values)
    (scores,) = evaluate(tmp_path / "p", tmp_path / "k").scores
    assert {region: figures["d1_percent"] for region, figures in scores.regions.items()} == approx(
        {"all": 50, "background": 50, "foreground": 50}
        | {"non_occluded": 100 / 3, "non_occluded_background": 0, "non_occluded_foreground": 50}
    )
    (by_frame,) = evaluate(tmp_path / "p", tmp_path / "k", EvaluationSettings(average="frames")).scores
    assert by_frame.regions["all"]["d1_percent"] == approx(100 / 3)


def test_booster_by_material_at_both_sizes(tmp_path):
    def blocks(row):
        return np.kron([row], np.ones((4, 4), int))

    masks = {"mask_00": blocks([0, 255, 255, 255]), "mask_cat": blocks([0, 1, 2, 3])}
    booster_scene(tmp_path / "b/balanced/Cup", blocks([400] * 4), **masks)
    booster_scene(tmp_path / "b/unbalanced/Cup", blocks([200] * 4))
    put(tmp_path / "p/balanced/Cup/im0.png", [[100.0, 101, 103, 108]], 64)  # errors of 0, 4, 12 and 32 px
    put(tmp_path / "p/unbalanced/Cup/im0.png", blocks([205] * 4) * 1.0, 64)
    full, quarter, unbalanced = evaluate(tmp_path / "p", tmp_path / "b").scores
    errors = {region: figures["mae_px"] for region, figures in full.regions.items()}
    assert [errors[f"material_{each}"] for each in (0, 1, 2, 3, "other", "tom")] == [0, 4, 12, 32, 2, 22]
    assert (errors["all"], errors["non_occluded"], full.regions["all"]["bad_2_percent"]) == (12, 16, 75)
    assert [quarter.regions["all"][key] for key in ("pixels", "mae_px", "bad_2_percent")] == [4, 3, 50]
    assert (unbalanced.size, unbalanced.regions["all"]["mae_px"]) == ("full", 5)


def test_monocular_depth_is_aligned_by_its_median(score):
    # True depths of 10, 20 and 40 m. Times 10, the prediction's last is 50 m.
    found = score([[1, 2, 5]], [[40, 20, 10]], monocular="depth", focal_px=800, baseline_m=0.5)
    assert (found["depth_abs_rel"], found["depth_mae_m"], found["epe_px"]) == approx(
        (0.25 / 3, 10 / 3, 2 / 3)
    )
    assert found["depth_delta_1.15_percent"] == approx(200 / 3)


def test_inverse_depth_is_aligned_by_scale_and_shift(score):
    assert score([[3, -1, -3]], [[40, 20, 10]], monocular="inverse-depth")["epe_px"] == approx(0, abs=1e-5)


def test_the_example_of_kitti_s_development_kit(data):
    files = [data / "stereo/kitti2015/devkit-demo" / name for name in ("disp_est.png", "disp_gt.png")]
    found = evaluate(*files, EvaluationSettings(fill=False)).scores[0].summary()
    assert (found["d1_pixels"], found["pixels"], round(found["d1_percent"], 3)) == (15166, 111326, 13.623)
    assert evaluate(*files).scores[0].summary()["d1_unfilled_pixels"] == 15166


def test_gd_of_real_frames_agrees_with_the_definition(data, tmp_path):
    truths = sorted(data.glob("stereo/drivingstereo/test-disparity-map/*/*/*"))
    maps = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) / 256 for path in truths]
    for path, truth in zip(truths, maps, strict=True):
        put(tmp_path / path.name, truth + 1)
    g = np.concatenate([truth[truth > 0] for truth in maps])
    ard = [np.mean(100 / g[abs(546.55 / g - k) <= 4]) for k in range(8, 81, 8)]
    assert evaluate(tmp_path, data / "stereo/drivingstereo").scores[0].gd_percent == approx(
        np.mean(ard), 1e-3
    )
