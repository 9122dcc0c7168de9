import struct

import cv2
import numpy as np
import pytest

from foundation.errors import InputError
from labeling.datasets.png_maps import decode_grey16_png
from stereorig import read_disparity, write_disparity

MAP = np.array([[1.5, np.nan, 3], [200.25, 5, 6]], np.float32)


def test_middlebury_s_pfm_is_not_divided_by_its_scale(data):
    scene = data / "stereo/middlebury/trainingQ/Motorcycle"
    found = read_disparity(scene / "disp0GT.pfm")
    assert np.nanmax(found) == pytest.approx(62.9, abs=0.05)
    np.testing.assert_array_equal(np.isnan(found), cv2.imread(str(scene / "mask0nocc.png"), 0) == 0)


@pytest.mark.parametrize(("header", "order"), [(b"Pf\n1 2\n-0.5\n", "<"), (b"Pf\r\n1 2\r\n4\r\n", ">")])
def test_pfm_has_its_bottom_row_first_in_either_byte_order(tmp_path, header, order):
    (path := tmp_path / "MAP.PFM").write_bytes(header + struct.pack(f"{order}2f", 7, np.inf))
    np.testing.assert_array_equal(read_disparity(path), [[np.nan], [7]])


def test_others_read_what_we_write(tmp_path):
    for name in ("a.pfm", "a.png", "a.npy"):
        write_disparity(tmp_path / name, MAP)
        np.testing.assert_array_equal(read_disparity(tmp_path / name), MAP)
    assert cv2.imread(str(tmp_path / "a.png"), -1).tolist() == [[384, 0, 768], [51264, 1280, 1536]]
    assert cv2.imread(str(tmp_path / "a.pfm"), -1).tolist() == [[1.5, np.inf, 3], [200.25, 5, 6]]
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), MAP)


@pytest.mark.parametrize(
    ("value", "scale"), [(256, 256), (255.999, 256), (512, 128), (1024, 64), (-0.5, 256)]
)
def test_what_sixteen_bits_cannot_hold_is_refused(tmp_path, value, scale):
    with pytest.raises(InputError, match="1 values lie outside"):
        write_disparity(tmp_path / "a.png", [[1, value]], scale)
    assert not list(tmp_path.iterdir())


def test_both_ends_of_sixteen_bits_stay_known(tmp_path):
    write_disparity(tmp_path / "a.png", [[0, 255.996]])
    assert cv2.imread(str(tmp_path / "a.png"), -1).tolist() == [[1, 65535]]


@pytest.mark.parametrize("name", ["NONE", "SUB", "UP", "AVG", "PAETH"])
def test_every_png_filter(name):
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 31), np.uint16)
    options = [cv2.IMWRITE_PNG_FILTER, getattr(cv2, f"IMWRITE_PNG_FILTER_{name}")]
    np.testing.assert_array_equal(
        decode_grey16_png(cv2.imencode(".png", pixels, options)[1].tobytes()), pixels
    )


def test_real_pngs_read_as_in_opencv(data):
    for path in [
        *data.glob("stereo/kitti2015/**/disp_*.png"),
        *data.glob("stereo/drivingstereo/*-map/*/*/*"),
    ]:
        np.testing.assert_array_equal(decode_grey16_png(path.read_bytes()), cv2.imread(str(path), -1))


def test_a_png_of_many_strips_is_checked_to_its_last_byte():
    pixels = np.random.default_rng(0).integers(0, 2**16, (300, 700), np.uint16)
    content = cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_COMPRESSION, 3])[1].tobytes()
    np.testing.assert_array_equal(decode_grey16_png(content), pixels)
    checksum_at = len(content) - 17  # before the last chunk of 12 bytes, and the data's own CRC
    assert (
        decode_grey16_png(content[:checksum_at] + bytes([content[checksum_at] ^ 1]) + content[-16:]) is None
    )
    for height in (299, 301):
        assert decode_grey16_png(content[:20] + height.to_bytes(4) + content[24:]) is None


def test_npy_as_networks_save_it(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(MAP[None, None].astype(">f2")))
    np.testing.assert_array_equal(read_disparity(tmp_path / "a.npy"), MAP)


@pytest.mark.parametrize(
    ("values", "message"),
    [(np.array([{}]), "type object"), (np.ones((2, 2), np.uint8), "8 bits"), (np.ones((3, 4, 5)), "shape")],
)
def test_arrays_that_are_no_maps(tmp_path, values, message):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=message):
        read_disparity(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["a.pfm", "a.png", "a.npy"])
def test_a_cut_file_is_named(tmp_path, name):
    write_disparity(path := tmp_path / name, MAP)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read_disparity(path)


def test_absurd_sizes_are_refused(tmp_path, monkeypatch):
    np.save(path := tmp_path / "a.npy", np.ones((10, 4), np.float32))
    path.write_bytes(path.read_bytes().replace(b"(10, 4)", b"(-1, 4)"))
    with pytest.raises(InputError, match="damaged"):
        read_disparity(path)
    monkeypatch.setattr("labeling.datasets.png_maps.MOST_PIXELS", 39)
    assert decode_grey16_png(cv2.imencode(".png", np.ones((10, 4), np.uint16))[1].tobytes()) is None
