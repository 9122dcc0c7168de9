"""The driver on pylon's emulator, and on the simulated models for what the emulator lacks."""

import time

import cv2
import numpy as np
import pytest

from drivers.basler.camera import BaslerCamera, FailedFrame
from drivers.basler.settings import CameraSettings, Exposure, Trigger
from drivers.basler.transport import PylonTransport
from foundation.errors import DeviceError
from rig.recordings.pixels import to_colour
from tests.rig.drives import drive, fault, virtual_rig

SOFTWARE = Trigger("software", 10)


@pytest.fixture
def emulated():
    cameras = []

    def open_(serial="0815-0000", **settings):
        settings = CameraSettings(serial, **{"width": 64, "height": 48} | settings)
        cameras.append(BaslerCamera("left", PylonTransport("emulator"), settings, False, time.monotonic_ns))
        return cameras[-1]

    yield open_
    for camera in cameras:
        camera.close()


def until(condition):
    for _ in range(5000):
        if found := condition():
            return found
        time.sleep(0.002)
    raise AssertionError("it never happened")


def shoot(camera):
    until(camera.ready_for_trigger)
    camera.trigger()
    return until(camera.retrieve)


@pytest.mark.parametrize("layout", ["Mono", "BayerRG", "BayerBG", "BayerGR", "BayerGB"])
@pytest.mark.parametrize("bits", [8, 12])
def test_each_format_gives_the_right_colour_and_depth(emulated, tmp_path, layout, bits):
    colour = np.full((48, 64, 3), (40, 120, 200) if layout != "Mono" else 120, np.uint8)
    cv2.imwrite(str(tmp_path / "a.png"), colour if bits == 8 else colour.astype(np.uint16) << 8)
    camera = emulated(pixel_format=f"{layout}{bits}", images=tmp_path / "a.png")
    camera.start(SOFTWARE)
    frame = shoot(camera)
    assert frame.pixels.shape == (48, 64) and frame.pixels.itemsize == 1 + (bits > 8)
    assert np.abs(to_colour(frame.pixels, camera.layout.bayer, bits).astype(int) - colour).max() <= 1
    assert frame.device_ns is None and frame.block_id == 0


def test_settings_are_read_back_and_survive_a_pfs_file(emulated, tmp_path):
    camera = emulated(offset_x=16, offset_y=4, pixel_format="BayerGR12")
    camera.set_exposure(Exposure(2500.0, 6.0))
    assert (camera.exposure.time_us, camera.exposure.gain_db) == pytest.approx((2500, 6), abs=0.1)
    (tmp_path / "é.pfs").write_text("\ufeff" + camera.settings_text(), newline="\r\n")
    other = emulated("0815-0001", settings_file=tmp_path / "é.pfs", width=None, height=None)
    assert (other.layout, other.exposure) == (camera.layout, camera.exposure)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"serial": "77"}, r"\(77\) was not found\. Cameras found: 0815-0000"),
        ({"width": 9000}, "refuses Width = 9000"),
        ({"pixel_format": "BayerRG12p"}, "does not offer PixelFormat BayerRG12p. It has .*Mono8"),
    ],
)
def test_what_a_camera_cannot_do_is_a_sentence(emulated, settings, words):
    with pytest.raises(DeviceError, match=words):
        emulated(**settings)


def test_another_models_settings_and_a_trigger_it_lacks_are_refused(emulated, tmp_path):
    (tmp_path / "other.pfs").write_text(emulated().settings_text() + "GevIEEE1588Nonsense\t1\n")
    with pytest.raises(DeviceError, match=r"does not accept .*other\.pfs"):
        emulated(settings_file=tmp_path / "other.pfs")
    with pytest.raises(DeviceError, match="has no PTP clock"):
        emulated().start(Trigger("action", 10))


def test_a_failed_buffer_gives_no_pixels_and_removal_is_noticed(emulated):
    camera = emulated()
    camera.start(SOFTWARE)
    camera._camera.ForceFailedBufferCount.Value = 1
    camera._camera.ForceFailedBuffer.Execute()
    assert isinstance(shoot(camera), FailedFrame) and shoot(camera).pixels.any()
    camera._camera.FirePnPCallback.Execute()
    with pytest.raises(DeviceError, match="unplugged"):
        until(camera.retrieve)


@pytest.mark.parametrize(("use_ptp", "ticks"), [(False, 8250), (True, 66_000)])
def test_the_packet_delay_is_counted_in_the_cameras_own_ticks(use_ptp, ticks):
    _, hardware = virtual_rig()
    settings = CameraSettings("20000000", width=64, height=40, packet_size=8192, packet_delay_us=66)
    camera = BaslerCamera("left", hardware.transport("gige"), settings, use_ptp, hardware.monotonic_ns)
    assert hardware.bodies["left"].features["GevSCPD"].Value == ticks
    assert camera.link_state()["packet_delay_s"] == pytest.approx(66e-6)


def test_both_generations_of_names_record_together(tmp_path):
    cameras = {
        "ace": {"pixel_format": "BayerRG12p", "offset_x": 8},
        "ace2": {"serial": "40000001", "pixel_format": "BayerRG12Packed"},
        "usb": {"transport": "usb", "pixel_format": "Mono12"},
    }
    done = drive(
        tmp_path, 1, mode="line", cameras=cameras, lidar=False, exposure={"time_us": 700, "gain_db": 6}
    )
    done.assert_sets_are_right()
    assert done.recording.complete.all() and done.recording.cameras["ace"].offset_px == (8, 0)
    for name, stream in done.recording.cameras.items():
        stamps = done.recording.journal.stamps[name]
        assert stream.bits == 12 and set(stamps[["exposure_ns", "gain_mdb"]].tolist()) == {(700_000, 6000)}
        assert set(np.diff(stamps["trigger_count"])) == set(np.diff(stamps["block_id"])) == {1}


def test_other_triggers_that_a_settings_file_left_on_are_switched_off(emulated, tmp_path):
    """A real camera would wait for that one too, and never send a frame."""
    line = "TriggerMode\t{TriggerSelector=FrameBurstStart}\t"
    (tmp_path / "a.pfs").write_text(emulated().settings_text().replace(f"{line}Off", f"{line}On"))
    camera = emulated("0815-0001", settings_file=tmp_path / "a.pfs")
    assert f"{line}On" in camera.settings_text()
    camera.start(SOFTWARE)
    assert shoot(camera).pixels.shape == (48, 64) and f"{line}Off" in camera.settings_text()


def test_the_stream_counts_are_recorded_when_they_change(tmp_path):
    faults = [fault("incomplete", "right", 4, 0.3)]
    done = drive(tmp_path, 21, mode="gps-clock", lidar=False, imu=None, faults=faults)
    (event,) = done.recording.journal.events_of("stream")
    assert event.sensor == "right" and "3 failed buffers" in event.text
