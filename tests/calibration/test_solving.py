import cv2
import numpy as np
import pytest

from calibration.boards.boards import parse_board
from calibration.boards.detection import Detection
from calibration.geometry import invert, rotation_angle
from calibration.solving.models import MODELS, folds_inside_image, models_named
from calibration.solving.solution import solve_cameras
from calibration.solving.views import choose_views, seen_by
from foundation.errors import Refusal
from tests.calibration.scenes import BOARD, board_poses, camera, observe, pose, stereo_pair

PLAIN = models_named("opencv4")


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def sizes(cameras):
    return {name: cam.size_px for name, cam in cameras.items()}


def assert_recovered(solution, cameras, mm=0.6, degrees=0.15):
    for name, truth in cameras.items():
        found = solution.cameras[name]
        flaw = invert(truth.T_rig_sensor) @ found.T_rig_sensor
        assert np.linalg.norm(flaw[:3, 3]) * 1000 < mm
        assert np.degrees(rotation_angle(flaw)) < degrees
        assert np.abs(found.K - truth.K).max() < 0.003 * truth.K[0, 0]


def test_the_fit_is_the_optimum_that_opencv_finds(rng):
    cameras = {"only": camera()}
    views = observe(cameras, board_poses(20, rng), rng)
    solution = solve_cameras(views, BOARD, sizes(cameras), models_named("opencv5"))
    pixels = [view["only"].pixels.astype(np.float32) for view in views.values()]
    rms, K, distortion, _, _, deviations, _, _ = cv2.calibrateCameraExtended(
        [BOARD.corners.astype(np.float32)] * len(pixels), pixels, (1280, 800), None, None
    )
    evidence = solution.evidence["only"]
    assert evidence.rms_px == pytest.approx(rms, rel=1e-4)
    assert np.abs(solution.cameras["only"].K - K).max() < 0.01
    assert solution.cameras["only"].distortion == pytest.approx(distortion.ravel(), abs=1e-4)
    assert [*evidence.std_px.values(), *evidence.distortion_std] == pytest.approx(deviations[:9, 0], rel=0.02)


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


def test_a_model_that_would_fold_is_stiffened_or_refused(rng):
    cameras = {"only": camera(distortion=(-0.1, 0.1, 0, 0, -0.4))}
    views = observe(cameras, board_poses(15, rng, spread=(0.1, 0.1)), rng, noise=0.02)
    assert folds_inside_image(cameras["only"])
    solution = solve_cameras(views, BOARD, sizes(cameras), models_named("opencv5"))
    assert not folds_inside_image(solution.cameras["only"])
    assert any("fold" in note for note in solution.notes)

    cameras = {"only": camera(distortion=(-0.4, 0, 0, 0))}
    views = observe(cameras, board_poses(15, rng, spread=(0.1, 0.1)), rng, noise=0.02)
    with pytest.raises(Refusal, match="folds back"):
        solve_cameras(views, BOARD, sizes(cameras), PLAIN)


def test_a_fisheye_pair_stays_unfolded_in_corners_that_no_board_reached(rng):
    cameras = stereo_pair(focal=350, model="fisheye", distortion=(0.02, -0.003, 0, 0))
    for _ in range(5):
        views = observe(cameras, board_poses(20, rng, spread=(1.2, 0.7), ranges=(0.3, 0.6)), rng, noise=0.15)
        solution = solve_cameras(views, BOARD, sizes(cameras), models_named("fisheye"))
        assert_recovered(solution, cameras)
        assert not any(map(folds_inside_image, solution.cameras.values()))


def test_standard_deviations_match_the_scatter_of_repeats(rng):
    cameras = stereo_pair()
    poses = list(board_poses(10, rng, spread=(0.25, 0.15)))
    scores = []
    for _ in range(25):
        solution = solve_cameras(observe(cameras, poses, rng), BOARD, sizes(cameras), PLAIN)
        pair, std_px = solution.pairs[0], solution.evidence["right"].std_px
        baseline_miss = pair.baseline_m - np.linalg.norm(cameras["right"].T_rig_sensor[:3, 3])
        focal_miss = solution.cameras["right"].K[0, 0] - 900
        scores.append([baseline_miss / pair.baseline_std_m, focal_miss / std_px["fx"]])
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx([1, 1], abs=0.35)


def test_a_long_recording_gives_few_views_and_keeps_the_rare_ones(rng):
    cameras = stereo_pair()
    crowd = list(board_poses(200, rng, tilt=4, spread=(0.03, 0.03), ranges=(1, 1.05)))
    rare = list(board_poses(8, rng, spread=(0.3, 0.2), ranges=(1.2, 1.5)))
    chosen = choose_views(observe(cameras, crowd + rare, rng), BOARD, sizes(cameras))
    assert len(chosen) == 60
    assert set(range(200, 208)) <= set(chosen)


def test_a_still_board_counts_once(rng):
    cameras = stereo_pair()
    views = observe(cameras, list(board_poses(3, rng, spread=(0.1, 0.1))) * 30, rng, any_way_up=True)
    with pytest.raises(Refusal, match="3 distinct views"):
        solve_cameras(views, BOARD, sizes(cameras))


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


def test_one_misread_board_is_left_out(rng):
    cameras = stereo_pair()
    views = observe(cameras, board_poses(20, rng, spread=(0.25, 0.15)), rng)
    found = views[7]["right"]
    views[7]["right"] = Detection(found.ids, found.pixels + rng.normal(0, 3, found.pixels.shape))
    solution = solve_cameras(views, BOARD, sizes(cameras), PLAIN)
    assert solution.evidence["right"].rejected_frames == [7]
    assert_recovered(solution, cameras)


def test_two_swapped_files_are_named(rng):
    cameras = stereo_pair()
    views = observe(cameras, board_poses(15, rng, spread=(0.2, 0.1)), rng)
    views[3]["right"], views[8]["right"] = views[8]["right"], views[3]["right"]
    with pytest.raises(Refusal, match=r"in frames 3, 8\."):
        solve_cameras(views, BOARD, sizes(cameras), PLAIN)


@pytest.mark.parametrize("fault", ["numbered one off", "out of step", "camera knocked"])
def test_cameras_that_disagree_throughout_are_refused(rng, fault):
    cameras = stereo_pair()
    poses = list(board_poses(16, rng, spread=(0.2, 0.1)))
    others = {
        "numbered one off": poses[1:] + poses[:1],
        "out of step": [pose(shift=rng.normal(0, 0.001, 3)) @ T for T in poses],
        "camera knocked": poses[:8] + [pose((0.15, 0, 0)) @ T for T in poses[8:]],
    }[fault]
    views = observe({"left": cameras["left"]}, poses, rng)
    for frame, view in observe({"right": cameras["right"]}, others, rng).items():
        views.setdefault(frame, {}).update(view)
    with pytest.raises(Refusal, match=r"disagree.*taken together"):
        solve_cameras(views, BOARD, sizes(cameras), PLAIN)
