import cv2
import numpy as np

from drivers.projector.patterns import Pattern, gray_codes, random_texture, texture_cell_px


def test_a_texture_follows_from_its_seed_and_differs_from_the_next():
    first, again, other = (random_texture((333, 201), seed, 3) for seed in (7, 7, 8))
    assert first.shape == (201, 333, 3) and np.array_equal(first, again)
    assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.05
    assert (first.min(), first.max()) == (0, 255)
    assert cv2.cvtColor(first, cv2.COLOR_BGR2GRAY).std() > 55  # for a mono camera
    assert (first[..., 0] != first[..., 2]).mean() > 0.3


def test_a_cell_covers_about_four_pixels_of_the_camera():
    assert [texture_cell_px(scale) for scale in (0.5, 1, 2.1, 4, 9)] == [8, 4, 2, 1, 1]


def test_gray_codes_number_every_pixel_and_change_one_bit_at_a_time():
    *codes, white, black = (each.pixels((100, 37))[..., 0] > 0 for each in gray_codes((100, 37)))
    assert len(codes) == 2 * (7 + 6) and white.all() and not black.any()
    assert all(np.array_equal(code, ~inverse) for code, inverse in zip(codes[::2], codes[1::2], strict=True))
    columns, rows = np.array(codes[:14:2])[:, 0], np.array(codes[14::2])[:, :, 0]
    for bits in (columns, rows):
        places = 2 ** np.arange(len(bits))[::-1] @ np.logical_xor.accumulate(bits)
        assert np.array_equal(places, np.arange(bits.shape[1]))
        assert (np.diff(bits).sum(axis=0) == 1).all()
    assert Pattern("white", inverse=True).pixels((2, 2)).max() == 0
