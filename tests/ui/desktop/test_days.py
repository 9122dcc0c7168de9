"""The steps that join the pages into a day's work."""

from dataclasses import replace

import pytest

import stereorig
from rig.jobs.copying import copy_recording
from rig.remote.state import Health, Phase, State
from rig.settings.rig_file import load_rig, template
from rig.simulation.rigs import rig_to_try
from tests.labeling.scene.scenes import loose_scene, parallel_pair
from tests.rig.drives import drive
from ui.desktop.pages.calibrate.board_box import BoardBox
from ui.desktop.pages.live.sidebar import _verdict


def test_a_scene_is_labelled_exported_predicted_and_scored(operator, tmp_path):
    window = operator.window
    stereorig.save_calibration(parallel_pair(), tmp_path / "cal.json")
    window.open(loose_scene(tmp_path / "square"), "scene")
    operator.wait(lambda: window.replay.info)
    assert "with no calibration" in window.replay.description
    operator.will_answer(tmp_path / "cal.json", "A new one…", tmp_path / "set", "Test")
    operator.click("Label the replay…")
    operator.wait(lambda: window.scene.document)
    assert "square, frames 0-9, with cal.json" in window.replay.description
    operator.will_answer("Booster", tmp_path / "published")
    operator.click("Export…")
    operator.reads("Wrote square")
    assert stereorig.open_dataset(tmp_path / "published").subset == "test-balanced"

    operator.press("Ctrl+0")
    operator.will_answer(tmp_path / "<b>ours")
    operator.click("Predict…")
    operator.reads("Wrote the predictions")
    operator.press("Ctrl+Return")
    operator.wait(lambda: window.evaluate.result)
    assert "<b>ours" in window.evaluate.table.toPlainText()
    operator.will_answer(tmp_path / "scores.csv")
    operator.click("CSV…")
    operator.reads("scores.csv")
    assert "<b>ours,test-balanced,full,all" in (tmp_path / "scores.csv").read_text()
    operator.will_answer(tmp_path / "published")
    operator.click("Dataset…")
    assert not window.evaluate.methods.count() and not window.evaluate.result, "they were of another dataset"


def test_a_recording_is_judged_copied_checked_and_repaired(operator, tmp_path):
    drive(tmp_path, 0.3, mode="software", lidar=False, imu=None)
    (tmp_path / "usb").mkdir()
    operator.window.open_path(tmp_path / "drive")
    operator.reads("frame set")
    operator.will_answer(tmp_path / "usb")
    operator.click("Copy…")
    operator.reads("every checksum holds")
    (segment,) = (tmp_path / "usb/drive").glob("*.mcap")
    assert segment.read_bytes() == (tmp_path / "drive" / segment.name).read_bytes()
    with pytest.raises(stereorig.InputError, match="within it"):
        copy_recording(tmp_path / "drive", tmp_path / "drive/copy")

    segment.write_bytes(segment.read_bytes()[:-100])
    operator.window.open_path(tmp_path / "usb/drive")
    operator.click("Repair")
    operator.wait(lambda: not operator.window.replay.info.recording.journal.unfinished)


def test_a_simulated_board_never_passes_for_a_real_one(operator, tmp_path):
    box, path = BoardBox(operator.window.shell), tmp_path / "rig.toml"
    simulated = State(str(path), False, True, Phase.READY)
    box.setCurrentText("chessboard:9x6:33mm")
    real = str(box.chosen(None))
    for scene, side in (("lab", "40mm"), ("board", "100mm")):
        path.write_text(rig_to_try(scene).text)
        assert str(box.chosen(simulated)).endswith(side)
    assert str(box.chosen(replace(simulated, simulated=False))) == real


def test_set_up_edits_projectors_and_keeps_what_others_wrote_into_the_file(operator, tmp_path):
    (path := tmp_path / "rig.toml").write_text(template("lab"), newline="\r\n")
    page = operator.window.setup
    page.follow(path)
    operator.click("Set up")
    path.write_text(template("lab").replace("gain_db = 0", "gain_db = 3"))
    operator.click("Save")
    operator.reads("was changed by another program")
    for number in range(2, 7):
        page.projectors.screens[f"projector{number}"].clear()
    operator.click("Add a projector")
    operator.type(page.projectors.screens["projector7"], "HDMI-1")
    operator.type(page.projectors.lightings, "sun, lamp")
    operator.click("Save")
    rig = load_rig(path)
    assert {name: each.screen for name, each in rig.projectors.items()} == {
        "projector1": "1",
        "projector7": "HDMI-1",
    }
    assert (rig.exposure.gain_db, rig.capture.lightings) == (3, ("sun", "lamp"))


def test_a_recording_with_a_dead_camera_is_never_called_whole():
    state = State("", False, False, Phase.RECORDING, health=[Health("right", "failure", "Not connected", "")])
    assert _verdict(state) == ("failure", "Recording, with a fault: right.")


def test_the_board_is_printed_at_its_size(operator, tmp_path):
    operator.click("Calibrate")
    operator.type(operator.window.calibrate.board.lineEdit(), "chessboard:9x6:20mm")
    operator.will_answer(tmp_path / "board.pdf")
    operator.click("Print…")
    operator.reads("should measure 200 x 140 mm")
    assert (tmp_path / "board.pdf").read_bytes().startswith(b"%PDF")
