import json
import socket
import subprocess
import sys

import numpy as np
import pytest

import stereorig
from tests.conftest import ROOT


def test_the_demo_calibrates_close_to_the_truth(tmp_path, cli):
    result = cli("demo", tmp_path / "demo", "--json").json
    error = result["calibration_error"]
    assert abs(error["baseline_m"]) < 0.5e-3 and error["rotation_deg"] < 0.05
    assert max(map(abs, error["focal_px"].values())) < 1
    assert result["drive"]["usable_frame_sets"] == 20 and (tmp_path / "demo/drive.html").exists()
    assert error["lidar_deg"] < 0.15 and error["lidar_m"] < 0.04
    assert (
        result["labels"]["frames"] >= 18 and result["labels"]["labels"] > 4 * result["labels"]["scan_pixels"]
    )
    assert (tmp_path / "demo/labels/report.html").exists()


def test_the_truth_is_beside_the_recording_and_fits_it(tmp_path, cli):
    cli("simulate", tmp_path / "drive", "--width", 160, "--seconds", 0.5, "--seed", 4)
    recording = stereorig.open_recording(tmp_path / "drive")
    assert recording.calibration is None and len(recording) == 5
    truth = json.loads((tmp_path / "drive.truth/truth.json").read_text())["sensors"]["lidar"]
    frame_set = recording[2]
    T_world_lidar = np.array(truth["T_world_sensor"])
    nearest = np.searchsorted(truth["times_ns"], frame_set.scan.times_ns - 5_000_000)
    heights = np.einsum("nj,nj->n", T_world_lidar[nearest, 2, :3], frame_set.scan.points)
    heights += T_world_lidar[nearest, 2, 3]
    assert abs(np.percentile(heights, 20)) < 0.03, "decoded points lie on the true road"
    assert "already exists" in cli("simulate", tmp_path / "drive", status=2).stderr


def test_live_sensors_send_to_the_rig_files_port(tmp_path, cli):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(5)
        (tmp_path / "rig.toml").write_text(f'[sensors.top]\nkind = "lidar"\nport = {udp.getsockname()[1]}\n')
        cli("simulate", "--live", "--rig", tmp_path / "rig.toml", "--seconds", 0.2)
        assert len(udp.recv(2000)) == 1206


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("velodyne/vlp16_gps.pcap", {"lidar": {"kind": "lidar", "packets": 291, "points": 87529}}),
        ("oxts/drive_250hz.ncom", {"imu": {"kind": "imu", "count": 6000}}),
        ("velodyne/vlp32c_bag", {}),
        ("kitti/raw/2011_09_26/2011_09_26_drive_0005_sync", {"left": {"kind": "camera"}}),
    ],
)
def test_info_describes_and_draws_real_sources(data, tmp_path, cli, source, expected):
    summary = cli("info", data / source, "--json", "--verify", "--report", tmp_path / "page.html").json
    assert summary["frame_sets"] > 0 and summary["verified"]
    for name, facts in expected.items():
        assert facts.items() <= summary["streams"][name].items()
    assert summary["verdict"] in (tmp_path / "page.html").read_text()


def test_help_imports_nothing_heavy():
    code = "import sys, launch; print(*{'numpy', 'rich', 'pydantic', 'cv2', 'pypylon'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=True).stdout
        == b"\n"
    )
