from functools import partial

import numpy as np
import pytest

import stereorig
from labeling.drive import job
from labeling.drive.judging.lessons import lesson
from labeling.drive.running import tuning


def scores(data, path):
    truth = stereorig.read_disparity(data / "kitti/stereo2015/training/disp_noc_0/000003_10.png")
    errors = np.abs(stereorig.read_disparity(path) - truth)
    known = np.isfinite(errors)
    return known.sum() / np.isfinite(truth).sum(), np.mean((errors <= np.maximum(3, 0.05 * truth))[known])


def test_guidenet_learns_from_its_own_labels_and_filters_again(data, kitti, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "_FEWEST_STEPS", 3)
    monkeypatch.setattr(tuning, "_STEPS_A_FRAME", 1)
    settings, out = stereorig.LabelSettings(2, 4, "net", stages=True), tmp_path / "out"
    label = partial(
        stereorig.label_drive, stereorig.open_recording(kitti), out, None, "59", settings, verify=False
    )

    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 1):
            raise stereorig.Cancelled

    with pytest.raises(stereorig.Cancelled):
        label(progress=interrupt)
    seen = []
    label(progress=lambda stage, done, _: seen.append((stage, done)))
    assert [done for stage, done in seen if stage == "Training"] == [1, 2]
    primary, secondary, ours = (
        scores(data, out / each / "0000000059.png")
        for each in ("stages/primary", "stages/secondary", "disparity")
    )
    assert primary != secondary and min(primary[1], secondary[1]) > 0.96 and ours[1] > 0.993 and ours[0] > 0.4
    stereorig.GuideNetwork(out / "guidenet.onnx")


@pytest.mark.parametrize("guide", ["net", "both"])
def test_without_torch_the_primary_filter_runs_and_says_so(data, kitti, tmp_path, monkeypatch, guide):
    monkeypatch.setattr(job, "can_train", lambda: False)
    settings, out = stereorig.LabelSettings(2, 4, guide), tmp_path / "out"
    dataset = stereorig.label_drive(stereorig.open_recording(kitti), out, None, "59", settings, verify=False)
    assert (
        "Only the primary filter ran" in dataset.summary["notes"][0] and not (out / "guidenet.onnx").exists()
    )
    assert scores(data, out / "disparity/0000000059.png")[1] > 0.993


def test_a_lesson_fills_the_gaps_between_labels_only_where_they_bear_the_guide_out():
    labels = np.full((40, 80), np.nan, np.float32)
    labels[::4, ::2] = 20
    guide = np.full(labels.shape, 20.5, np.float32)  # with the bias of a slightly yawed pair
    guide[:, 60:] = 30
    taught = lesson(labels, guide, (2, 4))
    assert (taught[:, :56] == 20).all()
    np.testing.assert_array_equal(taught[:38, 60:], labels[:38, 60:])
