"""`calibrate lidar` with no board, and `verify`: against the simulator's truth and KITTI's own calibration."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stereorig
from calibration.calibration import Calibration
from calibration.files import calibration_to_json
from calibration.least_squares.problem import Unknowns
from calibration.mounting.result import Change, time_offset_block
from calibration.mounting.scene.fitting import stepped
from calibration.mounting.scene.matches import DepthMatches, EdgeMatches, RowMatches
from calibration.mounting.scene.observations import DepthAgreement, EdgeAgreement, RowAgreement
from calibration.solving.residuals.corners import place_block
from foundation.errors import InputError, Refusal
from rig.jobs.mounting.rehearsal import check_and_verify
from rig.settings.rig_file import parse_rig
from rig.simulation.films import Film, street_journey
from rig.simulation.footage import RenderedFootage
from rig.simulation.scenario import rig_truth
from rig.simulation.virtual import VirtualHardware
from tests.rig.drives import rig_text
from ui.reports.mounting import mounting_report

LIDAR = {"elevations_deg": np.linspace(-16, 3, 40), "columns": 1200, "lidar_offset_s": 0.012}
FOUR = "5,25,45,65"


def turned(calibration, name, *degrees):
    return stepped(calibration, name, np.radians(degrees))


def with_images(recording, change):
    cameras = {
        name: replace(each, read=lambda index, each=each: change(each.read(index)))
        for name, each in recording.cameras.items()
    }
    return replace(recording, cameras=cameras)


@pytest.fixture(scope="module")
def street():
    journey = replace(street_journey(12, seed=4, imu_errors=1), **LIDAR)
    return Film(journey, (800, 400)).stills([5, 15, 25, 35, 45, 65])


@pytest.fixture(scope="module")
def kitti(data):
    return stereorig.open_recording(data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync")


def test_with_no_start_the_lidar_its_clock_and_the_pairs_yaw_are_found(street):
    truth = street.calibration
    start = turned(Calibration({**truth.cameras, "imu": truth.mounts["imu"]}), "right", 0, 0.1, 0)
    result = stereorig.calibrate_lidar_from_scene(street, start)
    error, stated = Change.between(truth, result.solved, "lidar"), result.sensors["lidar"]
    assert error.angle_deg < 0.08 and error.distance_m < 0.015 and abs(error.time_offset_s) < 0.001
    assert np.all(np.abs(error.rotation_deg) < 1.5 * stated.rotation_95_deg)
    assert np.all(np.abs(error.translation_m) < 1.5 * stated.translation_95_m)
    assert result.details["stereo_yaw_error_deg"] == pytest.approx(0.1, abs=0.01)
    assert Change.between(truth, result.solved, "right").angle_deg < 0.02
    assert (
        result.summary["sensors"]["right"]["translation_95_m"] == [None] * 3
    )  # held, and so not known to be exact


def test_a_sound_calibration_holds(street):
    found = stereorig.verify_calibration(street, frames=FOUR)
    assert found.holds and found.corrected is None and found.sensors["lidar"].noticeable_deg < 0.1


@pytest.mark.parametrize(("name", "axis"), [("left", 0), ("right", 1), ("lidar", 2)])
def test_a_tenth_of_a_degree_is_caught_named_and_corrected(street, name, axis):
    truth = street.calibration
    found = stereorig.verify_calibration(street, turned(truth, name, *0.1 * np.eye(3)[axis]), FOUR)
    assert found.moved == [name]
    assert Change.between(truth, found.corrected, name).angle_deg < 0.03


def test_a_baseline_from_a_board_of_another_size_does_not_hold(street):
    truth = street.calibration
    short = stepped(truth, "right", np.append(np.zeros(3), 0.03 * truth.T("right", "left")[:3, 3]))
    found = stereorig.verify_calibration(street, short, FOUR)
    assert found.verdict == "moved" and found.corrected is None
    assert float(re.search(r"are (\S+) % from", found.sentence)[1]) == pytest.approx(3.1, abs=0.3)


def test_a_blank_wall_gives_no_verdict_and_no_pose(street):
    random = np.random.default_rng(0)
    blank = with_images(street, lambda image: random.normal(128, 2, image.shape).astype(np.uint8))
    found = stereorig.verify_calibration(blank, frames="5,15")
    assert found.verdict == "cannot tell" and "blank wall" in found.sentence
    assert '"verdict bad">Cannot tell.' in mounting_report(found, blank)
    with pytest.raises(Refusal, match="could not be placed"):
        stereorig.calibrate_lidar_from_scene(blank, frames="5,15")


def test_scans_of_another_place_give_no_verdict(street):
    members = street.table.members | {"lidar": np.roll(street.table.members["lidar"], 3)}
    muddled = replace(street, table=replace(street.table, members=members))
    found = stereorig.verify_calibration(muddled, frames="5,15")
    assert found.sensors["lidar"].verdict == "cannot tell"
    assert '"verdict bad">Cannot tell.' in mounting_report(found, muddled)


def test_a_camera_that_turned_on_the_way_is_not_averaged(street):
    right = street.cameras["right"]
    slipped = replace(right, read=lambda index: np.roll(right.read(index), 5 * (index > 8), axis=0))
    with pytest.raises(Refusal, match="on the way"):
        stereorig.calibrate_jointly(replace(street, cameras=street.cameras | {"right": slipped}), frames=FOUR)


def test_what_is_missing_is_named(street):
    with pytest.raises(InputError, match="--calibration"):
        stereorig.verify_calibration(replace(street, calibration=None))
    with pytest.raises(InputError, match="has no LiDAR 'lidar'"):
        stereorig.verify_calibration(street, Calibration(street.calibration.cameras), lidar="lidar")
    cameras_only = stereorig.verify_calibration(street, Calibration(street.calibration.cameras), "5")
    assert "Not verified: lidar (the calibration lacks it)." in cameras_only.notes
    one_eyed = replace(street, cameras={"left": street.cameras["left"]})
    assert "stereo pair" in stereorig.verify_calibration(one_eyed).sentence
    with pytest.raises(InputError, match="--board"):
        stereorig.calibrate_lidar_from_scene(one_eyed)


@pytest.mark.parametrize(
    ("kind", "matches", "sensors"),
    [
        (RowAgreement, RowMatches, ("left", "right")),
        (DepthAgreement, DepthMatches, ("left", "right", "lidar")),
        (EdgeAgreement, EdgeMatches, ("right", "lidar")),
    ],
)
def test_derivatives_are_those_of_the_misses(street, kind, matches, sensors):
    random, truth = np.random.default_rng(0), street.calibration
    scalars = {"sigmas", "wobble", "disparity_sigmas"}
    values = {
        name: random.uniform(0.5, 1, 9)
        if name in scalars
        else random.normal(size=(9, 3 - (name == "places")))
        for name in matches.__dataclass_fields__
    }
    for ray in {"first", "second"} & values.keys():
        values[ray] /= np.linalg.norm(values[ray], axis=1, keepdims=True)
    observations = kind(truth, sensors, {0: matches(**values)})
    shared = {place_block(name): truth.sensors[name].T_rig_sensor for name in sensors}
    shared |= {time_offset_block("lidar"): np.array([0.02])} if "lidar" in sensors else {}
    shared |= {each.block: 0 * each.spreads for each in observations.nuisances}
    at = Unknowns(shared, np.eye(4)[None])
    rows, chain = observations.derivatives(at, slice(None))
    slopes = chain[0, :, 6:].T @ rows[:, 0, 0]
    for column, slope in zip(at.columns(*observations.blocks), slopes, strict=True):
        step = 1e-6 * np.eye(at.size)[column]
        ahead, behind = (observations.misses(at.moved(each, np.zeros((1, 6)))) for each in (step, -step))
        assert (ahead - behind)[0, 0] / 2e-6 == pytest.approx(slope, rel=1e-4, abs=1e-5)


def test_kitti_from_5_degrees_and_20_cm_off(kitti):
    start = stepped(kitti.calibration, "lidar", np.array([*np.radians([3, -3, 2.6]), 0.12, -0.12, 0.1]))
    result = stereorig.calibrate_lidar_from_scene(kitti, start, frames="47,50,53,56,59,62,65,68,71")
    error = Change.between(kitti.calibration, result.solved, "lidar")
    assert error.angle_deg < 0.2 and error.distance_m < 0.05
    assert result.details["disparity_offset_px"] == pytest.approx(-0.56, abs=0.15)
    knocked = turned(result.calibration, "lidar", 0, 0.2, 0)
    assert stereorig.verify_calibration(kitti, knocked, "48,54,60,66").moved == ["lidar"]


@pytest.mark.parametrize(("frame", "imu"), [("65", True), ("61", False)])
def test_one_frame_of_kitti_faults_only_a_gross_error(kitti, frame, imu):
    recording = kitti if imu else replace(kitti, imus={})
    assert stereorig.verify_calibration(recording, frames=frame).verdict != "moved"
    knocked = turned(kitti.calibration, "lidar", 0, 0, 1)
    assert stereorig.verify_calibration(recording, knocked, frame).moved == ["lidar"]


def test_dark_images_of_12_bits_in_16_lose_nothing(kitti):
    dark = with_images(kitti, lambda image: image.astype(np.uint16) << 4)
    assert stereorig.verify_calibration(dark, frames="57,59").holds


def test_the_command_offers_a_corrected_file(kitti, cli, tmp_path):
    given, corrected = tmp_path / "given.json", tmp_path / "corrected.json"
    given.write_text(calibration_to_json(turned(kitti.calibration, "lidar", 0.5, 0, 0)))
    options = "--calibration", given, "--frames", "48,54,60,66", "-o", corrected, "--json"
    page = tmp_path / "page.html"
    assert cli("verify", kitti.name, *options, "--report", page, status=1).json["moved"] == ["lidar"]
    assert '"verdict bad">The calibration does not hold.' in page.read_text(encoding="utf-8")
    assert Change.between(kitti.calibration, stereorig.load_calibration(corrected), "lidar").angle_deg < 0.2


def test_check_stops_a_rig_whose_camera_has_turned(tmp_path):
    size = {"width": 480, "height": 300}
    text = rig_text("software", cameras={"left": size, "right": size}, lidar=False, imu=None)
    rig, path = parse_rig(text, Path("rig.toml")), tmp_path / "calibration.json"
    footage = RenderedFootage(rig, still=True)
    for degrees, level in ((0, "ok"), (0.3, "failure")):
        path.write_text(calibration_to_json(turned(rig_truth(rig), "right", degrees, 0, 0)))
        rig = replace(rig, calibration=path)
        result = check_and_verify(VirtualHardware(rig, footage), rig, tmp_path)
        assert (result.findings[-1].subject, result.findings[-1].level) == ("calibration", level)
        assert result.go == (level == "ok") and list(tmp_path.iterdir()) == [path]
