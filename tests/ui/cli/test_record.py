"""The recorder as a process in real time. A busy machine may cost frames, so nothing here counts on none."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import tty
from contextlib import contextmanager

import cv2
import dpkt
import numpy as np
import pytest

import stereorig
from rig.recorder.hardware import Hardware
from rig.recorder.intake import Intake
from rig.recorder.session import record_with
from rig.settings.rig_file import load_rig
from tests.conftest import ROOT
from tests.drivers.oxts.vendor import assert_matches_vendor
from tests.rig.drives import drive, rig_text, virtual_rig

SMALL_RIG = rig_text(mode="gps-clock", lidar=False, imu=None)


@pytest.fixture
def rig(tmp_path):
    def write(text):
        (tmp_path / "rig.toml").write_text(text)
        return tmp_path / "rig.toml"

    return write


@contextmanager
def recorder(rig_file, out, ready="Recording started"):
    command = [sys.executable, ROOT / "launch.py", "record", rig_file, out, "--force", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(ready in line for line in process.stderr)
            yield process
        finally:
            process.kill()


def stop(process, how=signal.SIGTERM):
    process.send_signal(how)
    out, errors = process.communicate(timeout=60)
    assert process.returncode == 0 and "Traceback" not in errors, errors
    return json.loads(out)


def wait_for(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    raise AssertionError("it never happened")


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_photographs_go_through_the_emulator_and_calibrate(data, tmp_path, cli):
    folder = data / "boards/opencv-stereo"
    script = ROOT / "examples/record_photographs.py"
    subprocess.run(
        [sys.executable, script, folder / "left*", folder / "right*", tmp_path / "out"], check=True
    )
    recording = stereorig.open_recording(tmp_path / "out")
    for name in ("left", "right"):
        originals = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.glob(f"{name}*"))]
        assert np.array_equal([frame_set.images[name] for frame_set in recording], originals)
    assert recording[0].sync.clocks == {"left": "counted", "right": "counted"}
    cli(
        "calibrate",
        "cameras",
        tmp_path / "out",
        "--board",
        "chessboard:9x6:25mm",
        "-o",
        tmp_path / "cal.json",
    )
    calibration = stereorig.load_calibration(tmp_path / "cal.json")
    assert np.linalg.norm(calibration.T("left", "right")[:3, 3]) == pytest.approx(0.0832, abs=0.0005)
    assert calibration.cameras["right"].serial == "0815-0001"


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("hdl64e_s1_wall", 104661),
        ("vlp16_gps", 87529),
        ("hdl32e_nmea_no_pps", 872800),
        ("hdl32e_plain", 146705),
    ],
)
def test_real_captures_recorded_over_udp_give_their_points(data, tmp_path, rig, name, points):
    ports, table = {1206: free_port(), 512: free_port()}, data / "velodyne/calibration/hdl64e_s1_wall_db.xml"
    text = f'[sensors.top]\nkind = "lidar"\naddress = "127.0.0.1"\nport = {ports[1206]}\n'
    text += f"position_port = {ports[512]}\n" + f"laser_table = '{table}'\n" * ("64" in name)
    with (
        recorder(rig(text), tmp_path / "out", "Waiting for the sensors") as process,
        (data / f"velodyne/{name}.pcap").open("rb") as file,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp,
    ):
        behind_s = None
        for stamp_s, frame in dpkt.pcap.Reader(file):
            behind_s = behind_s or time.monotonic() - stamp_s
            time.sleep(max(stamp_s + behind_s - time.monotonic(), 0))
            if len(frame) - 42 in ports:
                udp.sendto(frame[42:], ("127.0.0.1", ports[len(frame) - 42]))
        summary = stop(process)
    assert summary["streams"]["top"]["points"] == points
    assert sum(len(frame_set.scan) for frame_set in stereorig.open_recording(tmp_path / "out")) == points


def test_real_ncom_through_a_terminal_in_pieces_matches_the_vendor(data, tmp_path, rig):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    text = f'[sensors.imu]\nkind = "imu"\nserial_port = "{os.ttyname(theirs)}"\n'
    content, random = (data / "oxts/drive_250hz.ncom").read_bytes(), np.random.default_rng(0)
    with recorder(rig(text), tmp_path / "out", "Waiting for the sensors") as process:
        while content:
            content = content[os.write(ours, content[: random.integers(1, 500)]) :]
        wait_for(lambda: (tmp_path / "out/record.log").exists())
        time.sleep(0.5)
        assert stop(process)["streams"]["imu"] == {"kind": "imu", "count": 6000}
    assert_matches_vendor(stereorig.open_recording(tmp_path / "out").imus["imu"].samples, data)


def stored_sets(folder):
    return len(stereorig.open_recording(folder))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_and_another_drops_a_marker(tmp_path, rig, cli, how):
    with recorder(rig(SMALL_RIG), tmp_path / "out") as process:
        wait_for(lambda: stored_sets(tmp_path / "out") >= 3)
        assert (
            "being written" in cli("record", rig(SMALL_RIG), tmp_path / "out", "--overwrite", status=2).stderr
        )
        process.send_signal(signal.SIGUSR1)
        summary = stop(process, how)
    assert summary["frame_sets"] >= 3 and summary["finished"] and not summary["notes"]
    assert [marker["text"] for marker in summary["markers"]] == ["marker 1"]
    assert cli("info", tmp_path / "out", "--verify", "--json").json["verified"]
    assert "the operator asked" in (tmp_path / "out/record.log").read_text()


@pytest.mark.parametrize("delay_s", [0, 0.33, 0.71])
def test_after_kill_9_it_opens_with_all_that_it_had(tmp_path, rig, cli, delay_s):
    with recorder(rig(SMALL_RIG), tmp_path / "out") as process:
        time.sleep(delay_s)
        seen = stored_sets(tmp_path / "out")
        process.kill()
    summary = cli("info", tmp_path / "out", "--json").json
    assert summary["frame_sets"] >= seen and "not finished" in summary["notes"][0]
    cli("repair", tmp_path / "out")
    assert cli("info", tmp_path / "out", "--verify", "--json").json["frame_sets"] == summary["frame_sets"]


def test_the_whole_simulated_rig_records_in_real_time(tmp_path, rig, cli):
    summary = cli("record", rig(rig_text()), tmp_path / "out", "--seconds", 1.5, "--force", "--json").json
    assert summary["simulated"] and summary["streams"]["lidar"]["model"] == "HDL-64E S3"
    assert all(stream["count"] for stream in summary["streams"].values())
    recording = stereorig.open_recording(tmp_path / "out")
    assert any(frame_set.pose is not None and len(frame_set.scan or ()) > 1e5 for frame_set in recording)


def test_a_missing_device_and_a_busy_port_are_named(tmp_path, rig, cli):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        port = other.getsockname()[1]
        text = f'[sensors.top]\nkind = "lidar"\naddress = "127.0.0.1"\nport = {port}\n'
        text += '[sensors.left]\nkind = "camera"\ntransport = "emulator"\nserial = "123"\n'
        text += f'[sensors.imu]\nkind = "imu"\nserial_port = "{tmp_path}/ttyNone"\n'
        errors = cli("record", rig(text), tmp_path / "out", status=2).stderr
    for words in (f"port {port} is already in use", "(123) was not found", "ttyNone does not exist"):
        assert words in errors
    assert not (tmp_path / "out").exists()


def test_check_gives_go_or_no_go(rig, cli):
    text = '[sensors.left]\nkind = "camera"\ntransport = "emulator"\nserial = "0815-0000"\nwidth = 64\n'
    assert cli("check", rig(text)).stdout.endswith("Go.\n")
    result = cli("check", rig(text + "[recording]\nkeep_free_mb = 1e12\n"), "--json", status=1).json
    assert not result["go"] and result["findings"][-1]["remedy"]


def test_an_existing_output_is_never_harmed(tmp_path, rig, cli):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/thesis.txt").write_text("mine")
    assert "already exists" in cli("record", rig(SMALL_RIG), tmp_path / "out", status=2).stderr
    assert (
        "not a recording" in cli("record", rig(SMALL_RIG), tmp_path / "out", "--overwrite", status=2).stderr
    )
    assert "already exists" in cli("init", "lab", tmp_path / "out/thesis.txt", status=2).stderr
    assert "not a stereorig recording" in cli("repair", tmp_path / "out", status=2).stderr
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


def test_a_fault_of_our_own_in_one_task_does_not_end_the_drive(tmp_path, rig, monkeypatch):
    add_frame, calls = Intake.add_frame, []

    def faulty(intake, *arguments):
        calls.extend([1] * intake.accepting)
        if len(calls) == 3:
            raise KeyError("oops")
        add_frame(intake, *arguments)

    monkeypatch.setattr(Intake, "add_frame", faulty)
    assert stereorig.record(rig(SMALL_RIG), tmp_path / "out", frames=8, force=True).finished
    recording = stereorig.open_recording(tmp_path / "out")
    assert len(recording) >= 8 and "KeyError('oops')" in recording.journal.events_of("internal")[0].text


def test_overwriting_spares_what_else_the_folder_holds(tmp_path):
    old = drive(tmp_path, 3, mode="gps-clock", lidar=False, recording={"segment_s": 1}).recording.paths[0]
    (old / "calibration.json").write_text("mine")
    inner = drive(old, 1, mode="gps-clock", lidar=False).recording.paths[0]
    rig, hardware = virtual_rig(mode="gps-clock", lidar=False)
    record_with(hardware, rig, old, 0.5, overwrite=True)
    assert (stored_sets(old), stored_sets(inner), (old / "calibration.json").read_text()) == (5, 10, "mine")
    assert (old / "record.log").read_text().count("Recording started") == 1


def test_a_stalled_terminal_does_not_keep_it_from_stopping(tmp_path, rig):
    """As after Ctrl-S, or when an ssh connection dies without hanging up."""
    ours, theirs = os.openpty()
    command = [sys.executable, ROOT / "launch.py", "record", rig(SMALL_RIG), tmp_path / "out", "--force"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            wait_for((tmp_path / "out/record.log").exists)
            os.write(ours, b"\x13")
            seen = stored_sets(tmp_path / "out")
            wait_for(lambda: stored_sets(tmp_path / "out") > seen + 8)
            process.terminate()
            wait_for((tmp_path / "out/metadata.yaml").exists)
            os.write(ours, b"\x11")
            assert process.wait(60) == 0
        finally:
            process.kill()


@pytest.mark.parametrize("connect", [os.openpty, os.pipe])
def test_a_closed_terminal_or_pipe_is_no_failure(tmp_path, rig, connect):
    ours, theirs = connect()
    command = [sys.executable, ROOT / "launch.py", "record", rig(SMALL_RIG), tmp_path / "out", "--force"]
    with subprocess.Popen([*command, "--frames", "3"], stdout=theirs, stderr=theirs) as process:
        os.close(ours)
        assert process.wait(60) == 0
    assert stored_sets(tmp_path / "out") >= 3


@pytest.mark.parametrize(("kind", "size"), [("lidar", 1206), ("imu", 72)])
def test_a_stray_datagram_does_not_shut_out_a_sensor_that_starts_later(rig, kind, size):
    port, hardware, received = free_port(), Hardware(), []
    parsed = load_rig(rig(f'[sensors.x]\nkind = "{kind}"\naddress = "127.0.0.1"\nport = {port}\n'))
    if kind == "lidar":
        (link,) = hardware.open_lidar("x", parsed.lidars["x"].model_copy(update={"position_port": port}))
    else:
        link = hardware.open_imu("x", parsed.imus["x"])
    for sender, payload in (("127.0.0.2", b"hello"), ("127.0.0.1", bytes(size)), ("127.0.0.3", bytes(size))):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.bind((sender, 0))
            udp.sendto(payload, ("127.0.0.1", port))
    wait_for(lambda: received.extend(link.receive().payloads) or link.strangers)
    link.close()
    assert received.count(bytes(size)) == 1 and link.strangers == {"127.0.0.3"}
