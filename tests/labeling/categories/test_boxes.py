import json

import numpy as np
import pytest

import stereorig
from foundation.errors import InputError, Refusal
from tests.labeling.categories.segmenters import kitti_line
from tests.labeling.datasets.files import put

GROUND, WALL, VEHICLE, HUMAN, NONE = 0, 2, 3, 4, 255
CAR, PERSON, BARE_WALL = (20, 50, 80, 90), (120, 40, 140, 90), (170, 10, 210, 40)


def at(edges):
    return np.s_[edges[1] : edges[3], edges[0] : edges[2]]


# A car and a person stand on the road before a wall, and every other column has a disparity.
TRUTH = np.full((120, 240), GROUND, np.uint8)
DISPARITY = np.repeat(np.maximum(np.arange(120.0) - 60, 10)[:, None], 240, axis=1)
TRUTH[:70], TRUTH[at(CAR)], TRUTH[at(PERSON)] = WALL, VEHICLE, HUMAN
TRUTH[50:56, 20:30] = WALL  # a corner of the box that the car does not fill
DISPARITY[TRUTH >= VEHICLE], DISPARITY[:, ::2] = 30, np.nan
BOTH = kitti_line("Car", CAR) + kitti_line("Pedestrian", PERSON)


def changed(edges, category):
    given = TRUTH.copy()
    given[at(edges)] = category
    return given


@pytest.fixture
def refined(tmp_path):
    def run(given, text, name="000000_10.txt", disparity=DISPARITY, **settings):
        put(tmp_path / "k/disp_occ_0/000000_10.png", np.nan_to_num(disparity))
        maps, boxes = put(tmp_path / "000000_10.png", given), tmp_path / name
        boxes.write_bytes(text.encode())
        settings = stereorig.CategorySettings(maps=maps, category_ids="ours", boxes=boxes, **settings)
        result = stereorig.label_categories(tmp_path / "k", settings, overwrite=True)
        return stereorig.open_dataset(tmp_path / "k").frames[0].ids("categories"), result

    return run


def test_a_true_segmentation_survives_a_false_box_and_a_hidden_person(refined):
    behind_the_car = kitti_line("Pedestrian", (45, 55, 57, 85))
    stored, result = refined(TRUTH, BOTH + kitti_line("Van", BARE_WALL) + behind_the_car)
    assert np.array_equal(stored, TRUTH)
    assert result.boxes == {"confirmed": 2, "corrected": 0, "disputed": 2}


@pytest.mark.parametrize(("edges", "category"), [(CAR, VEHICLE), (PERSON, HUMAN)])
def test_a_missed_object_is_outlined_by_its_disparity(refined, edges, category):
    stored, _ = refined(changed(edges, WALL), BOTH)
    assert (TRUTH[stored == category] == category).all()
    assert (stored[(category == TRUTH) & np.isfinite(DISPARITY)] == category).mean() > 0.85


def test_a_person_taken_for_a_vehicle_is_renamed(refined):
    assert np.array_equal(refined(changed(PERSON, VEHICLE), BOTH)[0], TRUTH)


def test_a_person_is_cut_out_of_the_vehicle_behind(refined):
    person, disparity = (40, 52, 54, 90), DISPARITY.copy()
    disparity[at(person)] = 45
    stored, _ = refined(TRUTH, BOTH + kitti_line("Pedestrian", person), disparity=disparity)
    assert np.array_equal(stored[:84], changed(person, HUMAN)[:84])


def test_a_vehicle_outside_every_box_loses_its_label(refined):
    given = changed(BARE_WALL, VEHICLE)
    assert np.array_equal(
        refined(given, BOTH + kitti_line("Car", BARE_WALL, 0.3))[0], changed(BARE_WALL, NONE)
    )
    assert np.array_equal(refined(given, BOTH + kitti_line("Car", BARE_WALL, 0.3), min_score=0.2)[0], given)
    assert np.array_equal(refined(given, BOTH + kitti_line("DontCare", BARE_WALL))[0], given)


def test_a_detector_of_cars_leaves_people_alone(refined):
    stored, result = refined(TRUTH, "\ufeff" + (kitti_line("CAR", CAR) + "\n").replace("\n", "\r\n"))
    assert np.array_equal(stored, TRUTH) and result.boxes["confirmed"] == 1


def coco(scale=1):
    boxes = [
        {"image_id": 7, "category_id": kind, "bbox": [scale * each for each in (x, y, right - x, bottom - y)]}
        for kind, (x, y, right, bottom) in ((3, CAR), (1, PERSON), (10, BARE_WALL))
    ]
    names = {1: "person", 3: "car", 10: "traffic light"}
    return {
        "images": [{"id": 7, "file_name": "a\\000000_10.jpg", "width": 240 * scale, "height": 120 * scale}],
        "categories": [{"id": kind, "name": name} for kind, name in names.items()],
        "annotations": boxes,
    }


def test_coco_at_another_size_and_as_a_list_of_results(refined, tmp_path):
    given, document = changed(PERSON, VEHICLE), coco(scale=2)
    stored, result = refined(given, json.dumps(document), "boxes.JSON")
    assert np.array_equal(stored, TRUTH) and "traffic light" in result.notes[0]
    results = json.dumps([each | {"score": 0.9} for each in document.pop("annotations")])
    (tmp_path / "index.json").write_text(json.dumps(document))
    assert np.array_equal(refined(given, results, "r.json", box_index=tmp_path / "index.json")[0], TRUTH)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("000000.txt", BOTH + "2 0.5 0.5 0.1 0.1", "000000.txt .* Line 3"),
        ("000000.txt", BOTH.replace(".", ","), "decimal points"),
        ("000000.txt", kitti_line("Car", (80, 50, 20, 90)), "no size"),
        ("000000.txt", kitti_line("Car", (0.1, 0.2, 0.4, 0.6)), "shares of the image"),
        ("000000.txt", kitti_line("Car", (300, 50, 400, 90)), "outside its image"),
        ("000000.txt", kitti_line("Auto", CAR), "no vehicle or person .* Auto"),
        ("000001.txt", BOTH, "named after a frame"),
        ("b.json", json.dumps(coco()["annotations"]), "--box-index"),
        ("b.json", json.dumps(coco() | {"categories": []}), "category_id 3"),
        ("b.json", json.dumps(coco() | {"images": coco()["images"] * 2}), "same id"),
        ("b.json", json.dumps(coco()).replace("240", "120"), "120 x 120"),
        ("b.json", json.dumps(coco()).replace("bbox", "box"), "annotations.0.bbox"),
        ("b.json", json.dumps(coco())[:-9], "Invalid JSON"),
    ],
    ids=range(13),
)
def test_bad_boxes_are_refused(refined, name, text, said):
    with pytest.raises(InputError, match=said):
        refined(TRUTH, text, name)


def test_boxes_of_other_images_are_refused(refined, tmp_path):
    with pytest.raises(Refusal, match="only 0 of the 10 boxes"):
        refined(TRUTH, kitti_line("Car", BARE_WALL) * 10)
    assert [each.name for each in (tmp_path / "k").iterdir()] == ["disp_occ_0"]
