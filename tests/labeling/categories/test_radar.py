"""From the simulator's true categories, through a model and each layout, to `evaluate`."""

import shutil

import numpy as np
import pytest

import stereorig
from foundation.errors import InputError
from labeling.datasets.categories import CATEGORIES
from rig.simulation.films import Film, street_journey
from rig.simulation.world.scenery.solids import Category
from tests.labeling.categories.segmenters import box_round, kitti_line, painted, save_segmenter, vehicles_in
from tests.labeling.datasets.files import put

TURN = 45
# Vehicles are predicted 20 % too near, and all else rightly. The street has no people.
MR_PERCENT = {"ground": 100, "nature": 100, "construction": 100, "vehicle": 0, "others": 100}


@pytest.fixture(scope="module")
def film():
    return Film(street_journey(22, seed=3), (440, 200))


@pytest.fixture(scope="module")
def truth(film):
    disparity, moving = film.disparity(TURN)
    return film.categories(TURN), np.where(disparity > 0, disparity, np.float32(np.nan)), moving


@pytest.fixture
def model(tmp_path):
    return save_segmenter(tmp_path / "model.onnx")


def write_dataset(folder, layout, film, truth, splits=("train", "test")):
    drives = [stereorig.Drive(f"day-{at}", film.truth, [TURN], split) for at, split in enumerate(splits)]
    writer, image = stereorig.start_dataset(folder, drives, layout), painted(truth[0])
    for drive in drives:
        writer.write(drive.name, TURN, stereorig.LabelledFrame(image, image, truth[1]))
    writer.finish()
    return folder


def write_predictions(folder, dataset, subset, categories):
    for frame in stereorig.open_dataset(dataset, subset).frames:
        put(
            folder / f"{frame.name}.pfm", frame.disparity() * np.where(categories == Category.VEHICLE, 1.2, 1)
        )
    return folder


def test_the_simulator_s_categories_agree_with_its_geometry(truth):
    categories, disparity, moving = truth
    assert tuple(each.name.lower() for each in Category) == CATEGORIES
    assert (categories[moving] == Category.VEHICLE).all() and moving.sum() > 500
    assert (categories[np.isnan(disparity)] == Category.OTHERS).all()
    rows, columns = np.nonzero(categories == Category.GROUND)
    places, values = np.column_stack([rows, columns, np.ones_like(rows)]), disparity[rows, columns]
    assert np.median(np.abs(places @ np.linalg.lstsq(places, values)[0] / values - 1)) < 0.03, "it is level"


@pytest.mark.parametrize("out", [None, "maps"])
@pytest.mark.parametrize(
    ("layout", "subsets"),
    [
        ("stereorig", ["test"]),
        ("kitti2015", ["testing"]),
        ("kitti2012", ["testing"]),
        ("drivingstereo", ["test-full", "test-half"]),
    ],
)
def test_evaluate_finds_the_maps_of_the_test_frames(film, truth, model, tmp_path, layout, subsets, out):
    dataset, out = write_dataset(tmp_path / "set", layout, film, truth), out and tmp_path / out
    result = stereorig.label_categories(dataset, stereorig.CategorySettings(model), out)
    assert result.frames == dict.fromkeys(subsets, 1)
    stored = {
        each.subset for each in stereorig.find_datasets(dataset) if "categories" in each.frames[0].files
    }
    assert stored == set([] if out else subsets)
    predictions = write_predictions(tmp_path / "method", dataset, subsets[0], truth[0])
    settings = stereorig.EvaluationSettings(subset=subsets[0], categories=out)
    assert stereorig.evaluate(predictions, dataset, settings).scores[0].mr_percent == MR_PERCENT


def test_the_command_mends_a_missed_vehicle_and_evaluate_draws_the_radar(cli, film, truth, model, tmp_path):
    categories, vehicles = truth[0], vehicles_in(film, TURN)
    missed = np.where(max(vehicles, key=np.sum), Category.CONSTRUCTION, categories)
    dataset = write_dataset(tmp_path / "set", "stereorig", film, (missed, truth[1]), [None])
    write_predictions(tmp_path / "method", dataset, None, categories)
    (tmp_path / "boxes").mkdir()
    (tmp_path / f"boxes/{TURN:06d}.txt").write_text(
        "".join(kitti_line("Car", box_round(v)) for v in vehicles)
    )
    stereorig.label_categories(dataset, stereorig.CategorySettings(model))
    assert stereorig.evaluate(tmp_path / "method", dataset).scores[0].mr_percent["construction"] < 95

    given = "label", "categories", "set", "--model", model, "--boxes", "boxes", "--preview", "seen.png"
    assert "--overwrite" in cli(*given, cwd=tmp_path, status=2).stderr
    said = cli(*given, "--overwrite", "--json", cwd=tmp_path).json
    assert said["boxes"]["corrected"] == 1 and (tmp_path / "seen.png").exists()
    (scores,) = cli("evaluate", "method", "set", "--report", "r.html", "--json", cwd=tmp_path).json["results"]
    assert scores["mr_percent"] == pytest.approx(MR_PERCENT, abs=2)
    assert "MR: pixels within" in (tmp_path / "r.html").read_text()


def test_boxes_in_pixels_are_for_one_of_two_sizes(film, truth, model, tmp_path):
    dataset = write_dataset(tmp_path / "set", "drivingstereo", film, truth, ["test"])
    boxes = tmp_path / f"day-0_{TURN:010d}.txt"
    boxes.write_text(kitti_line("Car", (10, 10, 50, 50)))
    with pytest.raises(InputError, match="--subset"):
        stereorig.label_categories(dataset, stereorig.CategorySettings(model, boxes=boxes))


def test_real_datasets_as_they_are_unpacked(data, model, tmp_path):
    dataset = shutil.copytree(data / "stereo/drivingstereo", tmp_path / "set", copy_function=shutil.copyfile)
    dataset.chmod(0o700)
    stereorig.label_categories(dataset, stereorig.CategorySettings(model))
    for frame in stereorig.open_dataset(dataset, "test-half").frames:
        assert frame.ids("categories").shape == frame.disparity().shape
        assert "test-category-map/category-map-half-size/2018" in frame.files["categories"]
