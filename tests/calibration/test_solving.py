from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.boards.boards import parse_board
from calibration.boards.detection import detect_board
from calibration.geometry import invert, rotation_angle, transform_points
from calibration.least_squares.problem import Unknowns
from calibration.solving.models import MODELS, folds_inside_image, models_named
from calibration.solving.residuals.corners import BoardCorners
from calibration.solving.residuals.shape import board_shape
from calibration.solving.solution import solve_cameras
from calibration.solving.trust.projection import pixel_grid, projection_difference
from calibration.solving.views import Shot, blur_px, choose_views, fixes_a_pose, frames_of, seen_by
from foundation.errors import Refusal
from tests.calibration.scenes import (
    BOARD,
    board_poses,
    camera,
    observe,
    opencv_pixels,
    pose,
    render,
    sizes,
    stereo_pair,
)

PLAIN = models_named("opencv4")
TWELVE = (-0.2, 0.07, 1e-3, -2e-3, 0.01, 0.1, 0.02, 0.01, 1e-3, 2e-3, -1e-3, 1e-3)


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def assert_recovered(solution, cameras, mm=0.6, degrees=0.15):
    for name, truth in cameras.items():
        found = solution.cameras[name]
        flaw = invert(truth.T_rig_sensor) @ found.T_rig_sensor
        assert np.linalg.norm(flaw[:3, 3]) * 1000 < mm
        assert np.degrees(rotation_angle(flaw)) < degrees
        assert np.abs(found.K - truth.K).max() < 0.003 * truth.K[0, 0]


@pytest.mark.parametrize(
    "lens", [{"distortion": TWELVE[:count]} for count in (4, 5, 8, 12)] + [{"model": "fisheye"}]
)
def test_derivatives_match_finite_differences(rng, lens):
    cam = camera(pose((3, -5, 20), (0.05, 0.02, -0.01)), **lens)
    cam.K[0, 1] = 0.7
    poses = np.array(list(board_poses(2, rng, spread=(0.1, 0.1))))
    shape = board_shape("warped", BOARD.corners)
    seen = [view["a"] for view in observe({"a": cam}, poses, rng).values()]
    sightings = BoardCorners("a", cam, shape, dict(enumerate(seen)))
    values = cam.intrinsics, rng.normal(0, shape.spreads_m), cam.T_rig_sensor
    at = Unknowns(dict(zip(sightings.blocks, values, strict=True)), poses)
    rows, chain = sightings.derivatives(at, slice(None))
    analytic = np.einsum("cdgn,gcp->pdgn", rows, chain)
    for step, slope in zip(1e-6 * np.eye(6 + at.size), analytic, strict=True):
        ahead, behind = (sightings.misses(at.moved(s[6:], np.tile(s[:6], (2, 1)))) for s in (step, -step))
        assert np.abs((ahead - behind) / 2e-6 - slope).max() < 1e-4


def test_with_a_flat_board_the_fit_is_the_one_that_opencv_finds(rng):
    cameras = {"only": camera()}
    views = observe(cameras, board_poses(20, rng), rng)
    solution = solve_cameras(views, BOARD, sizes(cameras), models_named("opencv5"), shapes=["flat"])
    pixels = [view["only"].pixels.astype(np.float32) for view in views.values()]
    rms, K, distortion, _, _, deviations, _, _ = cv2.calibrateCameraExtended(
        [BOARD.corners.astype(np.float32)] * len(pixels), pixels, (1280, 800), None, None
    )
    evidence, theirs = solution.evidence["only"], np.append(K[[0, 1, 0, 1], [0, 1, 2, 2]], distortion)
    assert evidence.rms_px == pytest.approx(rms, rel=1e-3)
    assert np.abs((solution.cameras["only"].intrinsics - theirs) / deviations[:9, 0]).max() < 0.2
    assert [*evidence.std_px.values(), *evidence.distortion_std] == pytest.approx(deviations[:9, 0], rel=0.3)


@pytest.mark.parametrize("board", ["chessboard:8x6:50mm", "chessboard:7x7:50mm"])
def test_an_upside_down_camera_and_a_symmetric_board(rng, board):
    board = parse_board(board)
    cameras = {"a": camera(), "b": camera(pose((2, -3, 177), (0.15, 0.02, 0)), size=(800, 600), focal=500)}
    views = observe(cameras, board_poses(25, rng, board), rng, board, any_way_up=True)
    assert_recovered(solve_cameras(views, board, sizes(cameras), PLAIN), cameras)


def test_cameras_that_share_no_view_are_linked_through_a_third(rng):
    cameras = {
        "a": camera(),
        "c": camera(pose((0, 70, 90), (0.2, 0, -0.1))),
        "b": camera(pose((0, 35, 0), (0.1, 0, 0)), focal=450, distortion=(0.02, 0, 0, 0), model="fisheye"),
    }
    poses = [cameras[name].T_rig_sensor @ T for name in "ac" for T in board_poses(22, rng)]
    views = observe(cameras, poses, rng, any_way_up=True)
    assert not seen_by(views, "a", "c")
    solution = solve_cameras(views, BOARD, sizes(cameras))
    assert_recovered(solution, cameras, mm=1.5)
    assert [evidence.model for evidence in solution.evidence.values()] == ["opencv4", "opencv4", "fisheye"]
    with pytest.raises(Refusal, match="Nothing links c to a"):
        outer = {**seen_by(views, "a"), **seen_by(views, "c")}
        solve_cameras(outer, BOARD, {"a": (1280, 800), "c": (1280, 800)}, PLAIN)


def test_a_ring_of_cameras_is_linked_by_partial_views(rng):
    board = parse_board("charuco:12x9:60mm:45mm:4X4_1000")
    cameras = {str(i): camera(pose((0, 60 * i, 0)) @ pose(shift=(0, 0, 0.1)), focal=800) for i in range(6)}
    cameras = {
        n: c.changed(T_rig_sensor=pose(shift=(0, 0, -0.1)) @ c.T_rig_sensor) for n, c in cameras.items()
    }
    poses = [
        pose((0, 30 * i, 0)) @ T for i in range(12) for T in board_poses(6, rng, board, spread=(0.1, 0.3))
    ]
    views = observe(cameras, poses, rng, board, partial=True)
    assert min(len(found) for view in views.values() for found in view.values()) < 15
    solution = solve_cameras(views, board, sizes(cameras), PLAIN)
    assert_recovered(solution, cameras, mm=1.5)
    assert not any(evidence.rejected_frames for evidence in solution.evidence.values())


def test_corners_along_one_line_do_not_make_a_view(rng):
    found = observe({"a": camera()}, board_poses(1, rng, spread=(0, 0)), rng)[Shot(0)]["a"]
    kept = [
        fixes_a_pose(replace(found, ids=found.ids[:n], pixels=found.pixels[:n]), BOARD) for n in (9, 10, 12)
    ]
    assert kept == [False, False, True]


@pytest.mark.parametrize(
    ("distortion", "model"),
    [
        ((-0.2, 0.07, 1e-3, 0), "opencv4"),
        ((-0.3, -0.1, 1e-3, 0, 0.4), "opencv5"),
        ((-0.2, 0.07, 0, 0, 0, 0, 0, 0, 0.02, -0.03, -0.02, 0.03), "opencv12"),
    ],
)
def test_auto_takes_the_simplest_model_that_fits(rng, distortion, model):
    cameras = {"only": camera(distortion=distortion)}
    views = observe(cameras, board_poses(50, rng, spread=(0.55, 0.3)), rng, noise=0.05)
    evidence = solve_cameras(views, BOARD, sizes(cameras)).evidence["only"]
    assert evidence.model == model
    assert len(evidence.left_out_by_model_px) == len(MODELS)


def test_a_wide_rational_lens_gets_eight_coefficients(rng):
    cameras = {"only": camera(focal=520, distortion=(2.0, 0.3, 2e-3, -2e-3, 0.004, 2.35, 0.9, 0.05))}
    poses = board_poses(60, rng, spread=(1.4, 0.8), ranges=(0.4, 0.7))
    solution = solve_cameras(observe(cameras, poses, rng, noise=0.05), BOARD, sizes(cameras))
    assert solution.evidence["only"].model == "opencv8"
    assert_recovered(solution, cameras)


@pytest.mark.parametrize(
    ("distortion", "model"), [((-0.1, 0.1, 0, 0, -0.4), "opencv5"), ((-0.4, 0, 0, 0), "opencv4")]
)
def test_a_lens_is_kept_from_folding_where_no_board_went(rng, distortion, model):
    cameras = {"only": camera(distortion=distortion)}
    assert folds_inside_image(cameras["only"])
    views = observe(cameras, board_poses(15, rng, spread=(0.1, 0.1)), rng)
    solution = solve_cameras(views, BOARD, sizes(cameras), models_named(model))
    assert not folds_inside_image(solution.cameras["only"])
    assert any("fold" in note for note in solution.notes)
    assert solution.evidence["only"].doubts


def test_a_model_whose_views_insist_on_folding_is_refused(rng):
    cameras = {"only": camera(distortion=(-0.3, 0, 0, 0))}
    views = observe(cameras, board_poses(30, rng), rng, noise=0.02)
    with pytest.raises(Refusal, match="folds back"):
        solve_cameras(views, BOARD, sizes(cameras), PLAIN)


def test_a_fisheye_pair_stays_unfolded_in_corners_that_no_board_reached(rng):
    cameras = stereo_pair(focal=350, model="fisheye", distortion=(0.02, -0.003, 0, 0))
    for _ in range(5):
        views = observe(cameras, board_poses(20, rng, spread=(1.2, 0.7), ranges=(0.3, 0.6)), rng, noise=0.15)
        solution = solve_cameras(views, BOARD, sizes(cameras), models_named("fisheye"))
        assert_recovered(solution, cameras)
        assert not any(map(folds_inside_image, solution.cameras.values()))


def test_each_sheet_has_its_own_bend_and_misprint(rng):
    cameras, views = stereo_pair(), {}
    x, y, _ = (BOARD.corners - BOARD.corners.mean(axis=0)).T
    flaws = {
        0: np.stack([0.002 * x, -0.0055 * y, 0.03 * x * x], axis=1),
        7: np.outer(0.05 * x * y, [0, 0, 1]),
    }
    for sheet, flaw in flaws.items():
        seen = observe(cameras, board_poses(15, rng), rng, noise=0.05, flaw=flaw)
        for shot, view in seen.items():
            views[Shot(shot.frame, sheet)] = {
                name: replace(found, sheet=sheet) for name, found in view.items()
            }
    solution = solve_cameras(views, BOARD, sizes(cameras), PLAIN)
    assert_recovered(solution, cameras, mm=0.3, degrees=0.05)
    shape = solution.joint.shape
    for sheet, flaw in flaws.items():
        assert np.abs(shape.offsets(shape.amounts_m[sheet]).T - (flaw - flaw.mean(axis=0))).max() < 1e-4


def test_held_lenses_stay_as_they_are_and_need_few_views(rng):
    cameras = stereo_pair()
    views = observe(cameras, board_poses(3, rng, spread=(0.1, 0.1)), rng)
    held = {name: cam.changed(T_rig_sensor=pose((9, 9, 9), (1, 1, 1))) for name, cam in cameras.items()}
    solution = solve_cameras(views, BOARD, sizes(cameras), held=held)
    assert_recovered(solution, cameras)
    assert np.array_equal(solution.cameras["right"].intrinsics, cameras["right"].intrinsics)


def test_a_held_lens_that_is_wrong_is_refused(rng):
    cameras = stereo_pair()
    views = observe(cameras, board_poses(12, rng), rng)
    with pytest.raises(Refusal, match="held misses the corners of 'right'"):
        solve_cameras(views, BOARD, sizes(cameras), held={"right": camera(distortion=(-0.1, 0, 0, 0))})


def test_a_long_recording_gives_few_views_and_keeps_the_rare_ones(rng):
    cameras = stereo_pair()
    crowd = list(board_poses(200, rng, tilt=4, spread=(0.03, 0.03), ranges=(1, 1.05)))
    rare = list(board_poses(8, rng, spread=(0.3, 0.2), ranges=(1.2, 1.5)))
    chosen = choose_views(observe(cameras, crowd + rare, rng), BOARD, sizes(cameras), {})
    assert len(chosen) == 100
    assert set(range(200, 208)) <= set(frames_of(chosen))


def test_of_like_views_the_sharp_and_still_one_is_chosen(rng):
    cameras = {"only": camera(size=(640, 400), focal=450)}
    stop = next(board_poses(1, rng, spread=(0, 0)))
    views = observe(cameras, [pose(shift=(x, 0, 0)) @ stop for x in [-0.03, *[0] * 6, 0.03]], rng, noise=0.02)
    sharp = render(cameras["only"], stop)
    smeared = cv2.blur(sharp, (7, 1))
    blurs = {
        (shot, "only"): blur_px(smeared if shot.frame in (2, 3, 5) else sharp, views[Shot(1)]["only"])
        for shot in views
    }
    assert frames_of(choose_views(views, BOARD, sizes(cameras), blurs)) == [0, 4, 7]


def test_a_still_board_counts_once(rng):
    cameras = stereo_pair()
    views = observe(cameras, list(board_poses(3, rng, spread=(0.1, 0.1))) * 30, rng, any_way_up=True)
    with pytest.raises(Refusal, match="3 distinct views"):
        solve_cameras(choose_views(views, BOARD, sizes(cameras), {}), BOARD, sizes(cameras))


@pytest.mark.parametrize("lean", [0, 25])
def test_a_board_that_is_never_tilted_is_refused(rng, lean):
    cameras = {"only": camera(distortion=(-0.02, 0, 0, 0))}
    poses = [pose((lean, 0, 0), (0, 0.4 * bool(lean), 0)) @ T for T in board_poses(15, rng, tilt=1)]
    with pytest.raises(Refusal, match="tilted"):
        solve_cameras(observe(cameras, poses, rng, noise=0.2), BOARD, sizes(cameras))


def test_a_small_distant_board_is_refused(rng):
    cameras = {"only": camera()}
    views = observe(cameras, board_poses(6, rng, spread=(0.05, 0.05), ranges=(5, 6)), rng, noise=0.3)
    with pytest.raises(Refusal, match="do not determine"):
        solve_cameras(views, BOARD, sizes(cameras))


def test_a_misread_board_and_stray_corners_are_rejected_and_listed(rng):
    cameras = stereo_pair()
    views = observe(cameras, board_poses(20, rng, spread=(0.25, 0.15)), rng)
    views[Shot(7)]["right"].pixels[:] += rng.normal(0, 3, (54, 2))
    strays = {(shot.frame, int(rng.integers(54))) for shot in seen_by(views, "left")}
    for frame, corner in strays:
        views[Shot(frame)]["left"].pixels[corner] += rng.uniform(1, 30, 2)
    solution = solve_cameras(views, BOARD, sizes(cameras))
    left, right = solution.evidence.values()
    assert (left.rejected_frames, right.rejected_frames, right.rejected_corners) == ([], [7], [])
    assert {(each.frame, each.corner) for each in left.rejected_corners} == strays
    assert left.rms_px < 0.15 < 1 < left.left_out_px
    assert left.model == "opencv4"
    assert_recovered(solution, cameras)


def test_two_swapped_files_are_named_and_left_out(rng):
    cameras = stereo_pair()
    views = observe(cameras, board_poses(15, rng, spread=(0.2, 0.1)), rng)
    first, second = views[Shot(3)], views[Shot(8)]
    first["right"], second["right"] = second["right"], first["right"]
    solution = solve_cameras(views, BOARD, sizes(cameras), PLAIN)
    assert "Left out frames 3, 8, in which the cameras disagree" in solution.notes[0]
    assert_recovered(solution, cameras)


@pytest.mark.parametrize("fault", ["numbered one off", "out of step", "knocked midway", "knocked late"])
def test_cameras_that_disagree_throughout_are_refused(rng, fault):
    cameras = stereo_pair()
    poses = list(board_poses(16, rng, spread=(0.2, 0.1)))
    others = {
        "numbered one off": poses[1:] + poses[:1],
        "out of step": [pose(shift=rng.normal(0, 0.001, 3)) @ T for T in poses],
        "knocked midway": poses[:8] + [pose((0.15, 0, 0)) @ T for T in poses[8:]],
        "knocked late": poses[:13] + [pose((0.15, 0, 0)) @ T for T in poses[13:]],
    }[fault]
    views = observe({"left": cameras["left"]}, poses, rng)
    for shot, view in observe({"right": cameras["right"]}, others, rng).items():
        views.setdefault(shot, {}).update(view)
    with pytest.raises(Refusal, match=r"disagree.*taken together"):
        solve_cameras(views, BOARD, sizes(cameras), PLAIN)


def test_a_view_first_guessed_with_the_wrong_tilt_is_put_right():
    rng = np.random.default_rng(77)
    cameras = {"only": camera(focal=6000, distortion=(0.1, 0, 0, 0))}
    views = observe(cameras, board_poses(40, rng, spread=(0.05, 0.03), ranges=(5, 8)), rng, noise=0.02)
    for view in views.values():
        view["only"].pixels[rng.choice(54, 2)] += rng.normal(0, 25, (2, 2))
    evidence = solve_cameras(views, BOARD, sizes(cameras), PLAIN).evidence["only"]
    assert not evidence.rejected_frames
    assert evidence.rms_px < 0.03


def test_a_rendered_circle_grid_is_corrected_for_its_centroids(rng):
    board, radius_m = parse_board("acircles:4x11:25mm"), 0.011
    cam = camera(size=(640, 400), focal=450, distortion=(-0.25, 0.08, 0, 0))
    rim = radius_m * np.exp(2j * np.pi * np.arange(64) / 64)
    rims = board.corners[:, None] + np.stack([rim.real, rim.imag, 0 * rim.real], axis=1)
    views = {}
    for frame, T in enumerate(board_poses(30, rng, board, spread=(0.35, 0.1), ranges=(0.4, 0.55))):
        outlines = opencv_pixels(cam, transform_points(T, rims.reshape(-1, 3))).reshape(len(rims), -1, 2)
        large = np.full((400 * 8, 640 * 8), 220, np.uint8)
        cv2.fillPoly(
            large, list(np.rint(((outlines + 0.5) * 8 - 0.5) * 16).astype(np.int32)), 30, cv2.LINE_AA, 4
        )
        if (
            found := detect_board(cv2.resize(large, (640, 400), interpolation=cv2.INTER_AREA), board)
        ) is not None:
            views[Shot(frame)] = {"only": found}
    assert np.median([view["only"].radius_m for view in views.values()]) == pytest.approx(radius_m, rel=0.12)
    as_corners = {shot: {"only": replace(view["only"], radius_m=0.0)} for shot, view in views.items()}
    pixels = pixel_grid(cam.size_px, 9, 7)[1:-1, 1:-1].reshape(-1, 2)
    corrected, plain = (
        projection_difference(
            solve_cameras(each, board, {"only": (640, 400)}, PLAIN).cameras["only"], cam, pixels
        ).mean()
        for each in (views, as_corners)
    )
    assert corrected < plain / 2
