import stereorig
from tests.rig.capture.labs import fault, lab_rig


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
