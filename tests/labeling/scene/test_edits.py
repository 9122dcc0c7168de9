import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

import stereorig
from foundation.errors import InputError
from labeling.scene.editing.edits import Edits, load_edits, save_edits
from labeling.scene.editing.history import History
from labeling.scene.editing.shades import shade_of, shades_of, sigma_of
from tests.labeling.scene.scenes import SQUARE_PX, label, parallel_pair
from tests.rig.capture.labs import command

BOX = np.array([[90.0, 40], [110, 40], [110, 60], [90, 60]])


def edited(scene):
    history = History(Edits.none(scene.pair.left))
    history.fill("removed", BOX, 255)
    history.stroke("materials", np.array([[20.0, 10], [60, 10]]), 5, 3)
    history.set_planes((np.add(BOX, (40, 30)),))
    history.limit_sigma(0.2)
    return history


def test_each_step_is_undone_and_redone(scene):
    history, states = edited(scene), []
    while history.can_undo:
        states.append(history.edits.checksum)
        history.undo()
    assert len(set(states)) == 4 and history.edits.checksum == Edits.none(scene.pair.left).checksum
    for state in reversed(states):
        history.redo()
        assert history.edits.checksum == state
    history.undo()
    history.fill("materials", BOX + 1e9, 1)
    assert history.can_redo, "a step that changes nothing is none"
    history.fill("materials", BOX, 1)
    assert not history.can_redo


def test_edits_reach_both_views_and_survive_a_new_run(scene, patterns):
    before, computed = scene.labels(), (scene.computed / "left_mean.npy").read_bytes()
    save_edits(edited(scene).edits, scene.edits)
    for again in (
        lambda: stereorig.apply_edits(scene.out, scene.name),
        lambda: label(patterns, scene.out, overwrite=True),
    ):
        summary, (frame,) = again().summary, stereorig.open_dataset(scene.out).frames
        assert np.isnan(frame.disparity()[40:61, 90:111]).all() and np.isfinite(frame.disparity()[35, 100])
        assert np.isnan(frame.right_disparity()[41:60, 91 - SQUARE_PX : 110 - SQUARE_PX]).all()
        assert frame.materials()[10, 40] == 3 and not frame.non_occluded()[50, 100] and frame.images()
        assert summary["planes"]["drawn"] and summary["edited_max_sigma_px"] == 0.2
        assert summary["edits_checksum"] == load_edits(scene.edits, scene.pair.left).checksum
        assert (scene.computed / "left_mean.npy").read_bytes() == computed
    save_edits(Edits.none(scene.pair.left), scene.edits)
    np.testing.assert_array_equal(stereorig.apply_edits(scene.out, scene.name).labels(), before)


def test_edits_follow_their_surfaces_into_a_new_rectification(scene):
    save_edits(edited(scene).edits, scene.edits)
    P = scene.pair.left.P.copy()
    P[0, 2] += 7
    edits = load_edits(scene.edits, replace(scene.pair.left, P=P))
    assert cv2.boundingRect(edits.removed) == (97, 40, 21, 21)
    np.testing.assert_allclose(edits.planes[0], np.add(BOX, (47, 30)), atol=1e-6)


def test_masks_from_a_painting_program_are_taken_and_its_files_kept(scene):
    scene.edits.mkdir(parents=True)
    painted = np.zeros((96, 160, 4), np.uint8)
    painted[..., 3], painted[:10, :, 2] = 255, 200
    cv2.imwrite(str(scene.edits / "removed.png"), painted)
    (scene.edits / "work.xcf").write_bytes(b"layers")
    edits = load_edits(scene.edits, scene.pair.left)
    assert cv2.boundingRect(edits.removed) == (0, 0, 160, 10)
    save_edits(edits, scene.edits)
    assert (scene.edits / "work.xcf").read_bytes() == b"layers"


def test_unusable_edits_stop_a_new_run_before_it_changes_anything(scene, patterns):
    before = (scene.folders[0] / "disp_00.npy").stat().st_mtime_ns
    for name, content, words in (
        ("materials.png", cv2.imencode(".png", np.full((96, 160), 9, np.uint8))[1], "0 to 3"),
        ("materials.png", cv2.imencode(".png", np.zeros((48, 80), np.uint8))[1], "160 x 96"),
        ("edits.json", b"{", "damaged"),
        ("edits.json", json.dumps({"version": 1, "P": [1]}).encode(), "damaged"),
        ("edits.json", json.dumps({"version": 2}).encode(), "version 2"),
    ):
        save_edits(edited(scene).edits, scene.edits)
        (scene.edits / name).write_bytes(content)
        with pytest.raises(InputError, match=words):
            label(patterns, scene.out, parallel_pair(), overwrite=True)
    assert (scene.folders[0] / "disp_00.npy").stat().st_mtime_ns == before


def test_the_editors_limit_removes_what_it_shows(scene):
    estimate = scene.estimate()
    limit = shade_of(np.sqrt(np.nanmedian(estimate.variance)))
    shown = np.isfinite(estimate.variance) & (shades_of(estimate) <= limit)
    assert np.mean(shown != (estimate.variance <= sigma_of(limit) ** 2)) < 1e-3


def test_a_mask_on_a_transparent_ground_in_any_letter_case(scene):
    scene.edits.mkdir(parents=True)
    painted = np.full((96, 160, 4), 255, np.uint8)
    painted[10:, :, 3] = 0
    cv2.imwrite(str(scene.edits / "Removed.PNG"), painted)
    assert cv2.boundingRect(load_edits(scene.edits, scene.pair.left).removed) == (0, 0, 160, 10)
    cv2.imwrite(str(scene.edits / "Removed.PNG"), painted * np.uint8([0, 0, 0, 1]))
    with pytest.raises(InputError, match="Paint in white"):
        load_edits(scene.edits, scene.pair.left)
    save_edits(Edits.none(scene.pair.left), scene.edits)
    assert not (scene.edits / "Removed.PNG").exists()


def test_edits_of_another_capture_are_pointed_out(scene, patterns):
    save_edits(edited(scene).edits, scene.edits)
    replace(scene, summary=scene.summary | {"capture_id": "yesterday"}).keep_summary(scene.computed)
    assert "another capture" in " ".join(label(patterns, scene.out, overwrite=True).summary["notes"])


@pytest.mark.parametrize("layout", ["booster", "middlebury"])
def test_an_export_has_the_saved_edits_and_can_be_predicted_and_scored(scene, tmp_path, layout):
    save_edits(edited(scene).edits, scene.edits)
    command("label", "export", scene.out, out := tmp_path / "out", "--layout", layout)
    (frame,) = (dataset := stereorig.open_dataset(out)).frames
    assert dataset.layout == layout and len(list(out.iterdir())) == 1
    assert np.isnan(frame.disparity()[50, 100]) and frame.depth_m()[35, 100] == pytest.approx(20 / 24, 0.01)
    command("predict", out, tmp_path / "ours")
    scored = stereorig.evaluate(tmp_path / "ours", out)
    assert scored.scores[0].regions["all"]["pixels"] == np.isfinite(frame.disparity()).sum()
    assert "not in its labels yet" in " ".join(stereorig.evaluate(tmp_path / "ours", scene.out).notes)
    with pytest.raises(InputError, match="is within"):
        stereorig.export_scenes(scene.out, scene.out / "published")


def test_a_full_disk_leaves_labels_and_estimates_of_one_run(scene, patterns, monkeypatch):
    def fail(self, folder):
        raise OSError(28, "No space left on device")

    before = scene.labels()
    monkeypatch.setattr(type(scene), "keep_summary", fail)
    with pytest.raises(OSError, match="No space"):
        label(patterns, scene.out, frames="0-3", overwrite=True)
    np.testing.assert_array_equal(scene.labels(), before)
