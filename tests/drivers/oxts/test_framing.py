import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.oxts.framing import NcomFramer
from tests.drivers.oxts.units import drive, packet, structure_b


def in_pieces(content, seed, longest=200):
    framer, random, packets, at = NcomFramer(), np.random.default_rng(seed), [], 0
    while at < len(content):
        size = int(random.integers(1, longest))
        packets += framer.feed(content[at : at + size])
        at += size
    return framer, packets


def test_the_real_log_comes_whole_from_arbitrary_pieces(data):
    content = (data / "oxts/drive_250hz.ncom").read_bytes()
    framer, packets = in_pieces(content, seed=1)
    assert (b"".join(packets), framer.skipped_bytes, framer.held_bytes) == (content, 0, 0)


@pytest.mark.parametrize("false_start", [298239, 302296, 409468])
def test_a_false_sync_byte_with_a_good_last_checksum_is_passed_over(data, false_start):
    content = (data / "oxts/drive_250hz.ncom").read_bytes()
    assert content[false_start] == 0xE7
    assert b"".join(NcomFramer().feed(content[false_start:])) == content[-(-false_start // 72) * 72 :]


@pytest.mark.parametrize("spoilt", [5, 22, 30, 61, 65, 71])
def test_each_checksum_counts(spoilt):
    good = drive(3)
    bad = bytearray(good[1])
    bad[spoilt] ^= 4
    if spoilt < 71:
        bad[71] = sum(bad[1:71]) % 256 if spoilt < 62 else bad[71]
    framer, packets = in_pieces(good[0] + bad + good[2], seed=spoilt)
    assert (packets, framer.skipped_bytes) == ([good[0], good[2]], 72)


def test_swapped_bytes_fail_the_range_check():
    swapped = bytearray(packet(0x01F0))
    swapped[1], swapped[2] = swapped[2], swapped[1]
    assert NcomFramer().feed(bytes(swapped) + packet(5, latitude=2.0)) == []


def test_structure_b_is_neither_sample_nor_noise():
    good = drive(3)
    framer, packets = in_pieces(structure_b() + good[0] + structure_b(0xE7) * 2 + good[1] + good[2], seed=3)
    assert (packets, framer.skipped_bytes) == (good, 0)


def test_noise_that_looks_like_structure_b_swallows_no_packet():
    good = drive(4)
    noise = bytearray(structure_b()[:30])
    noise[1] = (noise[1] + good[1][41] - sum(noise[1:] + good[1][:41])) % 256
    assert in_pieces(good[0] + b"\x00" + noise + b"".join(good[1:]), seed=4)[1] == good


@given(st.lists(st.binary(max_size=90) | st.just(b"\xe7" * 3), min_size=6, max_size=6), st.integers(0, 99))
def test_every_packet_is_found_between_noise(noises, seed):
    good = drive(6)
    content = b"".join(noise + each for noise, each in zip(noises, good, strict=True))
    framer, packets = in_pieces(content, seed)
    assert (packets, framer.skipped_bytes) == (good, sum(map(len, noises[1:])))
