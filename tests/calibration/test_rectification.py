from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.calibration import Calibration, Mount
from calibration.geometry import transform_points
from calibration.rectification import (
    Framing,
    Warp,
    fits_cameras,
    rectification_of,
    rectified_calibration,
    rectified_pixels,
)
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


FRAMINGS = {
    "default": None,
    "valid": Framing("valid"),
    "none": Framing("none"),
    "sized": Framing(size_px=(900, 700)),
    "unbalanced": Framing(unbalanced=True),
    "upright": Framing(turn="never"),
    "turned": Framing(turn="always"),
}


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("rig", RIGS)
def test_rows_or_columns_agree_and_disparity_gives_depth(rig, framing):
    calibration = Calibration(RIGS[rig])
    pair = rectification_of(calibration, "left", "right", FRAMINGS[framing])
    points_rect = POINTS @ pair.left.R_rect_cam.T
    seen = []
    for view in pair.views:
        points_cam = transform_points(calibration.T(view.camera, "left"), POINTS)
        pixels = rectified_pixels(calibration, view, opencv_pixels(RIGS[rig][view.camera], points_cam))
        projected = points_rect @ view.K.T + view.P[:, 3]
        assert pixels == pytest.approx(projected[:, :2] / projected[:, 2:], abs=1e-6)
        assert ((pixels > 0) & (pixels < view.size_px)).all()
        seen.append((pixels + 0.5) * np.divide(pair.left.size_px, view.size_px) - 0.5)  # as resized
        white = Warp(calibration, view)(np.full(RIGS[rig][view.camera].size_px[::-1], 200, np.uint8))
        assert white.shape[::-1] == view.size_px
        assert (white.min() > 190) == (framing != "none") or (rig, framing) == ("fisheye", "none")
    assert pair.axis == ((rig, framing) == ("vertical", "upright"))
    disparity, gap = (seen[0] - seen[1]).T[:: -1 if pair.axis else 1]
    assert np.abs(gap).max() < 1e-6
    assert pair.left.K[pair.axis, pair.axis] * pair.baseline_m / disparity == pytest.approx(points_rect[:, 2])
    assert (disparity > 0).all() == (rig != "swapped" or framing == "turned")
    assert bool(pair.cautions) == (rig in ("vertical", "swapped"))
    assert fits_cameras(calibration, pair)


def test_the_filled_view_is_as_wide_as_opencvs():
    left, right = (cameras := stereo_pair()).values()
    T = (calibration := Calibration(cameras)).T("right", "left")
    lenses = left.K, left.distortion, right.K, right.distortion
    P1 = cv2.stereoRectify(*lenses, left.size_px, T[:3, :3].copy(), T[:3, 3:].copy(), alpha=0)[2]
    view = rectification_of(calibration, "left", "right").left
    assert view.size_px == left.size_px and 0.95 * P1[0, 0] < view.K[0, 0] <= P1[0, 0]
    valid = rectification_of(calibration, "left", "right", Framing("valid")).left
    assert valid.K[0, 0] == pytest.approx(900.9)
    assert np.prod(valid.size_px) / valid.K[0, 0] ** 2 > np.prod(view.size_px) / view.K[0, 0] ** 2


@pytest.mark.parametrize("order", [("fine", "wide"), ("wide", "fine")])
def test_an_unbalanced_pair_keeps_each_cameras_resolution(order):
    wide = camera(pose((1, 2, 178), (0.1, 0, 0)), (1200, 900), 600)
    calibration = Calibration(
        {"fine": camera(size=(2400, 1600), focal=2500, distortion=np.zeros(4)), "wide": wide}
    )
    pair = rectification_of(calibration, *order, Framing(unbalanced=True))
    views = {view.camera: view for view in pair.views}
    assert views["fine"].size_px == (2400, 1600) and views["wide"].size_px == (576, 384)
    assert (views["fine"].K[0, 0], views["wide"].K[0, 0]) == pytest.approx((2500, 600), rel=0.04)
    assert pair.baseline_m > 0


def test_a_warp_that_shrinks_does_not_alias():
    calibration = Calibration(stereo_pair())
    view = rectification_of(calibration, "left", "right", Framing(size_px=(320, 200))).left
    stripes = np.tile(np.array([0, 200], np.uint8), (800, 640))
    assert Warp(calibration, view)(stripes).std() < 3


def test_a_swapped_pair_in_the_other_order_is_the_same_images():
    calibration = Calibration(RIGS["swapped"])
    stored = rectification_of(calibration, "left", "right", Framing(size_px=(640, 200)))
    other = rectification_of(replace(calibration, rectifications=(stored,)), "right", "left")
    assert other.baseline_m == pytest.approx(-stored.baseline_m) and not other.cautions
    assert np.array_equal(other.left.K, stored.right.K) and fits_cameras(calibration, other)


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


@pytest.mark.parametrize(
    "place",
    [pose(), pose(shift=(0, 0, 0.3)), pose((0, 180, 0), (0.3, 0, 0)), pose((0, 90, 0), (0.3, 0, -0.3))],
)
def test_cameras_that_make_no_pair_are_refused(place):
    with pytest.raises(Refusal):
        rectification_of(Calibration({"a": camera(), "b": camera(place)}), "a", "b")
