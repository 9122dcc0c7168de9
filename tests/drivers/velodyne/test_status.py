import numpy as np
import pytest
import yaml

from drivers.velodyne.status import GpsState
from drivers.velodyne.stream import VelodyneStream
from tests.drivers.velodyne.units import (
    HOUR,
    SECOND,
    START_NS,
    crc16,
    follow,
    laser_record,
    packets,
    position_packet,
    status_table,
)

LOCKED = ord("A")


def test_the_built_checksum_is_the_manuals():
    assert crc16(b"123456789") == 0xFEE8


@pytest.mark.parametrize("unit", ["S2", "S2 dual", "S3", "S3 slow", "S3 dual"])
def test_the_table_is_read_from_a_start_in_its_middle(unit):
    rows, times_ns = packets(unit, 1.5, first=1234)
    lasers = yaml.safe_load(follow(rows[:4200], times_ns[:4200], 500)[0].status.laser_table)["lasers"]
    for n in (0, 37, 63):
        _, vertical, rotation, far, _, _, up, sideways, *_ = laser_record(n)
        found = [
            lasers[n][f"{name}_correction"] for name in ("vert", "rot", "dist", "vert_offset", "horiz_offset")
        ]
        expected = [*np.radians([vertical / 100, rotation / 100]), far / 1000, up / 1000, sideways / 1000]
        assert found == pytest.approx(expected, abs=1e-7)


def test_lost_table_bytes_are_filled_in_by_later_passes(built_table):
    rows, times_ns = packets("S3", 3.6)
    kept = np.random.default_rng(1).random(len(rows)) > 0.02
    assert follow(rows[kept][:4100], times_ns[kept][:4100])[0].status.laser_table is None
    assert follow(rows[kept], times_ns[kept], 300)[0].status.laser_table == built_table


def test_a_spoilt_table_byte_waits_for_the_next_pass(built_table):
    rows, times_ns = packets("S3", 2.6)
    rows[16 * 2 + 11, 1205] ^= 1
    assert follow(rows[:4200], times_ns[:4200], 100)[0].status.laser_table is None
    assert follow(rows, times_ns, 100)[0].status.laser_table == built_table


@pytest.mark.parametrize(("calibrated", "stored"), [(b"\xff" * 6, False), (bytes(6), True)])
def test_only_a_blank_calibration_time_means_no_table(calibrated, stored):
    stream = follow(*packets("S3", 1.25, table=status_table(calibrated=calibrated)))[0]
    assert (stream.status.laser_table is not None) == stored


@pytest.mark.parametrize(
    ("byte", "state"),
    [(LOCKED, GpsState.LOCKED), (0x56, GpsState.NO_PPS), (0x50, GpsState.NO_NMEA), (0, GpsState.NONE)],
)
def test_only_pulse_and_sentence_together_are_gps_time(byte, state):
    status = follow(*packets("S3", 0.35, gps=byte, table=status_table(warnings=0b101)))[0].status
    assert (status.gps, status.warning_bits) == (state, 0b101)
    assert (status.utc_ahead_ns is not None) == (byte == LOCKED)


@pytest.mark.parametrize(("batch", "copies"), [(1, 1), (5, 1), (64, 2)])
def test_the_date_comes_from_the_unit_in_any_batches(batch, copies):
    rows, times_ns = (np.repeat(column, copies, axis=0) for column in packets("S3", 0.45, gps=LOCKED))
    turn = follow(rows, times_ns - 5 * HOUR - 7 * SECOND, batch)[1][-1]
    assert turn.packets.device_ns[-1] + turn.utc_ahead_ns == times_ns[-1]


@pytest.mark.parametrize("hours", [1, 24])
@pytest.mark.parametrize("position", range(1, 6))
def test_a_date_read_across_the_hour_or_midnight_is_never_wrong(hours, position):
    start_ns = START_NS // (hours * HOUR) * hours * HOUR - (16 * 70 + position) * 288_000
    rows, times_ns = packets("S3", 0.36, start_ns=start_ns, gps=LOCKED)
    stream, stated = VelodyneStream("lidar"), set()
    for at in range(0, len(rows) - 16, 16):
        stream.feed(rows[at : at + 16], times_ns[at : at + 16])
        if stream.status.utc_ahead_ns is not None:
            stated.add(stream.newest.device_ns[-1] + stream.status.utc_ahead_ns - times_ns[at + 15])
    assert stated <= {0}
    assert stated or hours == 24


@pytest.mark.parametrize(
    ("pps", "valid", "state"),
    [
        (2, "A", GpsState.LOCKED),
        (1, "A", GpsState.NO_PPS),
        (2, "V", GpsState.NO_NMEA),
        (0, "V", GpsState.NONE),
    ],
)
def test_position_packets_give_the_state_and_a_sentence_from_the_hour_before_still_dates(pps, valid, state):
    rows, times_ns = packets("VLP-16", 0.4, start_ns=START_NS // HOUR * HOUR)
    stream = follow(rows, times_ns + 3 * HOUR)[0]
    stream.feed_position(position_packet(times_ns[0] - SECOND, pps, valid))
    assert stream.status.gps is state
    assert stream.status.utc_ahead_ns == (times_ns[0] if state is GpsState.LOCKED else None)


def test_real_position_packets(real):
    rows, host_ns, positions = real("vlp16_gps.pcap")
    stream = follow(rows, host_ns)[0]
    stream.feed_position(positions[-1])
    assert 2467108343_000 + stream.status.utc_ahead_ns == 1437687667_108343000
    rows, host_ns, positions = real("hdl32e_nmea_no_pps.pcap")
    stream = follow(rows, host_ns)[0]
    stream.feed_position(positions[-1])
    assert (stream.status.gps, stream.status.utc_ahead_ns) == (GpsState.NO_PPS, None)
