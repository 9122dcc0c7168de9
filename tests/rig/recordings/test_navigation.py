import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from drivers.oxts.samples import unknown_samples
from foundation.timescales import MILLISECOND
from rig.recordings.navigation import NavigationStream, rotations_from_angles

START_NS = 1_700_000_000_123_456_789
LATITUDE = np.radians(49.0)
# WGS 84's radii of curvature there, along the meridian and across it.
SQUASH = 1 - 0.00669437999014 * np.sin(LATITUDE) ** 2
NORTH_RADIUS_M, EAST_RADIUS_M = 6378137 * (1 - 0.00669437999014) / SQUASH**1.5, 6378137 / SQUASH**0.5


def at(milliseconds):
    return START_NS + np.array(milliseconds) * MILLISECOND


def driving(milliseconds, **fields):
    """East at 10 m/s and north at 4 m/s."""
    samples = unknown_samples(len(milliseconds))
    seconds = np.array(milliseconds) / 1000
    samples["time_ns"] = at(milliseconds)
    samples["latitude_rad"] = LATITUDE + 4 * seconds / NORTH_RADIUS_M
    samples["longitude_rad"] = 0.15 + 10 * seconds / (EAST_RADIUS_M * np.cos(LATITUDE))
    for name, values in (
        {"altitude_m": 0, "roll_rad": 0.02, "pitch_rad": -0.05, "yaw_rad": 0.4} | fields
    ).items():
        samples[name] = values
    return NavigationStream(lambda: samples)


def test_angles_compose_as_yaw_then_pitch_then_roll():
    angles = np.random.default_rng(1).uniform(-3, 3, (20, 3))
    assert np.allclose(rotations_from_angles(*angles.T), Rotation.from_euler("xyz", angles).as_matrix())


def test_positions_are_east_north_up_from_the_first_sample():
    poses = driving([0, 100, 200], altitude_m=[0, 0.1, 0.2]).poses_at(at([0, 30, 200]))
    assert np.allclose(poses[:, :3, 3], [[0, 0, 0], [0.3, 0.12, 0.03], [2, 0.8, 0.2]], atol=1e-5)
    assert np.allclose(poses[0, :3, :3], Rotation.from_euler("xyz", [0.02, -0.05, 0.4]).as_matrix())


def test_attitude_turns_steadily_the_short_way_through_180_degrees():
    angles = np.array([[0.1, -0.2, 3.0], [-0.1, 0.15, -2.9]])
    stream = driving([0, 100], roll_rad=angles[:, 0], pitch_rad=angles[:, 1], yaw_rad=angles[:, 2])
    expected = Slerp([0, 100], Rotation.from_euler("xyz", angles))([10, 50, 85]).as_matrix()
    assert np.allclose(stream.poses_at(at([10, 50, 85]))[:, :3, :3], expected, atol=1e-6)


def test_a_level_vehicle_far_away_leans_with_the_earth():
    pose = driving([0, 1_000_000], roll_rad=0, pitch_rad=0, yaw_rad=0).pose_at(int(at(1_000_000)))
    assert pose[:2, 2] == pytest.approx([10_000 / EAST_RADIUS_M, 4_000 / NORTH_RADIUS_M], rel=0.01)
    assert pose[2, 3] == pytest.approx(-9.08, abs=0.02)


def test_there_is_no_pose_in_a_dropout_and_only_a_little_beyond_each_run():
    stream = driving([0, 100, 1000, 1100])
    known = [-20, 120, 980, 1120]
    assert np.allclose(stream.poses_at(at(known))[:, 0, 3], np.array(known) / 100, atol=1e-4)
    assert np.isnan(stream.poses_at(at([-30, 130, 500, 970, 1130]))).all()
    assert stream.pose_at(int(at(500))) is None


def test_one_instant_gets_the_same_pose_alone_as_among_others():
    stream = driving([0, 290, 580, 2000, 2290], yaw_rad=[0, 0.1, 0.3, 1, 1.2])
    times_ns = at([-20, 100, 290, 600, 1985, 2310])
    assert np.allclose([stream.pose_at(int(each)) for each in times_ns], stream.poses_at(times_ns))


def test_samples_before_the_unit_has_a_heading_are_counted_and_give_no_origin():
    stream = driving([0, 100, 200, 300], yaw_rad=[np.nan, np.nan, 0.4, 0.4])
    assert len(stream) == 4 and stream.origin["time_ns"] == at(200)
    assert stream.pose_at(int(at(100))) is None
    assert stream.pose_at(int(at(300)))[0, 3] == pytest.approx(1, abs=1e-5)
    assert stream.posed_between(int(at(0)), int(at(200)))["time_ns"].tolist() == [at(200)]


def test_a_lone_sample_a_repeated_one_and_none():
    assert np.allclose(driving([0]).pose_at(int(at(10)))[:3, 3], 0)
    assert driving([0, 100, 100, 200]).pose_at(int(at(100)))[0, 3] == pytest.approx(1, abs=1e-5)
    assert driving([]).pose_at(START_NS) is None
    assert driving([0]).poses_at(np.zeros(0, np.int64)).shape == (0, 4, 4)
