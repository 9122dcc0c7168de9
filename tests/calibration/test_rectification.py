from dataclasses import replace

import numpy as np
import pytest

from calibration.calibration import Calibration, Mount
from calibration.geometry import transform_points
from calibration.rectification import Warp, rectification_of, rectified_calibration, rectified_pixels
from foundation.errors import InputError, Refusal
from tests.calibration.scenes import camera, opencv_pixels, pose, stereo_pair

POINTS = np.random.default_rng(0).uniform([-0.4, -0.3, 2], [0.4, 0.3, 9], (50, 3))
FISHEYE = {"model": "fisheye", "focal": 420, "distortion": (0.01, -0.002, 0, 0)}
RIGS = {
    "plain": stereo_pair(),
    "fisheye": stereo_pair(**FISHEYE),
    "upside down and smaller": {
        "left": camera(),
        "right": camera(pose((1, 2, 178), (0.3, 0.02, 0)), size=(640, 480), focal=400),
    },
    "vertical": {"left": camera(), "right": camera(pose((1, 2, 1), (0.01, 0.2, 0)))},
    "swapped": {"left": camera(), "right": camera(pose((1, 2, 1), (-0.2, 0.01, 0)))},
}


@pytest.mark.parametrize("rig", RIGS)
def test_rows_agree_and_disparity_gives_depth(rig):
    calibration = Calibration(RIGS[rig])
    rectification = rectification_of(calibration, "left", "right")
    points_rect = POINTS @ rectification.left.R_rect_cam.T
    seen = []
    for view in rectification.views:
        points_cam = transform_points(calibration.T(view.camera, "left"), POINTS)
        seen.append(rectified_pixels(calibration, view, opencv_pixels(RIGS[rig][view.camera], points_cam)))
        projected = points_rect @ view.K.T + view.P[:, 3]
        assert seen[-1] == pytest.approx(projected[:, :2] / projected[:, 2:], abs=1e-6)
        assert ((seen[-1] > 0) & (seen[-1] < view.size_px)).all()
    disparity, row_gap = (seen[0] - seen[1]).T
    assert np.abs(row_gap).max() < 1e-6
    assert rectification.left.K[0, 0] * rectification.baseline_m / disparity == pytest.approx(
        points_rect[:, 2]
    )
    assert bool(rectification.cautions) == (rig in ("vertical", "swapped"))
    assert (disparity > 0).all() == (rig != "swapped")


def test_a_warp_fills_its_image_from_the_right_places():
    calibration = Calibration(stereo_pair())
    view = rectification_of(calibration, "left", "right").right
    ramps = np.dstack([*np.mgrid[:800, :1280][::-1] * 50, np.full((800, 1280), 60_000)]).astype(np.uint16)
    warped = Warp(calibration, view)(ramps)
    assert warped[..., 2].min() > 59_000
    pixels = np.mgrid[:800:37, :1280:37][::-1].reshape(2, -1).T
    sources = warped[::37, ::37, :2].reshape(-1, 2) / 50
    assert np.abs(rectified_pixels(calibration, view, sources) - pixels).max() < 0.06


def test_an_ideal_pair_rectifies_to_itself():
    on_rig = pose((10, 20, 30), (1, 2, 3))
    places = {"left": on_rig, "right": on_rig @ pose(shift=(0.5, 0, 0))}
    calibration = Calibration({name: camera(T, distortion=np.zeros(5)) for name, T in places.items()})
    rectification = rectification_of(calibration, "left", "right")
    assert rectification.baseline_m == pytest.approx(0.5)
    for view in rectification.views:
        assert np.array_equal(view.K, calibration.cameras["left"].K)
        assert not Warp(calibration, view).changes_pixels


def test_the_rectified_calibration_still_places_the_lidar():
    calibration = Calibration({**stereo_pair(), "lidar": Mount("lidar", pose((80, 3, -90), (0.1, -0.4, 0)))})
    rectification = rectification_of(calibration, "left", "right")
    after = rectified_calibration(calibration, rectification)
    points_lidar = transform_points(calibration.T("lidar", "left"), POINTS)
    for view in rectification.views:
        raw, ideal = (
            each.cameras[view.camera].project(transform_points(each.T(view.camera, "lidar"), points_lidar))
            for each in (calibration, after)
        )
        assert ideal == pytest.approx(rectified_pixels(calibration, view, raw), abs=1e-6)
    assert after.sensors["left"].T_rig_sensor == pytest.approx(np.eye(4))
    again = rectification_of(after, "left", "right").right.P
    assert again == pytest.approx(rectification.right.P, abs=1e-9)


def test_a_stored_rectification_is_used_until_the_cameras_move():
    calibration = Calibration(stereo_pair())
    stored = rectification_of(calibration, "left", "right")
    calibration = replace(calibration, rectifications=(stored,))
    assert rectification_of(calibration, "left", "right") is stored
    right = calibration.cameras["right"]
    for nudge in (pose((0.1, 0, 0)), pose(shift=(0.001, 0, 0))):
        sensors = {**calibration.sensors, "right": replace(right, T_rig_sensor=right.T_rig_sensor @ nudge)}
        with pytest.raises(InputError, match="does not match"):
            rectification_of(replace(calibration, sensors=sensors), "left", "right")


@pytest.mark.parametrize("place", [pose(), pose(shift=(0, 0, 0.3)), pose((0, 180, 0), (0.3, 0, 0))])
def test_cameras_that_make_no_pair_are_refused(place):
    with pytest.raises(Refusal):
        rectification_of(Calibration({"a": camera(), "b": camera(place)}), "a", "b")
