import json
import shutil

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import stereorig
from foundation.errors import Cancelled, InputError, Refusal
from tests.calibration.matching.networks import save_network
from tests.labeling.scene.scenes import (
    BASELINE_M,
    FOCAL_PX,
    HEIGHT,
    SQUARE_PX,
    WALL_PX,
    WIDTH,
    label,
    loose_scene,
    parallel_pair,
    textured_pairs,
)
from ui.cli.app import app


def assert_is_the_square(labels):
    assert np.nanmedian(labels[35:65, 85:115]) == pytest.approx(SQUARE_PX, abs=0.03)
    assert np.nanmedian(labels[:25]) == pytest.approx(WALL_PX, abs=0.03)


def test_the_command_writes_boosters_layout(patterns, tmp_path):
    stereorig.save_calibration(parallel_pair(), tmp_path / "cal.json")
    arguments = "label", "scene", *patterns, tmp_path / "out", "--calibration", tmp_path / "cal.json"
    done = CliRunner().invoke(app, [*map(str, arguments), "--split", "train", "--name", "Café", "--json"])
    (summary,) = json.loads(done.stdout)["scenes"]
    folder = tmp_path / "out/train/balanced/Café"
    assert summary["folders"] == [str(folder)] and summary["pairs"] == 10
    assert "Café" in (tmp_path / "out/reports/Café.html").read_text("utf-8")

    left, right = (np.load(folder / f"disp_{number}.npy") for number in ("00", "02"))
    assert left.dtype == np.float32 and left.shape == (HEIGHT, WIDTH)
    assert_is_the_square(np.where(left > 0, left, np.nan))
    assert right[50, 70] == pytest.approx(SQUARE_PX, abs=0.05)
    assert not ((left > WALL_PX + 1) & (left < SQUARE_PX - 1)).any(), "flying points"
    mask = cv2.imread(str(folder / "mask_00.png"), cv2.IMREAD_UNCHANGED)
    assert mask[50, 100] == mask[50, 40] == 255 and not mask[35:65, 69:77].any() and not mask[:, :9].any()
    np.testing.assert_array_equal(np.load(folder / "var_00.npy") > 0, left > 0)
    storage = cv2.FileStorage(str(folder / "calib_00-02.xml"), cv2.FILE_STORAGE_READ)
    assert storage.getNode("proj_matL").mat()[0, 0] * storage.getNode("baselineLR").real() == pytest.approx(
        20000
    )


def test_the_cloud_has_each_label_in_metres_with_its_colour(scene):
    header, body = (scene.folders[0] / "cloud.ply").read_bytes().split(b"end_header\n", 1)
    vertices = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    y, x = np.nonzero(np.isfinite(labels := scene.labels()))
    assert f"element vertex {len(x)}\n".encode() in header
    rays = np.column_stack([x - 79.5, y - 47.5, np.full(len(x), FOCAL_PX)])
    np.testing.assert_allclose(vertices["xyz"], rays * BASELINE_M / labels[y, x, None], atol=1e-5)
    np.testing.assert_array_equal(vertices["rgb"], scene.picture()[y, x, ::-1])


def test_scenes_are_split_by_name_and_never_replaced_unasked(patterns, tmp_path):
    out, sources = tmp_path / "out", [patterns, loose_scene(tmp_path / "other")]
    recordings = [stereorig.open_recording(each) for each in sources]
    stereorig.label_scenes(recordings, out, parallel_pair(), test=["other"])
    found = {each.subset: [frame.group for frame in each.frames] for each in stereorig.find_datasets(out)}
    assert found == {"train-balanced": ["square"], "test-balanced": ["other"]}
    for options, words in (
        ({"split": "train"}, "--overwrite"),
        ({"split": "test", "overwrite": True}, "other split"),
    ):
        with pytest.raises(InputError, match=words):
            label(patterns, out, **options)
    assert label(patterns, out, overwrite=True).split == "train"
    assert (out / "test/balanced/other/disp_00.npy").exists()


@pytest.mark.parametrize(
    ("change", "suffix"),
    [
        (lambda side, image: image[..., 1].astype(np.uint16) * 257, ".tif"),
        (lambda side, image: image.astype(np.uint16) * 4, ".png"),  # ten bits in sixteen
        (lambda side, image: image // 3 + 20 if side else image, ".png"),
        (lambda side, image: image, ".JPG"),
    ],
    ids=["grey 16 bits", "10 bits", "unequal exposures", "jpeg"],
)
def test_images_of_any_kind(tmp_path, change, suffix):
    pairs = [[change(*each) for each in enumerate(pair)] for pair in textured_pairs()]
    scene = label(loose_scene(tmp_path / "in", pairs, suffix), tmp_path / "out")
    assert_is_the_square(scene.labels())
    assert scene.summary["labelled"] > 0.8 and scene.picture().mean() > 50


def test_two_pairs_do_with_a_caution(patterns, tmp_path):
    scene = label(patterns, tmp_path, frames="3,7")
    assert_is_the_square(scene.labels())
    assert "fewer than 8 pairs" in " ".join(scene.summary["notes"])


def test_exposures_that_wander_are_evened_out(tmp_path):
    gains = np.random.default_rng(1).uniform(0.8, 1.2, (10, 2))
    pairs = [
        [((image / 4 + 120) * gain).astype(np.uint8) for image, gain in zip(pair, own, strict=True)]
        for pair, own in zip(textured_pairs(), gains, strict=True)
    ]
    scene = label(loose_scene(tmp_path / "in", pairs), tmp_path / "out")
    assert_is_the_square(scene.labels())
    assert scene.summary["labelled"] > 0.8 and "evened out" in scene.summary["notes"][-1]


def test_noise_gives_no_label_rather_than_a_wrong_one(tmp_path):
    random, pairs = np.random.default_rng(1), []
    for pair in textured_pairs():
        strength = np.linspace(0.4, 0.05, HEIGHT)[:, None, None]
        soft = (100 + strength * (cv2.GaussianBlur(each, (0, 0), 3) - 128.0) for each in pair)
        pairs.append([(each + random.normal(0, 4, each.shape)).astype(np.uint8) for each in soft])
    wall = label(loose_scene(tmp_path / "in", pairs), tmp_path / "out").labels()[:, 12:55]
    assert np.isfinite(wall[:15]).mean() > 0.4 and np.mean(np.abs(wall - WALL_PX) > 1) < 0.003


def test_rows_that_disagree_are_pointed_out(tmp_path, scene):
    assert scene.summary["row_error_px"] < 0.05
    down = np.float32([[1, 0, 0], [0, 1, 0.6]])
    pairs = [(left, cv2.warpAffine(right, down, (WIDTH, HEIGHT))) for left, right in textured_pairs()]
    summary = label(loose_scene(tmp_path / "in", pairs), tmp_path / "out").summary
    assert (
        summary["row_error_px"] == pytest.approx(0.6, abs=0.15) and "Calibrate again" in summary["notes"][-1]
    )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda pairs: [pair[::-1] for pair in pairs],
        lambda pairs: [(one[0], other[1]) for one, other in zip(pairs, pairs[1:] + pairs[:1], strict=True)],
        lambda pairs: [[0 * image for image in pair] for pair in pairs],
        lambda pairs: pairs[:1] * 10,
    ],
    ids=["swapped", "out of step", "black", "one texture"],
)
def test_pairs_that_cannot_match_are_refused(tmp_path, spoil):
    with pytest.raises(Refusal, match="nothing was written"):
        label(loose_scene(tmp_path / "in", spoil(list(textured_pairs()))), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"frames": "3"}, "1 textured pair"),
        ({"name": "../up"}, "scene"),
        ({"test": ["cup"]}, "--test names 'cup'"),
        ({"split": "val"}, "--split train"),
        ({"settings": stereorig.SceneSettings(min_disparity=30, max_disparity=20)}, "disparit"),
    ],
)
def test_bad_options_are_named(patterns, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        label(patterns, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_cut_image_is_named_and_cancelling_leaves_nothing(tmp_path):
    patterns = loose_scene(tmp_path / "in")

    def cancel(stage, done, total):
        if (stage, done) == ("Finishing", 1):
            raise Cancelled

    with pytest.raises(Cancelled):
        label(patterns, tmp_path / "out", progress=cancel)
    (tmp_path / "in/r6.png").write_bytes((tmp_path / "in/r6.png").read_bytes()[:999])
    with pytest.raises(InputError, match=r"r6\.png"):
        label(patterns, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_networks_estimates_are_combined(tmp_path):
    def pair(off):  # that network gives the left image's red minus the right one's blue
        image = np.full((HEIGHT, WIDTH, 3), (30, 0, 50), np.uint8)
        image[:40, :, 2], image[40:, :, 2] = 50 + off, 50 + 9 * off
        return image, image

    settings = stereorig.SceneSettings(max_sigma_px=1, model=save_network(tmp_path / "net.onnx"))
    scene = label(
        loose_scene(tmp_path / "in", map(pair, (-1, 1, 1, -1))), tmp_path / "out", settings=settings
    )
    for side in (0, 1):
        estimate = scene.estimate(side)
        assert estimate.disparity[20, 80] == pytest.approx(20) and estimate.variance[20, 80] == pytest.approx(
            1 / 3
        )
    assert np.isfinite(scene.labels()[5:35, 30:]).all() and np.isnan(scene.labels()[45:]).all()


@pytest.mark.parametrize("name", ["scene.json", "left_mean.npy", "right_variance.npy", "calibration.json"])
def test_damage_to_what_was_computed_is_named(scene, name):
    shutil.copy(scene.folders[0] / "mask_00.png", scene.computed / name)
    with pytest.raises(InputError, match=name):
        stereorig.apply_edits(scene.out, scene.name)


def test_a_scene_s_place_is_taken_as_a_shell_completes_it_and_never_guessed(patterns, tmp_path):
    assert label(patterns, tmp_path / "out", test=["captures/square/"]).split == "test"
    with pytest.raises(InputError, match="is split"):
        label(patterns, tmp_path / "out", name="cup")


def test_no_output_goes_over_a_capture(patterns, original, tmp_path):
    (capture := tmp_path / "jars").mkdir()
    (capture / "segment_00000.mcap").touch()
    with pytest.raises(InputError, match="is a recording"):
        label(patterns, capture)
    for job in (stereorig.export_scenes, stereorig.predict):
        with pytest.raises(InputError, match="holds the recording"):
            job(original.out, tmp_path, overwrite=True)


def test_a_scene_is_never_left_behind_or_exported_from_where_it_no_longer_is(patterns, scene, tmp_path):
    with pytest.raises(InputError, match="earlier run"):
        label(patterns, scene.out, split="train", overwrite=True)
    (scene.out / "test").mkdir()
    (scene.out / "balanced").rename(scene.out / "test/balanced")
    with pytest.raises(InputError, match=r"is gone.*computed"):
        stereorig.export_scenes(scene.out, tmp_path / "published")
    with pytest.raises(InputError, match="is a labelled dataset"):
        stereorig.open_recording(scene.out)
