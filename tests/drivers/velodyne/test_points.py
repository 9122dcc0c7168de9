from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from drivers.velodyne import wrapping
from drivers.velodyne.laser_table import read_laser_table
from drivers.velodyne.points import PointDecoder, count_points
from foundation.errors import InputError
from tests.drivers.velodyne.units import UNITS, follow, laser_record, packets, set_returns

CAPTURES = {
    "hdl64e_s1_wall.pcap": ("HDL-64E S1", 306, 104661, [1.1098, 2.4913, -1.2590]),
    "vlp16_gps.pcap": ("VLP-16", 291, 87529, [1.5504, -0.7730, 0.5577]),
    "hdl32e_nmea_no_pps.pcap": ("HDL-32E", 2702, 872800, [0.1384, 0.2193, -1.0188]),
    "hdl32e_plain.pcap": ("HDL-32E", 500, 146705, [1.1966, -0.3953, -0.7917]),
}


@pytest.fixture(scope="module")
def decoded(real, data):
    def decode(name):
        stream, turns = follow(*real(name)[:2])
        table = (
            read_laser_table(data / "velodyne/calibration/hdl64e_s1_wall_db.xml") if "s1" in name else None
        )
        decoder = PointDecoder("lidar", stream.format, table)
        return stream, turns, [decoder.decode(turn.packets.rows, turn.packets.device_ns) for turn in turns]

    return decode


@pytest.mark.parametrize("name", CAPTURES)
def test_real_captures_give_their_totals(decoded, name):
    model, packet_count, point_count, mean = CAPTURES[name]
    stream, turns, scans = decoded(name)
    assert (stream.format.model.name, stream.format.note) == (model, None)
    assert [sum(len(turn.packets) for turn in turns), sum(turn.lost for turn in turns)] == [packet_count, 0]
    assert sum(count_points(turn.packets.rows, stream.format) for turn in turns) == point_count
    points = np.concatenate(scans)
    assert len(points) == point_count
    assert points[:, :3].mean(axis=0, dtype=float) == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "median_m", "most_m"), [("vlp16_gps", 0.007, 0.013), ("hdl64e_s1_wall", 0.033, 0.13)]
)
def test_points_agree_with_veloview(decoded, data, name, median_m, most_m):
    theirs = np.loadtxt(data / f"velodyne/{name}_veloview_frame.csv.gz", delimiter=",", skiprows=1)
    ours = np.concatenate(decoded(f"{name}.pcap")[2])[:, :3]
    distances = KDTree(ours).query(theirs[:, [1, 0, 2]] * [1, -1, 1])[0]
    assert np.median(distances) < median_m
    assert np.percentile(distances, 99) < most_m


def test_real_s1_points_are_timed_by_their_azimuth(decoded):
    for scan in decoded("hdl64e_s1_wall.pcap")[2]:
        ring = scan[(scan[:, 6] == 50) & (np.hypot(scan[:, 0], scan[:, 1]) > 2)]
        turned = -np.unwrap(np.arctan2(ring[:, 1], ring[:, 0])) / (2 * np.pi)
        turn_s, start_s = np.polyfit(turned, ring[:, 4], 1)
        assert turn_s == pytest.approx(0.101, abs=0.002)
        assert np.percentile(np.abs(ring[:, 4] - start_s - turn_s * turned), 95) < 3e-4


def test_the_fact_sheets_vector(data):
    rows, times_ns = packets("S3 slow", 0.05)
    stream = follow(rows, times_ns)[0].format
    distances = np.zeros((12, 32), int)
    distances[:2, 0] = 15000, 5000
    set_returns(rows, distances, 100)
    rows[0, :1200].view("<u2")[1::50] = 9000 + 21 * (np.arange(12) // 2)
    table = read_laser_table(data / "velodyne/calibration/hdl64e_s3_veloview_db.xml")
    points = PointDecoder("lidar", stream, table).decode(rows[:1], times_ns[:1])
    expected = [[-2.4372, -30.9542, -3.2075], [-1.3264, -10.3454, -4.0061]]
    assert np.abs(points[:, :3] - expected).max() < 1e-4
    assert points[:, 3] == pytest.approx([149.98, 106.51], abs=0.01)
    assert points[:, 6].tolist() == [36, 4]


@pytest.mark.parametrize("unit", ["S2", "S3", "S3 slow", "S2 dual", "S3 dual"])
def test_hdl64e_points_and_times_follow_the_manuals(built_table, unit):
    rows, times_ns = packets(unit, 0.02)
    points = PointDecoder("lidar", follow(rows, times_ns)[0].format, built_table).decode(rows, times_ns)
    column_us = UNITS[unit].column_us
    column, laser = np.divmod(np.arange(len(points)), 64)
    pattern = np.array([0, 1.26, 2.46, 3.66] if column_us == 48 else [0, 1.3, 2.5, 3.7])
    fired_us = column * column_us + column_us / 8 * (laser % 32 // 4) + pattern[laser % 4]
    _, vertical, rotation, far, _, _, up, sideways = np.array([laser_record(n) for n in range(64)])[laser].T[
        :8
    ]
    theta, beta = np.radians(vertical / 100), np.radians((4321 + 0.36 * fired_us - rotation) / 100)
    reach, h = 10 + far / 1000, sideways / 1000
    x = reach * np.cos(theta) * np.cos(beta) + h * np.sin(beta)
    y = -reach * np.cos(theta) * np.sin(beta) + h * np.cos(beta)
    assert np.abs(points[:, :3] - np.column_stack([x, y, reach * np.sin(theta) + up / 1000])).max() < 0.003
    assert np.abs(points[:, 4] * 1e6 - fired_us).max() < 1


@pytest.mark.parametrize("unit", UNITS)
def test_counting_equals_decoding(built_table, unit):
    rows, times_ns = packets(unit, 0.02)
    stream = follow(rows, times_ns)[0].format
    random, shape = np.random.default_rng(2), (len(rows), 12, 32)
    near_the_limits = [0, 0, 1, 24, 25, 26, 49, 50, 51, 5000, 49999, 50000, 50001, 65535]
    set_returns(rows, random.choice(near_the_limits, shape), random.integers(0, 2, shape))
    decoder = PointDecoder("lidar", stream, built_table if stream.model.lasers == 64 else None)
    assert 0 < count_points(rows, stream) == len(decoder.decode(rows, times_ns))
    assert len(decoder.decode(rows[:0], times_ns[:0])) == 0


def test_a_lying_product_byte_does_not_reach_the_decoder():
    rows, times_ns = packets("VLP-16", 0.05)
    honest = PointDecoder("lidar", follow(rows, times_ns)[0].format, None).decode(rows, times_ns)
    rows[:, 1205] = 0x21
    assert np.array_equal(
        PointDecoder("lidar", follow(rows, times_ns)[0].format, None).decode(rows, times_ns), honest
    )


def test_a_missing_or_foreign_table_is_refused(built_table):
    hdl64e, vlp16 = (follow(*packets(unit, 0.05))[0].format for unit in ("S3", "VLP-16"))
    with pytest.raises(InputError, match="--laser-table"):
        PointDecoder("lidar", hdl64e, None)
    with pytest.raises(InputError, match="has 64 lasers"):
        PointDecoder("lidar", vlp16, built_table)
    with pytest.raises(InputError, match=r"steps of 0\.002 m"):
        PointDecoder(
            "lidar", replace(hdl64e, model=replace(hdl64e.model, distance_unit_m=0.004)), built_table
        )


@pytest.mark.parametrize("unit", UNITS)
def test_a_turn_is_decoded_alike_whatever_was_decoded_before(unit, built_table):
    rows, true_ns = packets(unit, 0.03)
    stream = follow(rows, true_ns)[0].format
    decoder = PointDecoder("lidar", stream, built_table if stream.model.lasers == 64 else None)
    first = decoder.decode(rows[:8], true_ns[:8])
    kept = first.copy()
    decoder.decode(rows[12:], true_ns[12:])
    assert np.array_equal(decoder.decode(rows[:8], true_ns[:8]), kept) and np.array_equal(first, kept)


@pytest.mark.parametrize("name", ["hdl64e_s1_wall.pcap", "vlp16_gps.pcap"])
def test_copied_packets_decode_as_constructed_ones_do(decoded, monkeypatch, name):
    assert wrapping._payload_offset(), "this velodyne-decoder is read the slow way"
    copied = np.concatenate(decoded(name)[2])
    monkeypatch.setattr(wrapping, "_payload_offset", lambda: None)
    assert np.array_equal(copied, np.concatenate(decoded(name)[2]))
