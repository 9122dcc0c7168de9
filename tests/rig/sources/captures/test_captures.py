import tracemalloc

import dpkt
import numpy as np
import pytest
import velodyne_decoder as vd
from hypothesis import given
from hypothesis import strategies as st

from foundation.errors import InputError
from rig.sources.captures import records
from rig.sources.opening import open_recording
from tests.drivers.oxts.units import drive, utc_ns
from tests.drivers.velodyne.units import SECOND, START_NS, packets, position_packet
from tests.rig.sources.captures.wires import LINKS, pcap, pcapng, sent

PUCK = packets("VLP-16", 0.35)


@pytest.fixture
def opened(tmp_path):
    def open_(content, laser_table=None, name="drive.pcap"):
        (tmp_path / name).write_bytes(content)
        return open_recording(tmp_path / name, laser_table)

    return open_


def all_points(recording):
    return np.concatenate([frame.scan.points for frame in recording])


@pytest.mark.parametrize(
    ("name", "model", "count", "points", "mean", "cut"),
    [
        ("hdl64e_s1_wall", "HDL-64E S1", 306, 104661, [1.1098, 2.4913, -1.2590], True),
        ("vlp16_gps", "VLP-16", 291, 87529, [1.5504, -0.7730, 0.5577], True),
        ("hdl32e_nmea_no_pps", "HDL-32E", 2702, 872800, [0.1384, 0.2193, -1.0188], False),
        ("hdl32e_plain", "HDL-32E", 500, 146705, [1.1966, -0.3953, -0.7917], False),
    ],
)
def test_real_captures_give_their_points(data, name, model, count, points, mean, cut):
    table = data / "velodyne/calibration/hdl64e_s1_wall_db.xml" if "s1" in name else None
    recording = open_recording(data / f"velodyne/{name}.pcap", table)
    lidar, cloud = recording.lidars["lidar"], all_points(recording)
    assert (lidar.model, lidar.packets, lidar.points, len(cloud)) == (model, count, points, points)
    assert cloud.mean(axis=0, dtype=float) == pytest.approx(mean, abs=2e-4)
    assert ["is cut off inside a packet" in note for note in recording.notes] == [True] * cut
    for frame, start_ns, end_ns in zip(recording, lidar.starts_ns, lidar.ends_ns, strict=True):
        assert start_ns - 10**6 <= frame.scan.times_ns.min() <= frame.scan.times_ns.max() <= end_ns + 10**6


def test_a_real_unit_on_gps_time_is_believed_over_the_computer(data):
    lidar = open_recording(data / "velodyne/vlp16_gps.pcap").lidars["lidar"]
    assert lidar.starts_ns[0] == 1437687667_108343000


def test_an_hdl64e_without_its_table_is_counted_but_not_decoded(data):
    recording = open_recording(data / "velodyne/hdl64e_s1_wall.pcap")
    assert recording.lidars["lidar"].points == 104661 and "--laser-table" in recording.notes[-1]
    with pytest.raises(InputError, match=r"hdl64e_s1_wall\.pcap.*--laser-table"):
        _ = recording[0].scan


def test_a_real_capture_saved_as_pcapng_by_dpkt(data, tmp_path):
    source = data / "velodyne/hdl32e_plain.pcap"
    with source.open("rb") as old, (tmp_path / "new.pcapng").open("wb") as new:
        dpkt.pcapng.Writer(new).writepkts(dpkt.pcap.Reader(old))
    before, after = open_recording(source), open_recording(tmp_path / "new.pcapng")
    assert np.array_equal(all_points(before), all_points(after))
    assert np.abs(before.table.times_ns - after.table.times_ns).max() <= 1000


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(
    ("build", "order", "tick_ns", "address"),
    [
        (pcap, "<", 1000, "10.0.0.1"),
        (pcap, ">", 1, "fd00::1"),
        (pcapng, "<", 1, "10.0.0.1"),
        (pcapng, ">", 1000, "10.0.0.1"),
    ],
)
def test_every_wrapping_gives_the_same_packets(opened, monkeypatch, link, build, order, tick_ns, address):
    monkeypatch.setattr(records, "BLOCK_BYTES", 100_001)
    recording = opened(build(sent(*PUCK, address), link, order, tick_ns))
    lidar = recording.lidars["lidar"]
    assert (lidar.packets, len(recording[1].scan), recording.notes) == (len(PUCK[0]), 75 * 384, [])
    assert abs(lidar.starts_ns[0] - START_NS) <= 1000


def test_a_product_byte_that_contradicts_the_timing_is_never_silent(data, opened):
    every = [(t, p) for t, p in vd.util.iter_pcap(data / "velodyne/vlp16_gps.pcap") if len(p) == 1206]

    def labelled(product):
        return pcap(sent([p[:-1] + product for _, p in every], [t * SECOND for t, _ in every]))

    truth = all_points(opened(labelled(b"\x22")))
    recording = opened(labelled(b"\x21"))
    assert "0x21 says HDL-32E" in recording.notes[0] and "decoded as a VLP-16" in recording.notes[0]
    assert np.array_equal(all_points(recording), truth)
    with pytest.raises(
        InputError, match=r"drive\.pcap.*0x28 says VLP-32C.*timing.*VLP-16.*--laser-table MODEL"
    ):
        opened(labelled(b"\x28"))
    assert np.array_equal(all_points(opened(labelled(b"\x28"), "VLP-16")), truth)


def test_several_units_and_a_gps_imu_share_utc_though_the_computer_is_wrong(opened):
    start_ns, late_ns = utc_ns(5000), 7 * SECOND
    big, big_ns = packets("S3", 1.3, start_ns, gps=ord("A"))
    small, small_ns = packets("VLP-16", 1.3, start_ns, clock_ahead_ns=-99 * SECOND)
    datagrams = sent(small, small_ns + late_ns, "10.0.0.20") + sent(big, big_ns + late_ns, "10.0.0.3")
    datagrams += sent(drive(130, 5000), start_ns + late_ns + np.arange(130) * 10**7, "10.0.0.9", 3000)
    datagrams += sent([b"\xff" * 1206, b"\xe7" * 72, bytes(512), b""], [start_ns + late_ns] * 4, "10.0.0.7")
    recording = opened(pcap(sorted(datagrams)))
    models = {name: lidar.model for name, lidar in recording.lidars.items()}
    assert models == {"lidar": "HDL-64E S3", "lidar_2": "VLP-16"} and len(recording.imus["imu"]) == 130
    assert all(abs(lidar.starts_ns[0] - start_ns) < 10**5 for lidar in recording.lidars.values())
    frame = recording[5]
    assert frame.complete and frame.pose[1, 3] > 1
    assert np.linalg.norm(frame.scan.points, axis=1).mean() == pytest.approx(11.25, abs=0.1)
    assert "lidar is 10.0.0.3 to port 2368" in recording.notes[0] and "-7.000 s" in recording.notes[1]


def test_position_packets_go_to_their_own_unit(opened):
    rows, true_ns = PUCK
    datagrams = sent(rows, true_ns + SECOND) + sent(rows, true_ns + SECOND, port=2369)
    datagrams += sent([position_packet(START_NS)], [true_ns[9] + SECOND], port=8309)
    recording = opened(pcap(sorted(datagrams)))
    assert recording.lidars["lidar_2"].starts_ns[0] == START_NS
    assert [note.split(" is ")[0] for note in recording.notes] == ["lidar", "lidar"]


def test_lost_repeated_and_swapped_packets_are_counted_and_mended(opened):
    datagrams = sent(*PUCK)
    whole = opened(pcap(datagrams), name="whole.pcap")
    datagrams[100], datagrams[101] = datagrams[101], datagrams[100]
    recording = opened(pcap(datagrams[:200] + datagrams[199:240] + datagrams[243:]))
    assert np.array_equal(recording[1].scan.points, whole[1].scan.points)
    assert "3 packets are missing" in recording.notes[0] and "1 packets are repeats" in recording.notes[1]


@pytest.mark.parametrize("build", [pcap, pcapng])
@pytest.mark.parametrize(
    ("kept", "tail", "said"), [(-5, b"", "cut off"), (None, b"abc", "cut off"), (None, bytes(999), "damaged")]
)
def test_a_spoilt_end_leaves_what_comes_before(opened, build, kept, tail, said):
    recording = opened(build(sent(*PUCK))[:kept] + tail)
    assert recording.lidars["lidar"].packets == len(PUCK[0]) - bool(kept)
    assert f"drive.pcap is {said}" in recording.notes[0]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"a text file, renamed by someone", "does not begin with a whole pcap"),
        (pcap([])[:10], "does not begin with a whole pcap"),
        (b"\x1f\x8b\x08" + bytes(40), "gzip"),
        (pcap([]), "no Velodyne or NCOM data among its 0 packets"),
        (pcap(sent(*PUCK))[:500], "cut off inside a packet"),
        (pcap(sent(*PUCK), snap=96), "snap length cut packets to 96"),
        (pcap(sent([bytes(900)], [1])), "interface that the sensor"),
        (pcap(sent(*PUCK))[:20] + b"\x69\0\0\0" + pcap(sent(*PUCK))[24:], "link type, 105"),
        (pcap(sent(*PUCK)[:1]), "too few packets"),
    ],
    ids=range(9),
)
def test_what_holds_no_sensor_gets_a_sentence(opened, content, said):
    with pytest.raises(InputError, match=rf"drive\.pcap.*{said}"):
        opened(content)


def test_a_capture_that_is_cut_after_opening_gets_a_sentence(opened, tmp_path):
    recording = opened(pcap(sent(*PUCK)))
    (tmp_path / "drive.pcap").write_bytes(b"gone")
    with pytest.raises(InputError, match="moved or cut"):
        _ = recording[1].scan


def test_memory_does_not_grow_with_the_capture(tmp_path):
    peaks = []
    for seconds in (2, 6):
        (tmp_path / "long.pcap").write_bytes(pcap(sent(*packets("S2", seconds))))
        tracemalloc.start()
        open_recording(tmp_path / "long.pcap")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 3_000_000  # the file grows by 18 MB


SMALL = sorted(sent(*PUCK)[:12] + sent(drive(8), PUCK[1][:8], "10.0.0.9", 3000))


@given(st.sampled_from([pcap, pcapng]), st.randoms(use_true_random=False), st.integers(1, 40))
def test_a_spoilt_capture_opens_or_gets_a_sentence(tmp_path_factory, build, random, flips):
    content = bytearray(build(SMALL))
    for _ in range(flips):
        content[random.randrange(random.choice([250, len(content)]))] = random.randrange(256)
    path = tmp_path_factory.getbasetemp() / "spoilt.pcap"
    path.write_bytes(content)
    try:
        for frame in open_recording(path):
            _ = frame.scan, frame.pose
    except InputError as error:
        assert "spoilt.pcap" in str(error)
