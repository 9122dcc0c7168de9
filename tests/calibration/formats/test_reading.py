"""Other tools' real files. Expected values are the files' own, or come from those tools' readers."""

import contextlib
import gzip
import io
import json
import tarfile

import cv2
import numpy as np
import pykitti
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.files import calibration_from_json, calibration_to_json, load_calibration
from calibration.geometry import invert, transform_points
from calibration.rectification import rectification_of
from foundation.errors import InputError, Refusal
from tests.calibration.scenes import pose

FIRST_POINT = [[31.640, 0.053, 1.279]]
K = np.array([[800.0, 0, 630], [0, 801, 370], [0, 0, 1]])
D = np.array([[-0.2, 0.05, 1e-3, 2e-3, 0.01]])


@pytest.fixture(scope="module")
def files(data):
    return data / "calibration-files"


def storage_file(path, **values):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in values.items():
        storage.write(key, value)
    storage.release()
    return path


def tarball(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("form", ["folder", "ost", "tarball"])
def test_a_ros_pair_keeps_its_baseline_and_its_rectification(files, tmp_path, form):
    members = {"left-0000.png": b"\x89PNG"} | {
        path.name: path.read_bytes() for path in (files / "ros").iterdir()
    }
    path = {
        "folder": files / "ros",
        "ost": files / "ros/ost.txt",
        "tarball": tarball(tmp_path / "data", members),
    }[form]
    calibration = load_calibration(path)
    assert list(calibration.sensors) == ["left", "right"] and not calibration.rectified
    assert calibration.T("left", "right")[:3, 3] == pytest.approx([0.05966, -0.00003, 0.00014], abs=1e-5)
    for view in rectification_of(calibration, "left", "right").views:
        theirs = yaml.safe_load((files / f"ros/{view.camera}.yaml").read_text())
        camera = calibration.cameras[view.camera]
        ours = {
            "camera_matrix": camera.K,
            "distortion_coefficients": camera.distortion,
            "rectification_matrix": view.R_rect_cam,
            "projection_matrix": view.P,
        }
        for key, values in ours.items():
            assert values.ravel() == pytest.approx(theirs[key]["data"], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "model", "offset_s"), [("uzhfpv_indoor", "fisheye", 0.0166846), ("euroc", "opencv", 0)]
)
def test_kalibrs_transforms_in_either_direction(files, name, model, offset_s):
    path = files / f"kalibr/{name}_imucam_chain.yaml"
    calibration, theirs = load_calibration(path), yaml.safe_load(path.read_text().partition("\n")[2])
    assert calibration.sensors["imu"].time_offset_s == pytest.approx(offset_s, abs=1e-7)
    for key, entry in theirs.items():
        camera = calibration.cameras[key]
        T_cam_imu = entry.get("T_cam_imu") or np.linalg.inv(entry["T_imu_cam"])
        assert calibration.T(key, "imu") == pytest.approx(np.array(T_cam_imu), abs=1e-9)
        assert (camera.model, list(camera.size_px)) == (model, entry["resolution"])
        assert camera.K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist() == entry["intrinsics"]
        assert camera.distortion.tolist() == entry["distortion_coeffs"]


@pytest.mark.parametrize(
    ("name", "options", "keys", "size_px"),
    [
        ("left_intrinsics.yml", {}, [("camera_matrix", "distortion_coefficients")], (640, 480)),
        ("intrinsics.yml", {"size_px": (640, 480)}, [("M1", "D1"), ("M2", "D2")], (640, 480)),
        ("calibration_result.xml", {}, [("cam_int", "cam_dist")], (1280, 1024)),
    ],
)
def test_opencv_files_read_as_opencv_reads_them(files, name, options, keys, size_px):
    theirs = cv2.FileStorage(str(files / "opencv" / name), cv2.FILE_STORAGE_READ)
    cameras = load_calibration(files / "opencv" / name, **options).cameras.values()
    for camera, (matrix, distortion) in zip(cameras, keys, strict=True):
        assert np.array_equal(camera.K, theirs.getNode(matrix).mat()) and camera.size_px == size_px
        assert np.array_equal(camera.distortion, theirs.getNode(distortion).mat().ravel())


def test_a_projector_is_a_second_camera_once_its_size_and_unit_are_given(files):
    path, size_px = files / "opencv/calibration_result.xml", {"projector": (1400, 1050)}
    assert "Left out the projector" in load_calibration(path).evidence["imported"]["notes"][0]
    with pytest.raises(InputError, match="--unit"):
        load_calibration(path, size_px=size_px)
    T = load_calibration(path, size_px=size_px, unit="mm").T("projector", "camera")
    assert T[:3, 3] == pytest.approx([0.085737, -0.630457, -0.100844], abs=1e-6)
    assert T[1, 2] == pytest.approx(0.0787409)


def test_cameras_of_unknown_position_make_no_pair(files):
    with pytest.raises(Refusal, match="same place"):
        rectification_of(
            load_calibration(files / "opencv/intrinsics.yml", size_px=(640, 480)), "left", "right"
        )


@pytest.mark.parametrize("suffix", ["yml", "xml", "json", "yml.gz"])
@pytest.mark.parametrize(
    "keys",
    [
        "K1 D1 K2 D2 R T image_size",
        "mtxL distL mtxR distR rot trans imgShape",
        "cameraMatrix0 distCoeffs0 cameraMatrix1 distCoeffs1 rotation_matrix translation_vector resolution",
    ],
)
def test_each_programs_own_keys(tmp_path, suffix, keys):
    T = pose((1, -2, 3), (-120, 2, 1))
    values = (
        K,
        D,
        K + np.diag([5, 5, 0]),
        D / 2,
        T[:3, :3].copy(),
        T[:3, 3].copy(),
        np.array([[720, 1280]], np.int32),
    )
    path = storage_file(
        tmp_path / f"stereo.{suffix}",
        new_camera_matrix=K * [[0.5], [0.5], [1]],
        **dict(zip(keys.split(), values, strict=True)),
    )
    calibration = load_calibration(path, unit="mm")
    assert calibration.T("right", "left") == pytest.approx(pose((1, -2, 3), (-0.12, 0.002, 0.001)))
    right = calibration.cameras["right"]
    assert (right.size_px, right.K[0, 0], right.distortion[0]) == ((1280, 720), 805, -0.1)


@pytest.mark.parametrize("shift", [(-12, 0.2, 0.1), (0.2, -12, 0.1)])
def test_the_stereo_samples_two_files_with_rows_or_columns(tmp_path, shift):
    R, T = pose((1, -2, 1))[:3, :3].copy(), np.array(shift)[:, None]
    R1, R2, P1, P2, Q, *_ = cv2.stereoRectify(K, D, K, D, (1280, 720), R, T)
    storage_file(tmp_path / "extrinsics.yml", R=R, T=T, R1=R1, R2=R2, P1=P1, P2=P2, Q=Q)
    path = storage_file(tmp_path / "intrinsics.yml", M1=K, D1=D, M2=K, D2=D)
    pair = rectification_of(load_calibration(path, size_px=(1280, 720), unit="cm"), "left", "right")
    assert np.allclose(pair.right.P, P2 * [1, 1, 1, 0.01]) and np.allclose(pair.left.R_rect_cam, R1)
    assert (pair.axis, pair.baseline_m) == (np.argmin(shift), pytest.approx(0.12, abs=1e-4))


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        ({"D": D[:, :4].copy()}, {}, "--model"),
        ({"D": np.append(D, np.full(9, 0.01))}, {}, "tilted"),
        ({}, {}, "no distortion"),
        ({"D": D, "width": 720, "height": 1280}, {}, "Exchange the width"),
        ({"D": D}, {"size_px": (320, 240)}, "outside 320 x 240"),
        ({"D": D}, {"size_px": (640, 360), "unit": "yards"}, "--unit is one of"),
        ({"D": D, "width": 1280, "height": 720}, {"size_px": (1920, 1080)}, "resizes nothing"),
    ],
)
def test_what_an_opencv_file_leaves_open_is_not_guessed(tmp_path, values, options, words):
    with pytest.raises(InputError, match=words):
        load_calibration(storage_file(tmp_path / "c.yml", K=K, **values), **options)


def test_mrcal_models_are_placed_against_each_other(files, tmp_path):
    for name in ("cam0", "cam1"):
        (tmp_path / f"{name}.opencv8.cameramodel").write_bytes(
            (files / f"mrcal/{name}.opencv8.cameramodel").read_bytes()
        )
    calibration = load_calibration(tmp_path)
    T_cam0_ref, T_cam1_ref = (
        pose(np.degrees([0.02, -0.3, -0.01]), (1, 2, -3)),
        pose(np.degrees([0.2, 0.1, -0.01]), (2, 2, -2.5)),
    )
    assert calibration.T("cam1", "cam0") == pytest.approx(T_cam1_ref @ invert(T_cam0_ref))
    camera = calibration.cameras["cam1"]
    assert camera.distortion.tolist() == [-0.02, 0.03, 0.0002, 0.0005, 0.0196, 0.01, -0.05, 0.04]
    assert (camera.size_px, camera.K[0, 2], camera.K[1, 2]) == ((4000, 2200), 1965, 1087)


@pytest.mark.parametrize("layout", ["raw", "object", "tracking", "odometry"])
def test_every_kitti_layout_gives_the_check_values(data, tmp_path, layout):
    path = data / ("kitti/raw/2011_09_26" if layout == "raw" else "kitti/object/training/calib/000002.txt")
    if layout == "tracking":
        text = (
            path.read_text()
            .replace("R0_rect:", "R_rect")
            .replace("to_cam:", "cam")
            .replace("to_velo:", "velo")
        )
        (path := tmp_path / "0000.txt").write_text(text)
    if layout == "odometry":
        lines = path.read_text().splitlines()
        R, Tr = (np.array(line.split()[1:], float).reshape(3, -1) for line in lines[4:6])
        (path := tmp_path / "calib.txt").write_text(
            "\n".join([*lines[:4], "Tr: " + " ".join(map(str, (R @ Tr).ravel()))])
        )
    calibration = load_calibration(path, size_px=None if layout == "raw" else (1242, 375))
    assert calibration.rectified
    for name, pixel in {"left": [609.513, 149.330], "right": [597.265, 149.393]}.items():
        seen = transform_points(calibration.T(name, "lidar"), FIRST_POINT)
        assert calibration.cameras[name].project(seen)[0] == pytest.approx(pixel, abs=1e-3)
    if layout != "odometry":
        theirs = pykitti.raw(str(data / "kitti/raw"), "2011_09_26", "0005").calib
        assert calibration.T("lidar", "imu") == pytest.approx(theirs.T_velo_imu, abs=1e-6)


@pytest.mark.parametrize(("size", "scale"), [("full", 1), ("half", 0.5)])
def test_drivingstereos_half_size_traps(data, size, scale):
    path = next((data / f"stereo/drivingstereo/test-calib/{size}-image-calib").iterdir())
    rectified, raw = load_calibration(path), load_calibration(path, images="raw")
    for calibration in (rectified, raw):
        pair = rectification_of(calibration, "left", "right")
        assert (pair.baseline_m, pair.left.K[0, 0]) == pytest.approx((0.5446, 2007.113 * scale), rel=1e-4)
    assert rectified.cameras["right"].size_px == (1762 * scale, 800 * scale)
    assert raw.cameras["left"].K[0].tolist() == pytest.approx(np.array([2063.2, -0.5, 978.3]) * scale)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("mrcal/cam0.splined.cameramodel", "", "", "LENSMODEL_SPLINED_STEREOGRAPHIC"),
        ("mrcal/cam1.opencv8.cameramodel", "[ 4000, 2200 ]", "list(range(2))", "plain Python literal"),
        ("kalibr/april_6x6_80x80cm.yaml", "", "", "Kalibr target"),
        ("kalibr/camchain.yaml", "pinhole", "omni", "'omni'"),
        ("kalibr/camchain.yaml", "radtan", "fov", "'fov'"),
        ("kalibr/uzhfpv_indoor_imucam_chain.yaml", "T_cam_imu", "T_imu_cam", "disagree by"),
        ("opencv/intrinsics.yml", "", "", "image size of 'left'.*--size"),
        ("opencv/intrinsics.yml", "3.3568643204394891e+02", ".Nan", "no sound camera matrix"),
        ("ros/left.yaml", "plumb_bob", "double_sphere", "'double_sphere'"),
        ("ros/left.yaml", "0.076741, -0.102294", "0,076741, -0,102294", "4, 5, 8"),
        ("ros/ost.txt", "-45.300238", "-45,300238", "finite numbers"),
    ],
)
def test_the_rest_are_refused_by_name(files, tmp_path, name, old, new, words):
    (path := tmp_path / "some file").write_text((files / name).read_text().replace(old, new))
    with pytest.raises(InputError, match=f"some file.*{words}"):
        load_calibration(path)


@pytest.mark.parametrize("case", [str.upper, str.lower])
@pytest.mark.parametrize(
    "name",
    [
        "kitti/object/training/calib/000002.txt",
        "calibration-files/kalibr/euroc_imucam_chain.yaml",
        "calibration-files/mrcal/cam0.opencv8.cameramodel",
    ],
)
def test_keys_of_another_case_lose_no_sensor(data, tmp_path, name, case):
    clean, saved = data / name, tmp_path / (data / name).name
    saved.write_text(case(clean.read_text().replace("%YAML", "#")), "utf-8-sig", newline="\r\n")
    size_px = (1242, 375) if "kitti" in name else None
    found, expected = (calibration_to_json(load_calibration(p, size_px=size_px)) for p in (saved, clean))
    assert found == expected


def test_kittis_files_find_each_other_in_capitals(data, tmp_path):
    for file in (data / "kitti/raw/2011_09_26").glob("calib_*.txt"):
        (tmp_path / file.name.upper()).write_bytes(file.read_bytes())
    assert list(load_calibration(tmp_path / "CALIB_CAM_TO_CAM.TXT").mounts) == ["lidar", "imu"]


def test_our_file_with_sorted_keys_keeps_its_first_camera(files):
    clean = load_calibration(files / "kalibr/euroc_imucam_chain.yaml").renamed({"cam0": "port"})
    text = json.dumps(json.loads(calibration_to_json(clean)), sort_keys=True).replace('"camera"', '"Camera"')
    assert list(calibration_from_json(text, "sorted").cameras) == ["port", "cam1"]


def test_an_accent_as_macos_stores_it_stays_in_a_name(files, tmp_path):
    text = (files / "ros/left.yaml").read_text().replace("narrow_stereo/left", "came\u0301ra")
    (tmp_path / "a.yaml").write_text(text, "utf-8")
    assert list(load_calibration(tmp_path / "a.yaml").cameras) == ["cam\u00e9ra"]


def test_yaml_anchors_and_exponents_as_programs_write_them(tmp_path):
    camera = {
        "camera_model": "pinhole",
        "distortion_model": "radtan",
        "distortion_coeffs": [0.1, 0, 1e-5, 0],
        "intrinsics": [500, 500, 320, 240],
        "resolution": [640, 480],
    }
    text = yaml.safe_dump({"cam0": camera, "cam1": camera | {"T_cn_cnm1": pose(shift=(-0.1, 0, 0)).tolist()}})
    assert "*id" in text
    (tmp_path / "c.yaml").write_text(text.replace("1.0e-05", "1e-05"), encoding="utf-8-sig", newline="\r\n")
    assert load_calibration(tmp_path / "c.yaml").cameras["cam1"].distortion[2] == 1e-5


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("cam0: &a0 [1, 1]\n" + "".join(f"k{n}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "alias"),
        ("cam0: &a [*a]", "alias"),
        ("cam0: " + "[" * 100_000, "nesting"),
        ("cam0: [" + "1," * 250_000 + "]", "200,000 values"),
        ("{'lensmodel': " + "[" * 100_000, "nesting"),
        ("<opencv_storage>" + "<a>" * 5000 + "</a>" * 5000 + "</opencv_storage>", "nesting"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><opencv_storage/>', "document type"),
        (gzip.compress(b" " * 20_000_000, 1), "16 MB"),
        (gzip.compress(b"cam0: 1" * 1000)[:30], "cut off"),
        ("cam0: 1".encode("utf-16"), "UTF-8"),
    ],
    ids=range(10),
)
def test_limits(tmp_path, content, words):
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=words):
        load_calibration(tmp_path / "file")


@settings(max_examples=600)
@given(draws=st.data())
def test_any_damage_is_refused_or_gives_a_sound_calibration(data, files, tmp_path_factory, draws):
    paths = (
        sorted(files.glob("*/*"))
        + sorted(data.glob("kitti/raw/*/calib_cam*"))
        + sorted(data.glob("stereo/driv*/test-calib/*/*"))
    )
    text = draws.draw(st.sampled_from(paths)).read_text()
    start = int(draws.draw(st.randoms(use_true_random=False)).random() * len(text))
    junk = draws.draw(
        st.sampled_from(
            ["", "0", "-", "nan", "1e99", "e9", "[", "]", "{}", ":", "\n", "'", "<", "*a", " ", "é"]
        )
    )
    (path := tmp_path_factory.getbasetemp() / "damaged").write_text(
        text[:start] + junk + text[start + draws.draw(st.sampled_from([0, 1, 5, 40, 10_000])) :]
    )
    calibration = None
    with contextlib.suppress(InputError):
        calibration = load_calibration(path, size_px=(640, 480) if "M1" in text else None)
    if calibration:
        written = calibration_to_json(calibration)
        assert list(calibration_from_json(written, "again").sensors) == list(json.loads(written)["sensors"])
