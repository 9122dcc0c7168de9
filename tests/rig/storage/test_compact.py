import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from rig.mcap.compressing import Compressor
from rig.storage.compact import Compactor, restored

compact = Compactor()


def packed(pixels, mosaic):
    return np.frombuffer(b"".join(compact(pixels, mosaic)), np.uint8)


@given(st.integers(1, 40), st.integers(1, 140), st.sampled_from([1, 2]), st.integers(0, 16), st.booleans())
def test_it_is_lossless(height, width, itemsize, bits, mosaic):
    random = np.random.default_rng([height, width])
    noise = random.integers(2**bits, size=(height, width)) >> random.integers(3, size=(height, 1)) * 4
    pixels = (noise + random.integers(2**16)).astype(f"u{itemsize}")
    assert np.array_equal(restored(packed(pixels, mosaic), pixels.shape, itemsize, mosaic), pixels)


def test_the_stored_layout_never_changes():
    pixels = np.array([[10, 50, 12, 47, 200], [30, 9, 31, 7, 0], [11, 52, 10, 45, 255]], np.uint8)
    assert packed(pixels, True).tobytes().hex() == (
        "07080000040200010000000032000000000000000406050602010102070304020401070703030200"
        "070000000100000001000000040000000000000000000000"
    )


@given(st.binary(max_size=60), st.integers(0, 20), st.integers(0, 20))
def test_foreign_bytes_give_an_image_or_a_refusal(data, height, width):
    with suppress(ValueError):
        assert restored(np.frombuffer(data, np.uint8), (height, width), 1, True).shape == (height, width)


@pytest.mark.parametrize("name", ["lidar-board/acfr-vlp16/images/pose1.png", "stereo/kitti2015/**/*_10.png"])
def test_real_frames_come_out_smaller_than_png(data, name):
    colour = next(image for path in sorted(data.glob(name)) if (image := cv2.imread(str(path), -1)).ndim == 3)
    mosaic = colour[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = colour[::2, ::2, 2], colour[1::2, 1::2, 0]
    for pixels, is_mosaic in ((mosaic, True), (colour[..., 1], False)):
        assert len(zstandard.compress(packed(pixels, is_mosaic), 1)) < len(cv2.imencode(".png", pixels)[1])


def test_chunks_finished_by_hand_unpack_with_their_checksums():
    compress, random = Compressor(), np.random.default_rng(0)
    for coded_bytes, noise_bytes in [(0, 1 << 17), (300_000, 400_001), (20_000, 99), (20_000, 1 << 18)]:
        pieces = [
            b"head",
            random.integers(4, size=coded_bytes, dtype=np.uint8).data,
            random.bytes(noise_bytes),
        ]
        parts, crc, content_crc = compress(pieces, noisy_end=True)
        frame, content = b"".join(parts), b"".join(pieces)
        assert zstandard.decompress(frame) == content and len(frame) < noise_bytes + coded_bytes / 3 + 50
        assert (crc, content_crc) == (zlib.crc32(frame), zlib.crc32(content))
