import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foundation.errors import InputError
from rig.sources.opening import open_recording
from tests.drivers.oxts.units import drive, utc_ns
from tests.drivers.oxts.vendor import assert_matches_vendor
from tests.rig.sources.captures.wires import pcap, sent


def test_the_real_log_matches_the_vendors_decoder_from_the_file_and_from_a_capture(data, tmp_path):
    log = data / "oxts/drive_250hz.ncom"
    recording = open_recording(log)
    assert_matches_vendor(recording.imus["imu"].samples, data)
    assert len(recording) == 240 and "15 s ahead of UTC" in recording.notes[0]
    assert recording[-1].pose[:2, 3] == pytest.approx([-57.5, 20.7], abs=0.3)
    payloads = np.frombuffer(log.read_bytes(), np.uint8).reshape(-1, 72)
    (tmp_path / "udp.pcap").write_bytes(pcap(sent(payloads, np.arange(6000) * 4 * 10**6, port=3000)))
    assert_matches_vendor(open_recording(tmp_path / "udp.pcap").imus["imu"].samples, data)


def test_the_real_initialising_packet_says_why_it_has_no_pose(data):
    recording = open_recording(data / "oxts/initialising_packet.ncom")
    assert recording[0].pose is None and "initialising" in recording.notes[-1]


def test_noise_and_a_cut_end_are_named(tmp_path):
    packets = drive(40, first_ms=59_800)
    (tmp_path / "a.ncom").write_bytes(b"".join([*packets[:20], b"\xe7noise", *packets[20:]])[:-30])
    recording = open_recording(tmp_path / "a.ncom")
    assert recording.imus["imu"].samples["time_ns"].tolist() == [utc_ns(59_800 + 10 * n) for n in range(39)]
    assert "6 bytes between packets" in recording.notes[0] and "cut off inside a packet" in recording.notes[1]


@given(st.binary(min_size=1, max_size=300))
def test_what_is_no_ncom_gets_a_sentence(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "other.ncom"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"other\.ncom does not begin with NCOM"):
        open_recording(path)
