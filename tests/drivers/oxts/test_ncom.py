import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.oxts.framing import NcomFramer
from drivers.oxts.ncom import as_table, decode_events, decode_samples, decode_times
from tests.drivers.oxts.units import MINUS_18, MINUTE, drive, event, minute, packet, utc_ns
from tests.drivers.oxts.vendor import assert_matches_vendor

SHEET = [
    packet(59970, 0, minute()),
    packet(59980, 16, MINUS_18),
    packet(59990),
    packet(0),
    packet(59995, 43, event(MINUTE, 59995, -50, 1), status=22),
    packet(10),
    packet(12, 24, event(MINUTE + 1, 12, 100, 1), status=22),
    packet(20),
]


def samples_of(packets):
    return decode_samples(as_table(packets))


def test_the_real_log_matches_the_vendors_decoder_to_the_last_digit(data):
    samples = samples_of(NcomFramer().feed((data / "oxts/drive_250hz.ncom").read_bytes()))
    assert_matches_vendor(samples, data)


def test_the_real_initialising_packet_has_a_time_but_no_pose(data):
    (sample,) = samples_of([(data / "oxts/initialising_packet.ncom").read_bytes()])
    assert sample["time_ns"] == 1508382964_013000000
    assert sample["acceleration_mps2"] == pytest.approx([0.2842, -0.1182, 9.6331])
    assert np.isnan([sample[name] for name in ("latitude_rad", "yaw_rad", "pitch_rad", "roll_rad")]).all()
    assert [sample[name] for name in ("satellites", "position_mode", "attitude_mode")] == [15, 3, -1]


def test_the_fact_sheets_vectors():
    assert samples_of(SHEET)["time_ns"].tolist() == [utc_ns(ms) for ms in range(59970, 60030, 10)]
    assert decode_events(as_table(SHEET)).tolist() == [(utc_ns(59994.8), 43, 1), (utc_ns(60012.4), 24, 1)]


def test_axes_are_turned_to_forward_left_up_and_east_north_up():
    (sample,) = samples_of([packet(0, attitude=(-3.0, -0.2, 0.1))])
    assert sample["velocity_mps"] == pytest.approx([4, 3, -0.5])
    assert sample["acceleration_mps2"] == pytest.approx([1, -2, 9.8])
    assert sample["angular_rate_radps"] == pytest.approx([1e-3, -2e-3, -3e-3])
    angles = [sample[name] for name in ("roll_rad", "pitch_rad", "yaw_rad")]
    assert angles == pytest.approx([0.1, 0.2, np.pi / 2 + 3 - 2 * np.pi])


def test_the_invalid_value_is_unknown():
    (sample,) = samples_of([packet(0, attitude=(-8.388608, 0.2, 0.1))])
    assert np.isnan(sample["yaw_rad"])
    assert sample["pitch_rad"] == pytest.approx(-0.2)


@pytest.mark.parametrize("before", range(1, 12))
def test_the_minute_rolls_over_wherever_channel_0_falls(before):
    first_ms = 60_000 - 10 * before
    assert samples_of(drive(20, first_ms))["time_ns"].tolist() == [
        utc_ns(first_ms + 10 * n) for n in range(20)
    ]


@pytest.mark.parametrize("dropout_ms", [5_000, 59_000, 60_000, 3_600_000])
def test_no_time_is_wrong_after_a_dropout(dropout_ms):
    times_ns = decode_times(as_table(drive(20) + drive(20, 200 + dropout_ms))).utc_ns
    true_ns = np.array([utc_ns(10 * n + dropout_ms * (n >= 20)) for n in range(40)])
    assert ((times_ns == true_ns) | (times_ns == -1)).all()
    assert (times_ns == true_ns).sum() >= (40 if dropout_ms % 60_000 == 5_000 else 30)


@pytest.mark.parametrize("number", [999, -10080, 2**31 - 1])
def test_an_invalid_minute_gives_no_time(number):
    assert samples_of([packet(0, 0, minute(number))])["time_ns"].tolist() == [-1]


def test_an_initialising_unit_with_no_millisecond_count_gives_no_time():
    packets = [*drive(5, 5_400), packet(0xFFFF, status=2)]
    assert decode_times(as_table(packets)).utc_ns[-1] == -1


def test_the_units_leap_seconds_win_over_the_table():
    stated = decode_times(as_table([packet(0, 0, minute()), packet(10, 16, bytes(7) + b"\xdb")]))
    assert (stated.utc_ns[0], stated.leaps_from_unit) == (utc_ns(0, leaps=19), True)
    invalid = decode_times(as_table([packet(0, 0, minute()), packet(10, 16, bytes(7) + b"\xda")]))
    assert (invalid.utc_ns[0], invalid.leaps_from_unit) == (utc_ns(0), False)


@pytest.mark.parametrize("status", [0, 1, 5, 6, 7, 10, 20, 21, 22, 99])
def test_other_states_give_no_sample(status):
    assert len(samples_of(drive(10, status=status))) == 0


def test_repeated_and_swapped_packets_give_each_sample_once():
    packets = drive(20, 59_900)
    shuffled = [*packets[:9], packets[10], packets[9], *packets[10:]]
    assert samples_of(shuffled)["time_ns"].tolist() == samples_of(packets)["time_ns"].tolist()


def test_accuracies_are_held_until_they_are_stale():
    fresh, stale = (struct.pack("<3H2B", 10, 20, 30, age, 0) for age in (149, 150))
    accuracy = samples_of([packet(0), packet(10, 3, fresh), packet(20), packet(30, 3, stale)])[
        "position_accuracy_m"
    ]
    assert np.isnan(accuracy[[0, 3]]).all()
    assert np.allclose(accuracy[1:3], [0.02, 0.01, 0.03])


def test_an_event_counts_once_however_often_the_rotation_repeats_it():
    none, one = event(-10080, 0, 0, 0), event(MINUTE, 5, 0, 255)
    packets = [packet(0, 24, none), packet(5, 24, one, status=22), packet(10, 24, one), packet(20, 24, one)]
    assert decode_events(as_table(packets)).tolist() == [(utc_ns(5), 24, 255)]


@given(st.lists(st.tuples(st.binary(min_size=72, max_size=72), st.sampled_from([0, 3, 16, 24])), max_size=8))
def test_any_bytes_decode_to_ordered_samples(contents):
    table = as_table(
        [raw[:21] + b"\x04" + raw[22:62] + bytes([channel]) + raw[63:] for raw, channel in contents]
    )
    times_ns = decode_samples(table)["time_ns"]
    assert (np.diff(times_ns) >= 0).all()
    assert (times_ns >= -1).all()
    assert (decode_events(table)["time_ns"] > 0).all()
