import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from isal import isal_zlib
from PIL import Image

from foundation.errors import InputError
from rig.sources.images.files import read_image
from rig.sources.images.png import decode_sub_png, encode_png
from rig.sources.read_ahead import ReadAhead


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(3).integers(0, np.iinfo(dtype).max, shape, dtype)


def as_png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    "stored", [noise(9, 14), noise(9, 14, dtype=np.uint16), noise(9, 14, 3), noise(9, 14, 4)]
)
def test_pixels_come_as_grey_or_bgr_at_their_own_depth(tmp_path, suffix, stored):
    if stored.shape[2:] == (4,) and suffix == ".tif":
        stored = stored | np.array([0, 0, 0, 255], np.uint8)  # libtiff multiplies by alpha
    path = tmp_path / f"é{suffix}"
    Image.fromarray(stored).save(path)
    pixels = read_image(path)
    assert pixels.dtype == stored.dtype
    assert np.array_equal(pixels, stored if stored.ndim == 2 else stored[..., 2::-1])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_exif_turns_nothing(tmp_path, suffix):
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(noise(16, 24, 3)).save(tmp_path / f"turned{suffix}", exif=turned)
    Image.fromarray(noise(16, 24, 3)).save(tmp_path / f"plain{suffix}")
    assert np.array_equal(read_image(tmp_path / f"turned{suffix}"), read_image(tmp_path / f"plain{suffix}"))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".ppm", ".jp2"])
@pytest.mark.parametrize("share", [0, 0.01, 0.9])
def test_a_cut_off_image_is_named_and_nothing_is_printed(tmp_path, capfd, suffix, share):
    content = cv2.imencode(suffix, noise(40, 60, 3))[1].tobytes()
    (tmp_path / f"cut{suffix}").write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=rf"cut\{suffix} cannot be read as an image"):
        read_image(tmp_path / f"cut{suffix}")
    assert capfd.readouterr() == ("", "")


def test_floats_an_absurd_size_and_a_vanished_file_are_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "depth.tif"), np.ones((4, 4), np.float32))
    content = as_png(noise(4, 4))
    header = b"IHDR" + struct.pack(">II", 900_000, 900_000) + content[24:29]
    (tmp_path / "huge.png").write_bytes(
        content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    )
    for name, reason in {"depth.tif": "float32", "huge.png": "too large", "gone.png": "No such file"}.items():
        with pytest.raises(InputError, match=f"{name}.*{reason}"):
            read_image(tmp_path / name)


def test_a_jpeg_that_claims_more_than_it_holds_is_not_padded_with_grey(tmp_path):
    content = bytearray(cv2.imencode(".jpg", noise(16, 16, 3))[1])
    struct.pack_into(">HH", content, content.find(b"\xff\xc0") + 5, 3000, 4000)
    (tmp_path / "false.jpg").write_bytes(content)
    with pytest.raises(InputError, match="4,000 x 3,000, too large"):
        read_image(tmp_path / "false.jpg")
    for name, options in {"blank.jpg": {"progressive": True, "optimize": True}, "blank.png": {}}.items():
        Image.new("1", (2000, 1500)).save(tmp_path / name, **options)
        assert read_image(tmp_path / name).shape == (1500, 2000)


def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path):
    content = as_png(noise(200, 200))
    (tmp_path / "vast.png").write_bytes(content[:16] + struct.pack(">II", 15_000, 15_000) + content[24:])
    with pytest.raises(InputError, match="the limit is 200,000,000"):
        read_image(tmp_path / "vast.png")


def test_the_quick_path_reads_kitti_as_pillow_does(data):
    path = data / "kitti/object/training/image_2/000000.png"
    assert np.array_equal(read_image(path), np.asarray(Image.open(path))[..., ::-1])
    path = next(data.glob("kitti/raw/*/*0005_sync/image_03/data/*59.png"))
    assert np.array_equal(decode_sub_png(path.read_bytes()), np.asarray(Image.open(path))[..., ::-1])


@pytest.mark.parametrize(
    "pixels", [noise(1, 2), noise(700, 501), noise(300, 501, 3), np.full((3000, 4000), 255, np.uint8)]
)
def test_the_quick_path_reads_what_opencv_writes(pixels):
    assert np.array_equal(decode_sub_png(as_png(pixels)), pixels)


def test_equal_pixels_give_equal_files_wherever_the_packer_lies_in_memory():
    pixels, ballast, files = np.repeat(noise(100, 63), 4, axis=0), [], set()
    for _ in range(1000):
        ballast.append(isal_zlib.compressobj())
        files.add(encode_png(pixels))
    assert len(files) == 1


@given(st.integers(0, 10_000), st.integers(1, 255))
def test_the_quick_path_never_returns_wrong_pixels(place, flip):
    pixels = noise(6, 7, 3)
    content = bytearray(as_png(pixels))
    content[place % len(content)] ^= flip
    decoded = decode_sub_png(bytes(content))
    assert decoded is None or np.array_equal(decoded, pixels)


def test_reading_ahead_gives_each_caller_its_own_image_or_error(tmp_path):
    paths = [tmp_path / f"{shade}.png" for shade in range(20)]
    for shade, path in enumerate(paths[:-1]):
        path.write_bytes(as_png(np.full((2, 2), shade, np.uint8)))
    read = ReadAhead(lambda index: read_image(paths[index]), len(paths))
    order = [0, 1, 2, 3, 3, 9, 10, 11, 4, 16, 17, 18]
    assert [read(index)[0, 0] for index in order] == order
    with pytest.raises(InputError, match=r"19\.png"):
        read(19)
    with ThreadPoolExecutor(4) as pool:
        assert [image[0, 0] for image in pool.map(read, order * 10)] == order * 10


@pytest.mark.parametrize("shape", [(96, 128), (96, 128, 3)])
def test_a_jpeg_that_is_damaged_in_the_middle_is_refused_and_a_padded_one_is_not(tmp_path, shape):
    content, path = cv2.imencode(".jpg", noise(*shape))[1], tmp_path / "a.jpg"
    whole, half = content.tobytes(), len(content) // 2
    for sound in (whole, whole[:-2] + bytes(40) + whole[-2:], whole + bytes(40)):
        path.write_bytes(sound)
        assert np.array_equal(read_image(path), cv2.imdecode(content, cv2.IMREAD_UNCHANGED))
    for damaged in (whole[:half] + whole[half * 3 // 2 :], whole[:half] + b"\xff\x17" + whole[half + 2 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_image(path)
