"""Which file is scored for which frame, and what is named instead of scored."""

import tracemalloc

import numpy as np
import pytest

from foundation.errors import InputError
from stereorig import EvaluationSettings, evaluate
from tests.labeling.datasets.files import put

TRUTH = np.linspace(np.full(40, 10.0), 49, 40)
NAMES = "000000_10", "000001_10"


@pytest.fixture
def run(tmp_path):
    """On two KITTI frames, of which the first has a good prediction."""
    for name in NAMES:
        put(tmp_path / f"k/disp_occ_0/{name}.png", TRUTH)
    put(tmp_path / f"p/{NAMES[0]}.png", TRUTH + 1)
    return lambda **settings: evaluate(tmp_path / "p", tmp_path / "k", EvaluationSettings(**settings))


def epe(evaluation):
    return [each.regions["all"]["epe_px"] for each in evaluation.scores]


@pytest.mark.parametrize(
    "name", ["000001_10.pfm", "000001.npy", "disp_0/000001_10_disp.PNG", "net-000001_10.png"]
)
def test_names_and_formats(run, tmp_path, name):
    put(tmp_path / "p" / name, TRUTH + 3)
    assert epe(run()) == [2]


def test_a_missing_prediction(run, tmp_path):
    put(tmp_path / "p/000001_11.png", TRUTH)
    with pytest.raises(InputError, match=r"(?s)no prediction for 1 of the 2 frames.*000001_10"):
        run()
    allowed = run(allow_missing=True)
    assert allowed.scores[0].summary()["missing_frames"] == ["000001_10"]
    assert all(name in " ".join(allowed.notes) for name in ("000001_10", "000001_11"))


@pytest.mark.parametrize(
    ("suffix", "values", "message"),
    [
        ("png", TRUTH[:, :-1], "is 39 x 40, and its ground truth is 40 x 40"),
        ("png", TRUTH[::2, ::2] / 2, "--resize"),
        ("png", TRUTH.astype(int), "8 bits"),
        ("png", np.dstack([TRUTH, TRUTH, TRUTH + 1]), "in colour"),
        ("png", TRUTH / 2, "--scale 128 would fit"),
        ("png", TRUTH * 2, "--scale 512 would fit"),
        ("png", TRUTH / 256, "--scale 1 would fit"),
        ("npy", TRUTH * 16, "--scale 16 would fit"),
        ("pfm", TRUTH * 255, "times the truth"),
        ("pfm", -TRUTH, "--scale -1"),
        ("pfm", 500 / TRUTH, "as depth does"),
    ],
)
def test_what_is_named_and_not_scored(run, tmp_path, suffix, values, message):
    put(tmp_path / f"p/000001_10.{suffix}", values)
    with pytest.raises(InputError, match=rf"000001_10\.{suffix}.*{message}"):
        run()


def test_the_advice_works(run, tmp_path):
    for name in NAMES:
        put(tmp_path / f"p/{name}.png", TRUTH[::2, ::2] / 2, 64)
    scored = run(scale=64, resize=True)
    assert epe(scored) == [0.5]
    assert any("resized" in note for note in scored.notes)


def test_a_poor_method_is_scored_and_an_empty_map_named(run, tmp_path):
    put(tmp_path / "p/000000_10.png", np.random.default_rng(0).uniform(1, 128, TRUTH.shape))
    put(tmp_path / "p/000001_10.png", TRUTH * 0)
    assert (scored := run()).scores[0].regions["all"]["d1_percent"] > 90
    assert any("no estimate at all" in note and "000001_10" in note for note in scored.notes)


def test_two_files_for_one_frame(run, tmp_path):
    put(tmp_path / "p/000001_10.png", TRUTH + 1)
    put(tmp_path / "p/000001_10_confidence.png", TRUTH * 0 + 1)
    assert epe(scored := run()) == [1]
    assert any("passed over 000001_10_confidence.png" in note for note in scored.notes)
    put(tmp_path / "p/000001_10.pfm", TRUTH)
    with pytest.raises(InputError, match="more than one file"):
        run()


def test_nothing_stands_in_for_a_missing_prediction(run, tmp_path):
    for name in NAMES:
        put(tmp_path / f"p/{name}_right.png", TRUTH)
    with pytest.raises(InputError, match="no prediction for 1 of the 2"):
        run()
    # Middlebury's kit keeps results beside the truth.
    for name in ("Piano/disp0GT", "Piano/disp0Mine", "Pipes/disp0GT"):
        put(tmp_path / f"m/trainingQ/{name}.pfm", TRUTH + ("Mine" in name))
    with pytest.raises(InputError, match=r"(?s)no prediction for 1 of the 2.*Pipes"):
        evaluate(tmp_path / "m", tmp_path / "m")
    assert epe(evaluate(tmp_path / "m", tmp_path / "m", EvaluationSettings(allow_missing=True))) == [1]


def test_methods_are_compared_on_the_same_frames(run, tmp_path):
    put(tmp_path / "q/000000_10.png", TRUTH + 2)
    put(tmp_path / "q/000001_10.png", TRUTH + 9)
    methods = [tmp_path / "p", tmp_path / "q"]
    assert epe(evaluate(methods, tmp_path / "k", EvaluationSettings(allow_missing=True))) == [1, 2]


def test_monocular_depth_the_wrong_way_round(run, tmp_path):
    with pytest.raises(InputError, match="--monocular inverse-depth"):
        run(monocular="depth", allow_missing=True)


@pytest.mark.parametrize(("size", "step", "scale"), [("half", 2, 256), ("full", 1, 128)])
def test_the_size_of_the_maps_chooses_drivingstereo_s_subset(tmp_path, size, step, scale):
    put(tmp_path / "d/test-disparity-map/disparity-map-full-size/s/s_1.png", TRUTH, 128)
    put(tmp_path / "d/test-disparity-map/disparity-map-half-size/s/s_1.png", TRUTH[::2, ::2] / 2)
    put(tmp_path / "p/s_1.png", TRUTH[::step, ::step] / step + 1, scale)
    scored = evaluate(tmp_path / "p", tmp_path / "d")
    assert (scored.scores[0].plan.dataset.subset, epe(scored)) == (f"test-{size}", [1])


def test_no_map_is_kept(tmp_path):
    def held_bytes(*_):
        held.append(tracemalloc.get_traced_memory()[0])

    original, held = put(tmp_path / "map.png", np.full((200, 400), 9.0)), []
    (folder := tmp_path / "maps").mkdir()
    for number in range(150):
        (folder / f"{number}.png").hardlink_to(original)
    evaluate(original, original)
    tracemalloc.start()
    evaluate(folder, folder, progress=held_bytes)
    tracemalloc.stop()
    assert max(held) < 150 * 200 * 400 * 2


def test_a_pattern_within_a_folder_whose_name_has_brackets(run, tmp_path):
    put(tmp_path / f"p/{NAMES[1]}.png", TRUTH + 3)
    folder = (tmp_path / "p").rename(tmp_path / "run [2] é 结果")
    assert epe(evaluate(f"{folder}/*.png", tmp_path / "k")) == [2]


def test_training_ids_with_a_twentieth_class_are_not_taken_for_label_ids(run, tmp_path):
    put(tmp_path / f"ids/{NAMES[0]}.png", np.tile([13, 19], (40, 20)))
    with pytest.raises(InputError, match="--category-ids"):
        run(allow_missing=True, categories=tmp_path / "ids")
    (scores,) = run(allow_missing=True, categories=tmp_path / "ids", category_ids="cityscapes-train").scores
    assert list(scores.mr_percent) == ["vehicle"]
