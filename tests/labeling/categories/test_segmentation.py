import cv2
import numpy as np
import pytest
from onnx import TensorProto
from PIL import Image

import stereorig
from foundation.errors import Cancelled, InputError
from labeling.datasets.dataset import read_ids
from tests.calibration.matching.networks import save_network
from tests.labeling.categories.segmenters import LABEL_IDS, RGB, TRAIN_IDS, painted, save_segmenter
from tests.labeling.datasets.files import put

# Lopsided, in blocks of 8, and no multiple of the 32 to which a free input is padded.
TRUTH = np.zeros((72, 136), np.uint8)
TRUTH[:16], TRUTH[16:48], TRUTH[8:40, 104:], TRUTH[32:56, 8:40], TRUTH[24:48, 64:80] = 5, 2, 1, 3, 4
RAW = (0, 1)


@pytest.fixture
def kitti(tmp_path):
    put(tmp_path / "k/training/image_2/000003_10.png", painted(TRUTH))
    put(tmp_path / "k/training/disp_occ_0/000003_10.png", np.full(TRUTH.shape, 20.0))
    return tmp_path / "k"


def labelled(dataset, **settings):
    result = stereorig.label_categories(dataset, stereorig.CategorySettings(**settings))
    return result, stereorig.open_dataset(dataset).frames[0].ids("categories")


@pytest.mark.parametrize(
    ("export", "settings"),
    [
        ({}, {}),
        ({"outputs": {"ids": "ids"}}, {}),
        ({"outputs": {"ids": "ids"}, "stride": 8, "ids": LABEL_IDS, "classes": 34}, {}),
        ({"outputs": {"ids": "float ids"}, "ids": TRAIN_IDS + 1, "classes": 20}, {}),
        ({"outputs": {"aux": "nonsense", "score": "best", "out": "scores"}}, {}),
        ({"outputs": {"confidence": "best", "ids": "ids"}}, {}),
        ({"classes": 20}, {}),
        ({"classes": 20, "ids": TRAIN_IDS + 1}, {}),
        ({"classes": 35, "ids": LABEL_IDS}, {}),
        ({"classes": 6, "ids": np.arange(6)}, {"category_ids": "ours"}),
        ({"shape": ("n", 3, 36, 34), "outputs": {"ids": "ids"}}, {}),
        ({"scaling": (127.5, 127.5)}, {"model_input": "signed"}),
        ({"scaling": RAW, "bgr": True}, {"model_input": "0-255", "bgr": True}),
        (
            {
                "shape": (1, "h", "w", 3),
                "kind": TensorProto.UINT8,
                "scaling": RAW,
                "outputs": {"y": "scores last"},
            },
            {},
        ),
        ({"kind": TensorProto.FLOAT16}, {}),
    ],
)
def test_each_kind_of_export_gives_the_truth(kitti, export, settings):
    result, stored = labelled(kitti, model=save_segmenter(kitti / "m.onnx", **export), **settings)
    assert np.array_equal(stored, TRUTH) and not result.notes
    assert result.pixels_percent["vehicle"] == pytest.approx(100 * (TRUTH == 3).mean())


@pytest.mark.parametrize("export", [{"stride": 4}, {"shape": (1, 3, 144, 544), "stride": 8}])
def test_coarse_scores_keep_edges_in_place(kitti, export):
    _, stored = labelled(kitti, model=save_segmenter(kitti / "m.onnx", **export))
    square = np.ones((3, 3), np.uint8)
    inside = cv2.erode(TRUTH, square) == cv2.dilate(TRUTH, square)
    assert (stored == TRUTH)[inside].mean() > 0.995
    assert np.argwhere(stored == 3).mean(axis=0) == pytest.approx(
        np.argwhere(TRUTH == 3).mean(axis=0), abs=0.4
    )


def test_an_image_larger_than_cityscapes_is_shrunk_for_the_model(tmp_path):
    large = TRUTH.repeat(16, axis=0).repeat(16, axis=1)
    put(tmp_path / "k/image_2/000003_10.png", painted(large))
    put(tmp_path / "k/disp_occ_0/000003_10.png", np.full(large.shape, 20.0))
    model = save_segmenter(tmp_path / "m.onnx", outputs={"ids": "ids"}, classes=14, stride=2)
    assert (labelled(tmp_path / "k", model=model)[1] == large).mean() > 0.99


@pytest.mark.parametrize(
    ("export", "settings", "said"),
    [
        ({"classes": 150}, {}, r"logits of shape \(1, 150, 96, 160\)"),
        ({"classes": 21, "shape": (1, 3, 10, 19)}, {}, r"logits of shape \(1, 21, 10, 19\)"),
        ({"outputs": {"label": "verdict"}}, {}, "label of shape"),
        ({"outputs": {"depth": "best"}}, {}, "output depth .* not all class ids"),
        ({"outputs": {"logits": "overflow"}}, {}, "NaN"),
        ({"shape": (4, 3, 32, 32)}, {}, r"takes image, tensor\(float\) \[4, 3, 32, 32\]"),
        ({}, {"category_ids": "cityscapes"}, "19 classes"),
        ({}, {"model_input": "caffe"}, "no input scaling"),
    ],
)
def test_a_wrong_model_is_refused_by_name(kitti, export, settings, said):
    with pytest.raises(InputError, match=said):
        labelled(kitti, model=save_segmenter(kitti / "m.onnx", **export), **settings)
    assert sorted(each.name for each in (kitti / "training").iterdir()) == ["disp_occ_0", "image_2"]


def test_a_stereo_network_is_refused_by_its_inputs(kitti):
    with pytest.raises(InputError, match=r"takes left, .*; right, .* one image input"):
        labelled(kitti, model=save_network(kitti / "stereo.onnx"))


def test_a_wrong_scaling_is_noticed(kitti):
    result, _ = labelled(kitti, model=save_segmenter(kitti / "m.onnx", scaling=RAW))
    assert "--model-input" in result.notes[0]


def paletted(path):
    image = Image.fromarray(TRUTH)
    image.putpalette(RGB.tobytes())
    image.save(path)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("000003_10.png", lambda path: put(path, TRAIN_IDS[TRUTH])),
        ("000003_10_labelIds.PNG", lambda path: put(path, LABEL_IDS[TRUTH][::4, ::4])),
        ("000003.png", lambda path: put(path, (TRAIN_IDS + 1)[TRUTH].astype(float), scale=1)),
        ("000003_10.npy", lambda path: put(path, TRAIN_IDS[TRUTH][None])),
        ("000003_10.npy", lambda path: put(path, np.uint8(TRAIN_IDS[TRUTH]))),
        ("000003_10_color.png", lambda path: put(path, painted(TRUTH))),
        ("000003_10.png", paletted),
    ],
)
def test_each_kind_of_map_gives_the_truth(kitti, tmp_path, name, write):
    (tmp_path / "maps").mkdir()
    write(tmp_path / "maps" / name)
    assert np.array_equal(labelled(kitti, maps=tmp_path / "maps")[1], TRUTH)


@pytest.mark.parametrize("void", [19, 255, -1])
def test_void_gets_no_label_and_does_not_change_the_numbering(kitti, tmp_path, void):
    path = put(tmp_path / "000003_10.npy", np.where(TRUTH == 4, void, TRAIN_IDS[TRUTH]))
    assert np.array_equal(labelled(kitti, maps=path)[1], np.where(TRUTH == 4, 255, TRUTH))


@pytest.mark.parametrize(
    ("name", "values", "said"),
    [
        ("000003_10.png", TRUTH, "--category-ids"),
        ("000003_10.png", TRAIN_IDS[TRUTH] * 9, "--category-ids"),
        ("000003_10.png", TRAIN_IDS[TRUTH][:, ::2], "--resize"),
        ("000003_10.png", painted(TRUTH) // 2, "palette"),
        ("000003_10.npy", np.zeros((19, 72, 136)), "argmax"),
        ("000003_10.npy", np.array([[None]]), "no NumPy array"),
        ("000004_10.png", TRAIN_IDS[TRUTH], "such as 000003_10"),
    ],
)
def test_doubtful_maps_are_refused(kitti, tmp_path, name, values, said):
    with pytest.raises(InputError, match=said):
        labelled(kitti, maps=put(tmp_path / name, values))


def test_nothing_is_lost_or_half_written(kitti, tmp_path):
    stored = kitti / "training/categories/000003_10.png"
    put(kitti / "training/disp_occ_0/000004_10.png", np.full(TRUTH.shape, 20.0))
    maps = put(tmp_path / "maps/000003_10.png", TRAIN_IDS[TRUTH][:, ::2]).parent
    with pytest.raises(InputError, match=r"--allow-missing[\s\S]*000004_10"):
        labelled(kitti, maps=maps, resize=True)
    settings = stereorig.CategorySettings(maps=maps, resize=True, allow_missing=True)

    def cancel(stage, done, total):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        stereorig.label_categories(kitti, settings, progress=cancel)
    assert len(list((kitti / "training").iterdir())) == 2
    put(stored, np.ones_like(TRUTH))
    other = put(stored.with_name("000004_10.png"), np.ones_like(TRUTH))
    with pytest.raises(InputError, match="--overwrite"):
        stereorig.label_categories(kitti, settings)
    for out in (kitti / "training/image_2", maps):
        with pytest.raises(InputError, match="holds the input"):
            stereorig.label_categories(kitti, settings, out, overwrite=True)
    stereorig.label_categories(kitti, settings, overwrite=True)
    assert np.array_equal(read_ids(stored), TRUTH) and other.exists()
