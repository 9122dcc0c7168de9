"""The trajectory against the simulator's truth, and on a real drive."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

import stereorig
from calibration.geometry import invert, transform_points
from foundation.errors import InputError
from rig.simulation.journeys import START_NS, Journey
from rig.simulation.world import roads
from rig.trajectory import estimate_trajectory

SMALL = {"elevations_deg": np.linspace(-24, 2, 32), "columns": 900}
TURNS = range(12)


def worst_error_m(journey, trajectory):
    """Of a point 20 m ahead, carried from the last scan to the first."""
    ends_ns = trajectory.scans_ns[[0, -1]]
    first, last = journey.T_world_lidar((ends_ns - START_NS) / 1e9)
    return np.linalg.norm((trajectory.T_lidar_lidar(*ends_ns) - invert(first) @ last) @ [20, 0, 0, 1])


@pytest.fixture(scope="module")
def highway():
    journey = Journey(roads.highway(0, 25), roads.straight_route(25), imu_errors=30, **SMALL)
    return journey, journey.recording(TURNS)


@pytest.fixture(scope="module")
def tunnel():
    journey = Journey(roads.tunnel(0, 25), roads.straight_route(25), **SMALL)
    return journey, journey.recording(TURNS)


@pytest.mark.parametrize("use_imu", [False, True])
def test_among_traffic_at_speed_whatever_the_gps_says(highway, use_imu):
    journey, recording = highway
    trajectory = estimate_trajectory(recording, journey.truth, use_imu=use_imu)
    assert trajectory.trusted.all() and worst_error_m(journey, trajectory) < 0.02


def test_each_point_is_placed_by_its_own_instant(highway):
    journey, recording = highway
    scan, at_ns = recording[6].scan, recording[5].time_ns
    found = estimate_trajectory(recording, use_imu=False).deskew(scan, at_ns)[::50]
    poses = journey.T_world_lidar((scan.time_ns - START_NS) / 1e9 + scan.offsets_s[::50].astype(float))
    T = invert(journey.T_world_lidar(np.array([0.5]))) @ poses
    true = (T[:, :3, :3] @ scan.points[::50, :, None])[..., 0] + T[:, :3, 3]
    assert np.percentile(np.linalg.norm(found - true, axis=1), 95) < 0.01


def test_the_imu_carries_it_through_a_tunnel(tunnel):
    journey, recording = tunnel
    trajectory = estimate_trajectory(recording, journey.truth)
    assert trajectory.trusted.all() and worst_error_m(journey, trajectory) < 0.05


def test_a_bare_tunnel_without_an_imu_is_not_trusted(tunnel):
    journey, recording = tunnel
    trajectory = estimate_trajectory(recording, use_imu=False)
    assert not trajectory.trusted.any()
    assert trajectory.error_m(*trajectory.scans_ns[[0, -1]]) > worst_error_m(journey, trajectory)


def test_nothing_is_carried_across_a_long_gap(highway):
    trajectory = estimate_trajectory(highway[0].recording([0, 1, 2, 40, 41, 42], imu=False))
    early_ns, late_ns = trajectory.scans_ns[[1, 4]]
    assert np.isnan(trajectory.T_lidar_lidar(early_ns, late_ns)).all()
    assert trajectory.error_m(early_ns, late_ns) == np.inf


def test_the_cache_spares_the_scans_and_survives_damage(highway, tmp_path):
    journey, recording = highway
    stream, read = recording.lidars["lidar"], []
    counted = replace(stream, read=lambda index: read.append(index) or stream.read(index))
    recording = replace(recording, lidars={"lidar": counted})

    def poses():
        read.clear()
        trajectory = estimate_trajectory(recording, journey.truth, cache=tmp_path)
        return trajectory.T_world_lidar(trajectory.scans_ns)

    first = poses()
    assert np.array_equal(poses(), first) and len(read) == 1
    next(tmp_path.glob("*.npz")).write_bytes(b"PK")
    assert np.array_equal(poses(), first) and len(read) == len(TURNS)


def test_kitti_stacks_more_sharply_than_by_its_gps(data):
    drive = data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync"
    recording = stereorig.open_recording(drive)
    with pytest.raises(InputError, match="inside the source"):
        estimate_trajectory(recording, cache=f"{drive}/cache")
    first, last = (recording[recording.table.numbers.tolist().index(number)] for number in (50, 68))
    trajectory, T_imu_lidar = estimate_trajectory(recording), recording.calibration.T("imu", "lidar")
    assert trajectory.trusted.all()
    by_gps = invert(first.pose @ T_imu_lidar) @ last.pose @ T_imu_lidar
    tree, raised = KDTree(trajectory.deskew(first.scan)), last.scan.points[:, 2] > -1
    ours, theirs = (
        np.median(tree.query(points[raised][::20])[0])
        for points in (
            trajectory.deskew(last.scan, first.scan.time_ns),
            transform_points(by_gps, trajectory.deskew(last.scan)),
        )
    )
    assert ours < 0.08 and ours < 0.7 * theirs
