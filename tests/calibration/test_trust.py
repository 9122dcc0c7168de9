"""What a calibration says of its own uncertainty, against the scatter of repeats with known truth."""

import cv2
import numpy as np
import pytest

from calibration.geometry import invert, transform_points
from calibration.solving.adjustment import adjust
from calibration.solving.models import models_named
from calibration.solving.solution import solve_cameras
from calibration.solving.trust.pairs import covariance_of, pair_evidence
from calibration.solving.trust.projection import implied_rotation, pixel_grid
from calibration.solving.views import Shot
from tests.calibration.scenes import BOARD, board_poses, observe, sizes, stereo_pair

CAMERAS = stereo_pair()
POSES = list(board_poses(16, np.random.default_rng(5), spread=(0.3, 0.15)))


def solved(views):
    return solve_cameras(views, BOARD, sizes(CAMERAS), models_named("opencv4"))


@pytest.fixture(scope="module")
def first():
    return solved(observe(CAMERAS, POSES, np.random.default_rng(6)))


@pytest.fixture(scope="module")
def repeats(first):
    rng = np.random.default_rng(7)
    draws = (observe(CAMERAS, POSES, rng) for _ in range(200))
    return [
        adjust(first.joint, {shot: views[shot] for shot in views if shot in first.joint.views})
        for views in draws
    ]


def test_the_truth_is_in_the_95_percent_interval_90_to_99_times_in_100(repeats):
    truth, scores = CAMERAS["right"], []
    for joint in repeats:
        found = joint.cameras["right"]
        flaw = invert(truth.T_rig_sensor) @ found.T_rig_sensor
        misses = np.concatenate(
            [cv2.Rodrigues(flaw[:3, :3])[0][:, 0], flaw[:3, 3], found.intrinsics - truth.intrinsics]
        )
        scores.append(misses / np.sqrt(covariance_of(joint, "right").diagonal()))
    inside = (np.abs(scores) < 1.96).mean(axis=0)
    assert inside.min() >= 0.9 and inside.max() <= 0.99


def test_the_baseline_and_depth_errors_are_the_scatter_of_repeats(repeats):
    pair = next(pair_evidence(repeats[0]))
    baselines = [np.linalg.norm(joint.cameras["right"].T_rig_sensor[:3, 3]) for joint in repeats]
    assert pair.baseline_std_m == pytest.approx(np.std(baselines), rel=0.3)
    assert [each.range_m for each in pair.depth_errors] == [0.5, 1, 2, 5, 10]

    stated = pair.depth_errors[3]
    pixels = pixel_grid((1280, 800), 9, 7)[:, 1:].reshape(-1, 2)
    points = CAMERAS["left"].unproject(pixels) * stated.range_m
    matches = CAMERAS["right"].project(transform_points(invert(CAMERAS["right"].T_rig_sensor), points))

    def ranges(left, right):
        flat = [(rays[:, :2] / rays[:, 2:]).T for rays in (left.unproject(pixels), right.unproject(matches))]
        found = cv2.triangulatePoints(np.eye(4)[:3], invert(right.T_rig_sensor)[:3], *flat)
        return np.linalg.norm(found[:3] / found[3], axis=0)

    scatter = np.std([ranges(*joint.cameras.values()) for joint in repeats], axis=0)
    assert stated.calibration_m == pytest.approx(np.median(scatter), rel=0.3)
    assert stated.matching_m == pytest.approx(0.25 * 5**2 / (900 * 0.12), rel=0.25)


def test_the_map_is_the_scatter_of_repeats_once_their_rotation_is_taken_out(first, repeats):
    chart, truth = first.maps["left"], CAMERAS["left"]
    seen, rays = truth.project(first.joint.points("left")), truth.unproject(chart.pixels)
    found = [joint.cameras["left"] for joint in repeats]
    misses = np.array([cam.project(rays @ implied_rotation(cam, truth, seen).T) for cam in found])
    misses = (misses - chart.pixels.reshape(-1, 2)).transpose(1, 0, 2)
    worst = np.sqrt(np.linalg.eigvalsh(misses.mT @ misses / len(repeats))[:, -1])
    assert np.abs(np.log(chart.std_px.ravel() / worst)).max() < np.log(1.4)
    assert np.median(chart.std_px[chart.covered]) < first.evidence["left"].std_px["cx"] / 3


def test_the_best_next_view_helps_as_much_as_promised_and_more_than_others(first):
    rng = np.random.default_rng(8)

    def uncertainty_with(T_rig_board):
        extra = observe({"left": CAMERAS["left"]}, [T_rig_board], rng, partial=True)
        return np.sqrt(
            np.mean(solved(first.joint.views | {Shot(99): extra[Shot(0)]}).maps["left"].std_px ** 2)
        )

    advice, before = first.evidence["left"].next_view, np.sqrt(np.mean(first.maps["left"].std_px ** 2))
    after = uncertainty_with(np.array(advice.T_camera_board))
    assert 1 - after / before == pytest.approx(advice.gain, abs=0.15)
    assert after < min(map(uncertainty_with, board_poses(4, rng, spread=(0.3, 0.15))))

    corners = transform_points(np.array(advice.T_camera_board), BOARD.corners).reshape(6, 9, 3)
    edges = {"top": corners[0], "bottom": corners[-1], "left": corners[:, 0], "right": corners[:, -1]}
    farthest = max(edges, key=lambda edge: np.linalg.norm(edges[edge].mean(axis=0)))
    assert f"its {farthest} edge tilted" in advice.advice
