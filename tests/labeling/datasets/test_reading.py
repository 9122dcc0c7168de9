import shutil

import numpy as np
import pytest

from foundation.errors import InputError
from stereorig import find_datasets, open_dataset, read_disparity
from tests.labeling.datasets.files import booster_scene, put

SEQUENCE = "2018-07-11-14-48-52"
STEM = f"{SEQUENCE}_2018-07-11-14-50-08-769"


def test_drivingstereo_has_the_true_baseline_at_half_size(data):
    half, *_ = (dataset := open_dataset(data / "stereo/drivingstereo")).frames
    assert (dataset.layout, dataset.subset, len(dataset.frames), half.name) == (
        "drivingstereo",
        "test-half",
        2,
        STEM,
    )
    assert [image.shape for image in half.images()] == [(400, 881, 3)] * 2
    geometry = half.geometry()
    assert (geometry.focal_px, geometry.baseline_m) == pytest.approx((1003.556, 0.5446), rel=1e-4)
    measured = next((data / "stereo/drivingstereo").glob(f"test-depth-map/*/*/{STEM}.png"))
    depth_m = half.depth_m()
    assert np.nanmedian(depth_m / read_disparity(measured)[::2, ::2]) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("calibrations", ["test-calib", "calib_test", "calib/test", "calibration/test"])
@pytest.mark.parametrize("sequence", [SEQUENCE, ""])
def test_drivingstereo_as_people_unpack_it(data, tmp_path, calibrations, sequence):
    for size in ("half", "full"):
        put(tmp_path / f"test-disparity-map/disparity-map-{size}-size" / sequence / f"{STEM}.png", [[10.0]])
        (folder := tmp_path / calibrations / f"{size}-image-calib").mkdir(parents=True)
        name = f"{SEQUENCE}.txt"
        shutil.copyfile(data / "stereo/drivingstereo/test-calib" / folder.name / name, folder / name)
    put(tmp_path / f"foggy/disparity-map-full-size/{STEM}.png", [[10.0]])
    put(tmp_path / "train-disparity-map" / sequence / f"{STEM}.png", [[10.0]])
    frames = {each.subset: each.frames[0] for each in find_datasets(tmp_path)}
    values = {subset: frame.disparity().item() for subset, frame in frames.items()}
    assert values == {"test-half": 10, "test-full": 20, "foggy-full": 20, "train-half": 10}
    assert frames["test-full"].geometry().focal_px == pytest.approx(2007.113, abs=0.01)
    with pytest.raises(InputError, match="Name one"):
        open_dataset(tmp_path)


def test_middlebury_s_depth_has_its_offset(data):
    (frame,) = open_dataset(data / "stereo/middlebury").frames
    assert (frame.name, np.isfinite(frame.disparity()).sum(), frame.non_occluded().sum()) == (
        "Motorcycle",
        360593,
        319078,
    )
    np.testing.assert_allclose(frame.depth_m(), 0.193001 * 999.421 / (frame.disparity() + 32.778), rtol=1e-5)
    assert np.nanmin(frame.right_disparity()) > 0


def test_middlebury_s_scene_packaging(tmp_path):
    text = "\ufeff cam0 = [100 0 2; 0 100 2; 0 0 1] \r\ndoffs = 5\r\nbaseline= 300\r\nwidth =1\r\n"
    for variant in ("perfect", "imperfect"):
        put(tmp_path / f"Piano-{variant}/disp0.pfm", [[10]]).with_name("calib.txt").write_bytes(text.encode())
    (frame,) = open_dataset(tmp_path, "perfect").frames
    assert (frame.name, frame.depth_m().item()) == ("Piano", 2)


@pytest.mark.parametrize(
    ("layout", "truth", "visible", "calibration", "keys"),
    [
        ("kitti2015", "disp_occ_0", "disp_noc_0", "calib_cam_to_cam", ("P_rect_02", "P_rect_03")),
        ("kitti2012", "DISP_OCC", "disp_noc", "calib", ("P2", "P3")),
    ],
)
def test_kitti(tmp_path, layout, truth, visible, calibration, keys):
    root = tmp_path / "data/training"
    put(root / truth / "000007_10.png", [[27.0, 54.0]]).with_name("._000007_10.png").write_text("a Mac's")
    put(root / visible / "000007_10.png", [[0.0, 54.0]])
    (root / calibration).mkdir()
    lines = (f"{key}: 700 0 600 {x} 0 700 170 0 0 0 1 0\n" for key, x in zip(keys, (42, -336), strict=True))
    (root / calibration / "000007.txt").write_text("".join(lines))
    for given in (tmp_path, root, root / truth, root / truth / "000007_10.png"):
        (frame,) = (dataset := open_dataset(given)).frames
        assert dataset.layout == layout
        assert frame.non_occluded().tolist() == [[False, True]]
        assert frame.depth_m().tolist() == [[14, 7]]  # both offsets count: the baseline is 0.54 m
    np.testing.assert_array_equal(open_dataset(root / visible).frames[0].disparity(), [[np.nan, 54]])


def test_booster(tmp_path):
    booster_scene(tmp_path / "train/balanced/Cup", [[0, 400]], 2, mask_00=[[0, 255]], mask_cat=[[1, 3]])
    booster_scene(tmp_path / "train/unbalanced/Cup", [[0, 200]], warped_mask_cat=[[2, 0]])
    balanced, unbalanced = find_datasets(tmp_path)
    assert (balanced.subset, unbalanced.subset) == ("train-balanced", "train-unbalanced")
    assert [frame.name for frame in balanced.frames] == ["Cup/im0", "Cup/im1"]
    np.testing.assert_allclose(balanced.frames[1].depth_m(), [[np.nan, 0.2]])
    assert balanced.frames[0].materials().tolist() == [[1, 3]]
    assert unbalanced.frames[0].materials().tolist() == [[2, 0]]
    assert unbalanced.frames[0].non_occluded() is None


def test_what_is_no_dataset(tmp_path):
    with pytest.raises(InputError, match="is not there"):
        open_dataset(tmp_path / "absent")
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=r"no dataset: it holds notes\.txt"):
        open_dataset(tmp_path)
    put(tmp_path / "disparity/0000000001.png", [[1.0]])
    with pytest.raises(InputError, match="to give its disparity scale"):
        open_dataset(tmp_path)
    (tmp_path / "dataset.json").write_text('{"version": 99}')
    with pytest.raises(InputError, match="version 99"):
        open_dataset(tmp_path)


def test_an_occlusion_mask_of_16_bits_reads_as_one_of_8(tmp_path):
    put(tmp_path / "Cup/disp0GT.pfm", np.ones((1, 3)))
    put(tmp_path / "Cup/mask0nocc.png", np.array([[0.0, 128, 255]]), scale=257)
    assert open_dataset(tmp_path).frames[0].non_occluded().tolist() == [[False, False, True]]
