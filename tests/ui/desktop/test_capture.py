import numpy as np
import pytest

import stereorig
from tests.labeling.scene.scenes import parallel_pair
from tests.rig.capture.labs import coded_board, fault, lab_rig


def test_a_scene_from_the_first_shot_to_the_replay(operator, tmp_path):
    window, out = operator.window, tmp_path / "vase"
    operator.click("Capture")
    page = window.capture
    operator.will_answer(lab_rig(tmp_path).path, out)
    operator.click("A scene…")
    operator.wait(lambda: "left" in page.grid.views)
    operator.click("Take passive shot")
    operator.wait(lambda: page.lighting.currentText() == "lamp")
    operator.click("Take passive shot")
    operator.click("Review")
    operator.wait(lambda: len(page.findings.lines) == 3)
    operator.will_answer("Begin painting")
    operator.click("Begin painting")
    operator.wait(lambda: page.sitting.state.painted)
    operator.will_answer("Cancel")
    operator.click("Drop")
    operator.click("Check")
    operator.click("Take textured shots")
    operator.click("Finish")
    operator.wait(lambda: page.sitting is None)
    assert "ready for" in window.shell.notice.text.text()
    shots = stereorig.scene_shots(stereorig.open_recording(out))
    assert list(shots.passive) == ["ceiling", "lamp"] and len(shots.textured) == 4 and shots.painted
    operator.click("Label it")
    operator.wait(lambda: window.replay.info)
    assert window.scene.isVisible()


def test_a_projector_s_fault_ends_the_capture_and_keeps_its_shots(operator, tmp_path):
    operator.click("Capture")
    page = operator.window.capture
    page.hide()  # previews would move the virtual clock on
    page.open(lab_rig(tmp_path, [fault("frozen", "p2", start_s=10)]).path, tmp_path / "out", "scene")
    operator.wait(lambda: page.sitting)
    page.show()
    operator.click("Take passive shot")
    operator.click("Take textured shots")
    operator.reads("What was shot is kept")
    assert page.sitting is None
    assert stereorig.scene_shots(stereorig.open_recording(tmp_path / "out")).passive


def test_a_capture_goes_on_despite_a_failed_check_when_told_to_and_is_resumed(operator, tmp_path):
    stereorig.save_calibration(parallel_pair(), tmp_path / "other.json")
    rig, out = lab_rig(tmp_path, top='calibration = "other.json"\n'), tmp_path / "pairs"
    operator.click("Capture")
    page = operator.window.capture
    page.open(rig.path, out, "unlabelled")
    for count in (1, 2):
        operator.click("Capture anyway")
        operator.click("Take pair")
        operator.click("Finish")
        operator.reads(f"holds {count} ")
        if count == 1:
            operator.will_answer(out)
            operator.click("Resume…")
    recording = stereorig.open_recording(out)
    assert len(stereorig.scene_shots(recording).passive) == 2 and recording.journal.manifest.overridden


def test_gray_codes_add_a_projector_to_the_replay_s_calibration(operator, tmp_path, tmp_path_factory):
    folder, lab, _ = coded_board(tmp_path_factory.getbasetemp())
    window = operator.window
    window.open_path(folder / "codes", "calibrate")
    operator.wait(lambda: window.replay.info)
    window.replay.use_calibration(lab.calibration)
    operator.click("From the replay")
    panel = window.calibrate.result
    operator.wait(lambda: panel.result and panel.grid.views)
    assert panel.frames.item(3).text().startswith("pose 4")
    operator.will_answer(tmp_path / "all.json")
    operator.click("Save…")
    operator.click("Use it in the replay")
    found = window.replay.calibration
    assert pytest.approx(lab.projectors["p1"].K, abs=3) == found.projectors["p1"].K
    assert np.allclose(found.T("left", "right"), lab.calibration.T("left", "right"), rtol=0, atol=1e-12)
