"""Which of a calibration's LiDARs and IMUs a source's are taken for."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import stereorig
from calibration.calibration import Calibration, Mount
from calibration.mounting.result import notes_on_others
from calibration.mounting.scene.fitting import stepped
from foundation.errors import InputError
from rig.recordings.calibrations import calibration_for

GIVEN = Calibration({kind: Mount(kind, np.eye(4)) for kind in ("lidar", "imu")})


def source(lidar, imu):
    return SimpleNamespace(name="drive", cameras={}, lidars={lidar: ()}, imus={imu: ()}, calibration=None)


def test_mounts_that_a_format_left_unnamed_take_the_sources_names():
    found, notes = calibration_for(source("velodyne", "oxts"), replace(GIVEN, evidence={"imported": {}}))
    assert list(found.sensors) == ["velodyne", "oxts"] and len(notes) == 2
    assert list(calibration_for(source("lidar", "imu"), found)[0].sensors) == ["lidar", "imu"]


@pytest.mark.parametrize("first", ["top", "lidar"])
def test_a_second_lidar_does_not_replace_the_first(first):
    given = replace(GIVEN.renamed({"lidar": first}), evidence={"lidar_board": {}})
    start, _ = calibration_for(source("rear", "imu"), given)
    (note,) = notes_on_others(start, start.with_mount("rear", "lidar", np.eye(4)), ["rear"])
    assert first in start.sensors and f"--names {first}=rear" in note


def test_an_imu_that_stays_behind_is_told():
    moved = stepped(GIVEN, "lidar", np.array([0, 0, 0, 0.1, 0, 0]))
    assert "calibrate imu" in next(notes_on_others(GIVEN, moved, ["lidar"]))
    assert not list(notes_on_others(GIVEN, moved, ["lidar", "imu"]))


def test_a_name_of_another_kind_is_refused_with_advice_that_works(tmp_path):
    given, drive = GIVEN.renamed({"imu": "top"}), source("top", "gps")
    with pytest.raises(InputError, match="--names top=NEW"):
        calibration_for(drive, given)
    renamed = stereorig.convert_calibration(given, tmp_path / "a.json", names=["top=gps"]).calibration
    assert list(calibration_for(drive, renamed)[0].sensors) == ["top", "gps"]


def test_what_a_job_found_of_a_sensor_follows_it_to_its_new_name():
    given = replace(
        GIVEN, evidence={"lidar": {"sensors": {"lidar": {"rotation_95_deg": [1]}}}, "note": "text"}
    )
    expected = {"lidar": {"sensors": {"roof": {"rotation_95_deg": [1]}}}, "note": "text"}
    assert given.renamed({"lidar": "roof"}).evidence == expected
