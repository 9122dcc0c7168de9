import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foundation.errors import InputError
from rig.recordings.recording import FrameTable, Recording
from rig.recordings.selection import select_frames

NUMBERS = [3, 4, 10, 20, 40, 41, 60, 61]


def numbered(numbers):
    numbers = np.array(numbers, np.int64)
    return Recording("drive", "test", (), FrameTable(numbers, np.arange(len(numbers)), {}))


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (None, NUMBERS),
        ("10,20,40-60", [10, 20, 40, 41, 60]),
        ("41-", [41, 60, 61]),
        ("60, 4; 4 3,", [3, 4, 60]),
        ("10 – 40", [10, 20, 40]),
        ("0-5", [3, 4]),
        ("0000000010", [10]),
    ],
)
def test_frames_are_chosen_by_number_and_given_by_position(frames, expected):
    assert select_frames(numbered(NUMBERS), frames) == [NUMBERS.index(number) for number in expected]


def test_a_nanosecond_stamp_can_be_a_frame_number():
    stamps = [1403636579763555584, 1403636579813555456]  # as EuRoC names its images
    assert select_frames(numbered(stamps), "1403636579813555456") == [1]


@pytest.mark.parametrize("frames", ["5", "10,62-", "60-40", "9999999999999999999"])
def test_a_frame_that_is_not_there_is_refused_with_the_range(frames):
    with pytest.raises(InputError, match="from 3 to 61"):
        select_frames(numbered(NUMBERS), frames)


@pytest.mark.parametrize("frames", ["", "ten", "-4", "3-4-10", "3.5", "3:10"])
def test_other_notation_is_refused_with_an_example(frames):
    with pytest.raises(InputError, match="10,20,40-60"):
        select_frames(numbered(NUMBERS), frames)


def test_an_empty_recording_is_refused():
    with pytest.raises(InputError, match="drive holds no frame sets"):
        select_frames(numbered([]), None)


@given(st.text("0123456789-,; –x", max_size=30))
def test_any_text_gives_ordered_positions_or_a_sentence(frames):
    try:
        positions = select_frames(numbered(NUMBERS), frames)
    except InputError:
        return
    assert positions and positions == sorted(set(positions))
