import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from benchmarks.matching_pairs import bad_pixels, real_pairs
from calibration.matching.semiglobal.speckles import drop_speckles
from foundation.errors import Cancelled, InputError
from stereorig import match, match_stereo
from tests.calibration.matching.shifted import share_found, shifted_pair, texture

# bad-1, bad-2, D1 and mean error of StereoSGBM, from the captures' SOURCES.md
BASELINES = {
    "Motorcycle, all": (14.64, 11.36, 10.00, 2.07),
    "Motorcycle, non-occluded": (9.28, 6.43, 5.41, 1.14),
    "KITTI 000046_10": (27.90, 8.95, 4.23, 1.14),
    "DrivingStereo 14-50-08-769": (39.63, 22.68, 16.98, 2.23),
    "DrivingStereo 14-50-22-775": (56.86, 46.55, 41.90, 7.35),
}


@pytest.fixture(scope="module")
def pairs(data):
    return real_pairs(data)


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("highest", [128, None])
def test_real_pairs_have_a_quarter_fewer_bad_pixels_than_opencv(pairs, name, highest):
    left, right, truth, _ = pairs[name]
    ratios = bad_pixels(match_stereo(left, right, highest), truth)[:4] / BASELINES[name]
    assert ratios.max() < 0.85
    assert ratios[:3].mean() < 0.75


def test_confidence_ranks_the_errors_of_a_real_pair(pairs):
    left, right, truth, _ = pairs["Motorcycle, all"]
    found = match(left, right)
    scored = np.isfinite(found.disparity - truth)
    wrong, trust = abs(found.disparity - truth)[scored] > 2, found.confidence[scored]
    assert wrong[trust > np.median(trust)].mean() < wrong[trust < np.percentile(trust, 10)].mean() / 10
    assert not found.confidence[np.isnan(found.disparity)].any()


def test_a_real_pair_survives_another_exposure(pairs):
    left, right, truth, _ = pairs["Motorcycle, non-occluded"]
    darker = (120 * (right / 255) ** 1.5).round().astype(np.uint8)
    assert bad_pixels(match_stereo(left, darker), truth)[1] < 5


def test_twelve_megapixels_in_bounded_memory(data):
    paths = sorted((data / "stereo/booster-preview").glob("balanced_*"))
    left, right = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths)
    tracemalloc.start()
    found = match_stereo(left, right, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**9
    label = np.s_[2000:2300, 2900:2990]  # on the bottle, where template matching is sure
    scores = cv2.matchTemplate(right[label[0]], left[label], cv2.TM_CCOEFF_NORMED)
    assert np.nanmedian(found[label]) == pytest.approx(label[1].start - scores.argmax(), abs=2)
    assert np.isfinite(found).mean() > 0.5


@pytest.mark.parametrize("disparity", [0, 0.25, 10.1, 10.25, 10.5, 10.75, 63, 64.4, 126.7])
def test_fractions_do_not_cling_to_integers(disparity):
    found = match_stereo(*shifted_pair(disparity), 128)
    assert found.dtype == np.float32
    assert share_found(found, disparity) > 0.97
    assert np.nanmedian(found) == pytest.approx(disparity, abs=0.05)


@pytest.mark.parametrize(
    ("disparity", "width", "limits"),
    [(140, 300, ()), (500, 1200, ()), (220, 300, (240,)), (-20, 300, (20, -40)), (5, 17, ())],
)
def test_ranges(disparity, width, limits):
    assert share_found(match_stereo(*shifted_pair(disparity, width=width), *limits), disparity) > 0.9


def test_what_the_right_camera_cannot_see_is_unknown():
    left, right = shifted_pair(10)
    left[:, 150:200] = right[:, 110:160] = texture(100, 50, seed=1)
    found = match_stereo(left, right)
    assert np.mean(abs(found[:, 153:197] - 40) < 0.5) > 0.98
    assert np.isnan(found[:, 123:147]).mean() > 0.95
    assert np.isnan(found[:, :8]).mean() > 0.95


def test_nothing_is_made_up():
    blank, (left, right) = np.full((100, 300), 90, np.uint8), shifted_pair(80)
    assert np.isnan(match_stereo(blank, blank)).all()
    for found in (match_stereo(right, left), match_stereo(left, right, 64), match_stereo(left, right[::-1])):
        assert np.isfinite(found).mean() < 0.05


@pytest.mark.parametrize(
    "saved",
    [
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR),
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA),
        lambda grey: grey[..., None],
        lambda grey: grey.astype(np.uint16) * 16,
        lambda grey: np.asfortranarray(grey)[::-1],
    ],
)
def test_kinds_of_image(saved):
    assert share_found(match_stereo(*map(saved, shifted_pair(12.5))), 12.5) > 0.97


@pytest.mark.parametrize("small", [0, 1])
def test_an_unbalanced_pair_is_in_the_left_image_s_pixels(small):
    pair = shifted_pair(10, 100, 300)
    pair[1 - small] = cv2.resize(pair[1 - small], (985, 328), interpolation=cv2.INTER_CUBIC)
    found = match_stereo(*pair, 64)
    assert found.shape == pair[0].shape
    assert share_found(found, 10 * pair[0].shape[1] / 300) > 0.95


def test_any_size_and_range_gives_one_result_on_any_threads():
    def attempt(seed):
        random = np.random.default_rng(seed)
        height, width = random.integers(16, 220, 2).tolist()
        lowest = int(random.integers(2 - width, width - 1))
        highest = lowest + int(random.integers(1, 300))
        pair = shifted_pair(random.uniform(lowest, min(highest, width)), height, width)
        one, other = (match(*pair, highest, lowest, threads) for threads in (1, 3))
        np.testing.assert_array_equal(one.disparity, other.disparity)
        np.testing.assert_array_equal(one.confidence, other.confidence)
        assert not ((one.disparity < lowest) | (one.disparity > highest)).any()
        assert ((one.confidence >= 0) & (one.confidence <= 1)).all()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(attempt, range(40)))


def test_speckles_are_those_that_opencv_finds():
    levels = np.random.default_rng(0).choice([-9, 3, 4, 5, 20], (60, 70)).astype(np.int16)
    ours = np.where(levels < 0, np.nan, levels).astype(np.float32)
    drop_speckles(ours, 6)
    np.testing.assert_array_equal(np.nan_to_num(ours, nan=-9), cv2.filterSpeckles(levels, -9, 6, 1)[0])


def test_progress_can_cancel():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        match(*shifted_pair(3), progress=cancel)


GREY = np.zeros((40, 60), np.uint8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, GREY), "Was its file read"),
        ((GREY, GREY.astype(float)), "float64"),
        ((GREY, GREY[:, :-2]), "not one view at two scales"),
        ((GREY, GREY[:20]), "not one view at two scales"),
        ((GREY[:8], GREY[:8]), "60 x 8"),
        ((GREY, GREY, 0), "must be above"),
        ((GREY, GREY, np.nan), "must be above"),
        ((GREY, GREY, 100, 70), "60 pixels wide"),
        ((GREY, GREY, 20, 0, 0), "one thread or more"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        match(*arguments)
