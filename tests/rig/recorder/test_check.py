from contextlib import closing
from dataclasses import replace
from select import select
from socket import SOCK_DGRAM, socket
from types import SimpleNamespace

import pytest

from calibration.files import save_calibration
from drivers.links import UdpLink
from foundation.errors import DeviceError
from foundation.progress import no_progress
from rig.jobs.mounting.rehearsal import check_and_verify
from rig.recorder.checks.cameras import check_aim
from rig.recorder.checks.go_no_go import check_live
from rig.recorder.checks.streams import check_lidars
from rig.recorder.live_rig import LiveRig
from rig.recorder.session import NoGo
from rig.simulation.footage import RenderedFootage
from rig.simulation.scenario import rig_truth
from rig.storage.disk import Disk
from tests.rig.drives import drive, fault, virtual_rig


def check(folder, rig=None, hardware=None, **options):
    if rig is None:
        rig, hardware = virtual_rig(**options)
    with LiveRig(rig, hardware) as live:
        result = check_live(live, folder, no_progress)
    assert all(finding.remedy for finding in result.failures)
    return result


def failures(result):
    return " ".join(finding.sentence for finding in result.failures)


def always(kind, sensor=None, **more):
    return fault(kind, sensor, 0, 1000, **more)


def test_a_sound_rig_is_a_go(tmp_path):
    result = check(tmp_path, simulation={"host_error_s": 7200})
    assert result.go
    assert {"left", "right", "lidar", "imu", "links", "clocks", "disk"} <= {
        f.subject for f in result.findings
    }


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (always("unplugged", "right"), "Camera right (20000001) was not found. Cameras found: 20000000"),
        (always("unplugged", "lidar"), "LiDAR lidar sends nothing"),
        (always("unplugged", "imu"), "unplugged"),
        (always("own-master", "left"), "Camera left is its own PTP master"),
        (always("no-gps", "lidar"), "neither PPS nor NMEA"),
        (always("no-gps", "imu"), "is not locked"),
        (always("lost", "lidar", share=0.05), "LiDAR lidar lost"),
        (always("lost", "right"), "has sent no frame"),
        (always("incomplete", "right", share=0.5), "incomplete frames"),
        (always("noise", "imu"), "not NCOM"),
        (always("clock-error", "lidar", amount_s=18), "18 s ahead: it mistakes GPS time and UTC"),
        (always("clock-error", "left", amount_s=-19), "19 s behind: it mistakes GPS time and TAI"),
        (always("clock-error", "lidar", amount_s=3600), "wrong hour"),
        (always("clock-error", "left", amount_s=0.04), "left claims to be synchronized, but is +40."),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_each_fault_is_a_no_go_that_names_it(tmp_path, mishap, words):
    assert words in failures(check(tmp_path, faults=[mishap]))


def test_the_wrong_ptp_timescale_is_found(tmp_path):
    assert "37 s" in failures(check(tmp_path, trigger={"ptp_timescale": "utc"}))
    alone = {"mode": "gps-clock", "lidar": False, "imu": None}
    assert "37 s" in failures(check(tmp_path, trigger={"ptp_timescale": "utc"}, **alone))


def test_a_link_that_cannot_carry_the_cameras(tmp_path):
    large = {name: {"width": 1920, "height": 1200} for name in ("left", "right")}
    result = check(
        tmp_path,
        mode="gps-clock",
        cameras=large,
        lidar=False,
        trigger={"rate_hz": 30},
        simulation={"shared_link": True},
    )
    assert "carries 138 of its 125 MB/s" in failures(result)


def test_too_few_usb_buffers(tmp_path):
    usb = {"left": {"transport": "usb", "width": 1920, "height": 1200}}
    rig, hardware = virtual_rig(mode="software", cameras=usb, lidar=False)
    hardware.usb_buffer_bytes = lambda: 16 << 20
    assert "usbfs_memory_mb" in failures(check(tmp_path, rig, hardware))


def test_a_slow_or_full_disk(tmp_path):
    class SlowDisk(Disk):
        def write(self, descriptor, buffers, offset):
            hardware.wait(1_000_000_000)
            return len(buffers[0])

    rig, hardware = virtual_rig()
    hardware.disk = SlowDisk()
    assert "The disk writes 4 MB/s" in failures(check(tmp_path, rig, hardware))
    assert "room for 0 minutes" in failures(check(tmp_path, recording={"keep_free_mb": 1e9}))


@pytest.mark.parametrize(
    ("change", "words"),
    [({}, ""), ({"serial": "999"}, "999"), ({"offset_px": (8, 0)}, "8"), ({"size_px": (128, 80)}, "128")],
)
def test_a_calibration_must_belong_to_the_cameras(tmp_path, change, words):
    rig, hardware = virtual_rig()
    truth = rig_truth(rig)
    left = replace(truth.cameras["left"], **{"serial": "20000000", "offset_px": (0, 0)} | change)
    save_calibration(replace(truth, sensors=truth.sensors | {"left": left}), tmp_path / "cal.json")
    result = check(tmp_path, replace(rig, calibration=tmp_path / "cal.json"), hardware)
    assert result.go == (not change) and words in failures(result)


@pytest.mark.parametrize("order", [("left", "right"), ("right", "left")])
def test_swapped_cameras_are_noticed(tmp_path, order):
    cameras = {name: {"width": 800, "height": 500} for name in order}
    rig, hardware = virtual_rig(mode="software", cameras=cameras, lidar=False, imu=None)
    hardware.footage = RenderedFootage(rig, still=True)
    swapped = [finding for finding in check(tmp_path, rig, hardware).findings if finding.subject == "roles"]
    assert bool(swapped) == (order[0] == "right")


def test_a_no_go_records_nothing_and_an_override_is_stored(tmp_path):
    with pytest.raises(NoGo, match="neither PPS nor NMEA"):
        drive(tmp_path, faults=[always("no-gps", "lidar")])
    with pytest.raises(DeviceError, match="was not found"):
        drive(tmp_path, faults=[always("unplugged", "left")])
    assert not list(tmp_path.iterdir())
    done = drive(tmp_path, 2, force=True, faults=[always("no-gps", "lidar")])
    assert "neither PPS nor NMEA" in done.info.summary["overridden"][0]
    assert len(done.recording) >= 19 and abs(done.recording.agreement.phase_error_s).max() < 0.25e-3


@pytest.mark.parametrize(
    ("given_deg", "calibrated", "words"),
    [(None, False, "azimuth 0"), (90, True, "forward_deg of lidar is 90"), (359, True, ""), (None, True, "")],
)
def test_a_guessed_or_contradicted_forward_direction_is_a_warning(given_deg, calibrated, words):
    rig, hardware = virtual_rig()
    hardware.calibration = rig_truth(rig) if calibrated else None
    rig = replace(rig, lidars={"lidar": rig.lidars["lidar"].model_copy(update={"forward_deg": given_deg})})
    found = [finding.text for finding in check_aim(LiveRig(rig, hardware))]
    assert len(found) == bool(words) and words in "".join(found)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"sender": "127.0.0.9"}, "packets come from 127.0.0.1"),
        ({"address": "127.0.0.1"}, "remove `address`"),
    ],
)
def test_a_lidar_that_the_rig_file_shuts_out_is_explained(keys, words):
    rig, hardware = virtual_rig()
    live = LiveRig(replace(rig, lidars={"lidar": rig.lidars["lidar"].model_copy(update=keys)}), hardware)
    with (
        closing(UdpLink("lidar", "127.0.0.1", 0, keys.get("sender"))) as link,
        socket(type=SOCK_DGRAM) as unit,
    ):
        unit.sendto(bytes(1206), ("127.0.0.1", link.port))
        select([link._socket], [], [], 10)
        link.receive()
        live.lidars[0].links, live.lidars[0].problem = [link], None
        assert words in next(check_lidars(live)).sentence


def test_looped_ranges_cannot_fault_a_lidars_calibration(tmp_path, monkeypatch):
    def verify(recording, calibration, progress):
        return SimpleNamespace(verdict="holds", holds=True, sensors=calibration.sensors)

    monkeypatch.setattr("rig.jobs.mounting.verify.verify_calibration", verify)
    rig, hardware = virtual_rig()
    hardware.calibration, hardware.caveat = rig_truth(rig), "It repeats."
    assert check_and_verify(hardware, rig, tmp_path).findings[-1].text.endswith("holds for left, right.")
