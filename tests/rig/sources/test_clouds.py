import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.recfunctions import unstructured_to_structured

from foundation.errors import InputError
from rig.sources.clouds.fields import scan_from_fields
from rig.sources.clouds.files import read_cloud
from rig.sources.clouds.lzf import unpack_lzf
from rig.sources.clouds.pcd import parse_pcd
from rig.sources.clouds.ply import parse_ply

STAMP_NS = 1_700_000_000_250_000_000
ROW = np.dtype(
    [
        ("ring", "u2"),
        ("z", "f8"),
        ("_", "u1", 3),
        ("x", "f4"),
        ("normal", "f4", 2),
        ("y", "i2"),
        ("intensity", "u1"),
        ("t", "u4"),
    ]
)
ROWS = np.array(
    [
        (3, 0.5, (9, 9, 9), 1.25, (7, 7), -2, 200, 0),
        (1, np.nan, (9, 9, 9), np.nan, (7, 7), 0, 0, 10),
        (0, 0, (9, 9, 9), 0, (7, 7), 0, 0, 20),
        (2, -1.5, (9, 9, 9), 30.5, (7, 7), 4, 17, 50_000_000),
    ],
    ROW,
)


def pcd(encoding, body, points=4):
    header = (
        "# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS ring z _ x normal y intensity t\n"
        "SIZE 2 8 1 4 4 2 1 4\nTYPE U F U F F I U U\nCOUNT 1 1 3 1 2 1 1 1\nWIDTH 2\nHEIGHT 2\n"
        f"VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {points}\nDATA {encoding}\n"
    )
    return header.encode() + body


def compressed(names):
    """Valid LZF that only quotes."""
    planes = b"".join(ROWS[name].tobytes() for name in names)
    runs = [planes[start : start + 32] for start in range(0, len(planes), 32)]
    packed = b"".join(bytes([len(run) - 1]) + run for run in runs)
    return pcd("binary_compressed", struct.pack("<II", len(packed), len(planes)) + packed)


def ply(encoding, body, before="", vertices=2):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment by hand\n{before}element vertex {vertices}\nproperty double y\n"
        "property float x\nproperty float32 z\nproperty uchar scalar_Intensity\nproperty short ring\n"
        "property double time\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
    )
    return header.encode() + body


def vertices(order):
    return (
        struct.pack(order + "dffBhd" * 2, -2, 1.25, 0.5, 200, 3, 0, 4, 30.5, -1.5, 17, 2, 0.05) + b"\x01face"
    )


PCD_TEXT = (
    b"3 .5 9 9 9 1.25 7 7 -2 200 0\n1 nan 9 9 9 nan 7 7 0 0 10\n"
    b"0 0 9 9 9 0 7 7 0 0 20\n2 -1.5 9 9 9 30.5 7 7 4 17 5e7\n"
)
PLY_TEXT = b"-2 1.25 0.5 200 3 0\n4 30.5 -1.5 17 2 0.05\n3 0 1 1\n"
CAMERA = "element camera 1\nproperty float focal\n"
FILES = {
    "ascii.pcd": pcd("ascii", PCD_TEXT),
    "windows.PCD": b"\xef\xbb\xbf" + pcd("ascii", PCD_TEXT + b"\n").replace(b"\n", b"\r\n"),
    "binary.pcd": pcd("binary", ROWS.tobytes() + bytes(100)),
    "compressed.pcd": compressed(ROW.names),
    "compressed-by-pcl.pcd": compressed([name for name in ROW.names if name != "_"]),
    "ascii.ply": ply("ascii", b"35\n" + PLY_TEXT, CAMERA),
    "little.ply": ply("binary_little_endian", vertices("<")),
    "big.ply": ply("binary_big_endian", b"1234" + vertices(">"), CAMERA),
}


@pytest.mark.parametrize("name", FILES)
def test_every_encoding_gives_the_same_scan(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    scan = read_cloud(tmp_path / name, 77)
    assert scan.points.tolist() == [[1.25, -2, 0.5], [30.5, 4, -1.5]]
    assert scan.intensity.tolist() == [200, 17] and scan.full_intensity == 255
    assert scan.rings.tolist() == [3, 2]
    assert scan.offsets_s == pytest.approx([0, 0.05]) and scan.time_ns == 77


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_a_cloud_may_be_empty(tmp_path, encoding):
    (tmp_path / "a.pcd").write_bytes(pcd(encoding, b"", points=0))
    assert read_cloud(tmp_path / "a.pcd").points.shape == (0, 3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pcd", b"", "no header that ends in DATA"),
        ("a.pcd", pcd("binary", ROWS.tobytes()[:-1]), "promises 4 points and it holds 3"),
        ("a.pcd", pcd("ascii", PCD_TEXT, 49_000_000), "promises 49,000,000 points and it holds 4"),
        ("a.pcd", pcd("binary", b"", 10**15), "the limit is 50,000,000"),
        ("a.pcd", pcd("binary", b"", -4), "not a count"),
        ("a.pcd", pcd("ascii", PCD_TEXT[:-9]), "not rows of 11 numbers"),
        ("a.pcd", pcd("ascii", b"1 2 3\n" * 4), "should hold 11 numbers"),
        ("a.pcd", pcd("ascii", PCD_TEXT.replace(b".", b",")), "not rows of 11 numbers"),
        ("a.pcd", pcd("zipped", b""), "'zipped', not ascii"),
        ("a.pcd", pcd("binary_compressed", struct.pack("<II", 1, 32 * 10**7) + b"\0", 10**7), "cannot hold"),
        ("a.pcd", FILES["compressed.pcd"][:-5], "cut off"),
        ("a.pcd", FILES["binary.pcd"].replace(b"SIZE 2 8", b"SIZE 2 3"), "field z has TYPE F and SIZE 3"),
        ("a.pcd", FILES["binary.pcd"].replace(b"3 1 2 1", b"3 1 60000 1"), "240,024 bytes"),
        ("a.pcd", FILES["binary.pcd"].replace(b" z ", b" depth "), "needs the fields x, y and z.*depth"),
        ("a.ply", FILES["binary.pcd"], "no header that ends in end_header"),
        ("a.ply", ply("ascii", PLY_TEXT, vertices=10**12), "the limit is"),
        ("a.ply", ply("binary_big_endian", vertices(">"), vertices=3), "cut off"),
        ("a.ply", FILES["ascii.ply"].replace(b"vertex 2", b"point 2"), "no vertex element"),
        ("a.bin", bytes(30), "not 16 for each point"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_cloud_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} cannot be read.*{message}"):
        read_cloud(tmp_path / name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
@given(
    st.integers(0, 999),
    st.integers(0, 6),
    st.binary(max_size=4) | st.sampled_from([b"0", b" ", b"\n", b"9" * 9]),
)
def test_a_damaged_file_gives_finite_points_or_a_sentence(name, place, removed, inserted):
    place %= len(FILES[name])
    content = FILES[name][:place] + inserted + FILES[name][place + removed :]
    with suppress(InputError):
        scan = scan_from_fields((parse_ply if name.endswith("ply") else parse_pcd)(content), 0)
        assert np.isfinite(scan.points).all() and np.isfinite(scan.offsets_s).all()


def unpacked(packed, size):
    out = np.zeros(size, np.uint8)
    return out.tobytes() if unpack_lzf(np.frombuffer(packed, np.uint8), out) else None


def test_lzf_follows_short_long_and_overlapping_matches():
    assert unpacked(b"\x02abc\x20\x02\xe0\x03\x00", 18) == b"abcabc" + b"c" * 12
    assert unpacked(b"\x01ab\xe0\xff\x01\x00c\x21\x0a", 270) == b"ab" * 133 + b"caba"


@pytest.mark.parametrize(
    "packed", [b"\x05ab", b"\x00a\x20\x01", b"\x00a\xe0", b"\x00a\xe0\xff\x00", b"\x00a"]
)
def test_lzf_stays_within_its_buffers(packed):
    assert unpacked(packed, 4) is None


def test_loose_bin_files_are_kittis_or_nuscenes(data, tmp_path):
    path = data / "kitti/object/training/velodyne/000002.bin"
    scan = read_cloud(path)
    assert np.array_equal(np.column_stack([scan.points, scan.intensity]).ravel(), np.fromfile(path, "<f4"))
    assert scan.rings[[0, -1]].tolist() == [63, 0] and scan.full_intensity == 1 and not scan.offsets_s.any()
    np.tile(np.float32([1, 2, 3, 40, 5]), 4).tofile(tmp_path / "a.pcd.bin")
    assert read_cloud(tmp_path / "a.pcd.bin").points.tolist() == [[1, 2, 3]] * 4


def table(points, **fields):
    columns = {"x": points[:, 0], "y": points[:, 1], "z": points[:, 2], **fields}
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


OFFSETS_S = np.array([0, 0.025, 0.099])


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("time", np.float32(OFFSETS_S - 0.1), OFFSETS_S - 0.1),  # ROS's Velodyne driver
        ("t", np.uint32(OFFSETS_S * 1e9), OFFSETS_S),  # Ouster
        ("offset_time", np.uint32(OFFSETS_S * 1e6), OFFSETS_S / 1000),  # Livox, a short burst
        ("timestamp", STAMP_NS / 1e9 + OFFSETS_S - 0.05, OFFSETS_S - 0.05),  # Hesai, RoboSense
        ("timestamp", STAMP_NS + OFFSETS_S * 1e9, OFFSETS_S),  # Livox
        ("Timestamp", np.uint32(3e9 + OFFSETS_S * 1e6), OFFSETS_S),  # microseconds past the hour
        ("time", OFFSETS_S * 1e3, OFFSETS_S),
        ("gps_time", 400_000 + OFFSETS_S, OFFSETS_S),
        ("time", np.array([0, np.nan, 1]), 0 * OFFSETS_S),
    ],
)
def test_point_times_are_found_in_any_unit_and_from_any_origin(name, values, expected):
    scan = scan_from_fields(table(np.ones((3, 3)), **{name: values}), STAMP_NS)
    assert scan.offsets_s == pytest.approx(expected, abs=2e-6) and scan.time_ns == STAMP_NS


@pytest.mark.parametrize(
    "labels", [np.arange(16), np.arange(16)[::-1], np.arange(16).reshape(8, 2).T.ravel()]
)
@pytest.mark.parametrize("columns", [40, 900])
def test_ring_zero_is_the_lowest_however_the_source_numbers_them(labels, columns):
    rings, azimuths = np.mgrid[:16, : 6 : columns * 1j].reshape(2, -1)
    points = np.column_stack([np.cos(azimuths), np.sin(azimuths), np.tan(np.radians(2 * rings - 15))])
    organised = table(points, laser_id=labels[rings.astype(int)]).reshape(16, columns)
    assert np.array_equal(scan_from_fields(organised, 0).rings, rings)


def test_a_cloud_of_bare_points_has_no_rings_times_or_intensity():
    scan = scan_from_fields(unstructured_to_structured(np.ones((2, 3)), names=["X", "Y", "Z"]), 0)
    assert scan.rings.tolist() == [-1, -1] and not scan.offsets_s.any() and not scan.intensity.any()


@pytest.mark.parametrize(("brightest", "full"), [(0.8, 1), (90, 255), (3000, 65535)])
def test_the_intensity_scale_follows_the_values(brightest, full):
    assert scan_from_fields(table(np.ones((1, 3)), reflectivity=[brightest]), 0).full_intensity == full
