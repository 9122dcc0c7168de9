import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.velodyne.points import PointDecoder
from drivers.velodyne.stream import VelodyneStream
from drivers.velodyne.turns import crossing_ns
from foundation.errors import InputError
from tests.drivers.velodyne.units import HOUR, SECOND, START_NS, azimuth_of, follow, packets


def sizes(turns):
    return [len(turn.packets) for turn in turns]


def total(turns, name):
    return sum(getattr(turn, name) for turn in turns)


@pytest.mark.parametrize("unit", ["S1", "S3", "S3 dual", "VLP-16"])
@pytest.mark.parametrize("forward_deg", [0, 100])
def test_turns_are_cut_behind_the_vehicle_whatever_the_batches(unit, forward_deg):
    rows, times_ns = packets(unit, 0.45)
    phases = (azimuth_of(rows) - 100 * forward_deg - 18000) % 36000
    expected = np.diff([0, *np.flatnonzero(np.diff(phases) < 0) + 1, len(rows)]).tolist()
    for batch in (3, 50, 10**6):
        turns = follow(rows, times_ns, batch, forward_deg=forward_deg)[1]
        assert (sizes(turns), total(turns, "lost")) == (expected, 0)


def test_a_turn_is_handed_over_soon_after_its_end_even_when_the_hours_count_below_zero():
    early, early_ns = packets("S3", 0.4)
    late, late_ns = packets("S3", 0.6, first=len(early), clock_ahead_ns=35 * 60 * SECOND)
    stream, waits_ns = VelodyneStream("lidar"), []
    stream.feed(early, early_ns)
    stream.feed(late[:1], late_ns[:1])
    for at in range(1, len(late) - 20, 20):
        turns = stream.feed(late[at : at + 20], late_ns[at : at + 20])
        waits_ns += [late_ns[at + 19] - turn.packets.host_ns[-1] for turn in turns]
    assert stream.newest.device_ns[0] < 0
    assert len(waits_ns) >= 5
    assert max(waits_ns) < 30e6


@pytest.mark.parametrize("unit", ["S1", "S3", "VLP-16"])
def test_swapped_and_repeated_packets_change_nothing(unit):
    rows, times_ns = packets(unit, 0.6)
    tidy = follow(rows, times_ns)[1]
    order = np.arange(len(rows))
    for at in [*np.cumsum(sizes(tidy))[:-1], 10, 200]:  # across every seam too
        order[[at - 1, at]] = order[[at, at - 1]]
    order = np.repeat(order, 1 + (np.arange(len(order)) % 3 == 0))
    turns = follow(rows[order], np.sort(times_ns[order]), 7)[1]
    assert sizes(turns) == sizes(tidy)
    assert np.array_equal(np.concatenate([turn.packets.rows for turn in turns]), rows)
    assert (total(turns, "lost"), total(turns, "repeated")) == (0, len(order) - len(rows))


def test_a_packet_that_comes_after_its_turn_was_closed_is_counted_late():
    rows, times_ns = packets("S3", 0.8)
    order = np.insert(np.delete(np.arange(len(rows)), 1400), 2000, 1400)
    stream, turns = follow(rows[order], times_ns, 20)
    assert (total(turns, "lost"), total(turns, "late"), stream.clock_run) == (1, 1, 0)


@pytest.mark.parametrize("unit", ["S3", "S3 dual"])
@pytest.mark.parametrize("gap", [1, 230, 346, 347, 348, 579, 1000])
def test_a_gap_is_counted_and_never_merges_two_turns(unit, gap):
    rows, times_ns = packets(unit, 1.0)
    kept = np.delete(np.arange(len(rows)), slice(1900, 1900 + gap))
    stream, turns = follow(rows[kept], times_ns[kept], 100)
    assert (total(turns, "lost"), sum(sizes(turns)), stream.clock_run) == (gap, len(kept), 0)
    assert max(np.ptp(turn.packets.device_ns) for turn in turns) < 0.1 * SECOND


def test_an_s1_counts_loss_by_azimuth():
    rows, times_ns = packets("S1", 0.5)
    kept = np.delete(np.arange(len(rows)), [50, 900, 901, 902])
    assert total(follow(rows[kept], times_ns[kept])[1], "lost") == 4


@pytest.mark.parametrize("unit", ["S1", "S3", "VLP-16"])
@pytest.mark.parametrize("window", [(31500, 9000), (9000, 18000), (100, 27000)])
def test_a_limited_field_of_view_is_no_loss(unit, window):
    rows, times_ns = packets(unit, 0.8)
    sent = (azimuth_of(rows) - window[0]) % 36000 < window[1]
    stream, turns = follow(rows[sent], times_ns[sent], 25)
    assert (total(turns, "lost"), stream.clock_run, sum(sizes(turns))) == (0, 0, sent.sum())
    assert len(turns) in (8, 9)


@pytest.mark.parametrize("host_behind_ns", [0, 1900 * SECOND, START_NS])
def test_the_counter_is_carried_across_the_hour_whatever_the_host_says(host_behind_ns):
    rows, times_ns = packets("S3", 0.8, start_ns=START_NS // HOUR * HOUR - SECOND // 2)
    stream, turns = follow(rows, times_ns - host_behind_ns, 40)
    device_ns = np.concatenate([turn.packets.device_ns for turn in turns])
    assert (set(np.diff(device_ns)), stream.clock_run) == ({288_000}, 0)


@pytest.mark.parametrize("step_ms", [-700_000, -400, -3, 3, 400, 700_000])
def test_a_step_of_the_clock_starts_a_new_run_and_loses_nothing(step_ms):
    before = packets("S3", 0.45)
    after = packets("S3", 0.3, first=len(before[0]), clock_ahead_ns=step_ms * 10**6)
    rows, times_ns = map(np.concatenate, zip(before, after, strict=True))
    turns = follow(rows, times_ns, 30)[1]
    assert sum(len(turn.packets) for turn in turns if turn.clock_run == 0) == len(before[0])
    assert sum(len(turn.packets) for turn in turns if turn.clock_run == 1) == len(after[0])
    assert total(turns, "lost") == 0


def test_a_step_too_small_to_notice_cuts_no_turn():
    before = packets("S3", 0.45)
    after = packets("S3", 0.3, first=len(before[0]), clock_ahead_ns=-450_000)
    rows, times_ns = map(np.concatenate, zip(before, after, strict=True))
    assert len(follow(rows, times_ns)[1]) == len(follow(*packets("S3", 0.75))[1])


def test_the_forward_instant_is_where_the_azimuth_crosses_zero():
    rows, times_ns = packets("S3", 0.3)
    turn = follow(rows, times_ns)[1][1].packets
    expected_ns = START_NS + round((36000 - 4321) / 0.36 * 1000)
    assert abs(crossing_ns(turn, turn.host_ns, 0) - expected_ns) < 3000


def test_s1_times_are_steady_though_packets_arrive_in_bursts():
    rows, times_ns = packets("S1", 0.6)
    arrived_ns = times_ns[np.minimum(np.arange(len(rows)) // 8 * 8 + 7, len(rows) - 1)]
    stream, turns = follow(rows, arrived_ns, 16)
    assert stream.format.turn_ns == pytest.approx(1e8, rel=0.01)
    device_ns = np.concatenate([turn.packets.device_ns for turn in turns])
    assert np.abs(device_ns - times_ns).max() < 20_000


@given(st.sampled_from(["S1", "S3", "VLP-16 dual", "VLS-128"]), st.integers(0, 2**32), st.integers(1, 3000))
def test_spoilt_bytes_give_turns_or_a_sentence(built_table, unit, seed, spoilt):
    random = np.random.default_rng(seed)
    rows, times_ns = packets(unit, 0.03)
    places = random.choice([0, 1, 2, 3, 902, 903, 1101, 1200, 1202, 1203, 1204, 1205], spoilt % 300)
    rows[random.integers(0, len(rows), len(places)), places] = random.integers(0, 256, len(places))
    try:
        stream, turns = follow(rows, times_ns, 1 + spoilt % 40)
    except InputError as error:
        assert str(error).startswith("lidar")
        return
    assert sum(sizes(turns)) + total(turns, "late") + total(turns, "repeated") + stream.malformed <= len(rows)
    for turn in turns[:3]:
        table = built_table if stream.format.model.lasers == 64 else None
        points = PointDecoder("lidar", stream.format, table).decode(turn.packets.rows, turn.packets.device_ns)
        assert np.isfinite(points).all()
