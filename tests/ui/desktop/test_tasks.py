"""Whole tasks, by clicks and keys."""

import os
import signal
import threading
from dataclasses import replace

import numpy as np
import pytest
from PyQt5.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PyQt5.QtGui import QDropEvent

import stereorig
from calibration.calibration import Mount
from rig.settings.rig_file import load_rig
from tests.rig.drives import drive, fault, rig_text, true_ns

SMALL_RIG = {"mode": "software", "lidar": False, "imu": None}


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    window.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, data, Qt.LeftButton, Qt.NoModifier))


def go_live(operator, tmp_path, **options):
    (tmp_path / "rig.toml").write_text(rig_text(**SMALL_RIG | options))
    drop(operator.window, tmp_path / "rig.toml")
    operator.phase("ready")


def record(operator):
    if operator.window.link.state.failures:  # a busy machine can fail the check
        operator.will_answer("Record anyway")
    operator.click("Record")
    operator.wait(lambda: operator.window.link.state.frame_sets >= 3)


def test_set_up_check_record_stop_replay_and_export(operator, tmp_path):
    window = operator.window
    operator.click("New lab rig")
    window.setup.search.setCurrentText("pylon's emulator")
    operator.click("Find cameras")
    operator.wait(lambda: window.setup.cameras.roles)
    operator.type(window.setup.cameras.roles["0815-0003"].lineEdit(), "left")
    operator.type(window.setup.cameras.roles["0815-0001"].lineEdit(), "right")
    operator.will_answer(tmp_path / "my rig.toml")
    operator.click("Save and go live")
    operator.phase("ready")
    rig = load_rig(tmp_path / "my rig.toml")
    assert {name: c.serial for name, c in rig.cameras.items()} == {"left": "0815-0003", "right": "0815-0001"}
    assert "# a whole period of a 60 Hz projector or lamp" in rig.text
    assert any("0815-0003" in line[1] for line in window.live.sidebar.checks.lines)
    operator.wait(lambda: window.live.viewer.moment and len(window.live.viewer.moment.frame_set.images) == 2)

    record(operator)
    operator.press("1")
    operator.type(window.live.sidebar.exposure.boxes["time_us"], "2500\r")
    operator.wait(lambda: len(window.link.state.events) >= 3)
    sets = window.link.state.frame_sets
    operator.wait(lambda: window.link.state.frame_sets > sets + 3)
    operator.press("Ctrl+R")
    operator.reads("Recorded")
    operator.click("Replay", window.shell.notice)
    operator.wait(lambda: window.replay.viewer.moment)
    recording = window.replay.info.recording
    assert [text for _, text in window.replay.timeline.markers] == ["scene starts"]
    assert recording.journal.stamps["right"]["exposure_ns"][[0, -1]].tolist() == [16_667_000, 2_500_000]

    for key in ("Home", "Right", "I", "Right", "Right", "O"):
        operator.press(key)
    window.replay.format.setCurrentText("MCAP")
    operator.will_answer(tmp_path / "part.mcap")
    operator.click("Export…")
    operator.reads("Wrote 3 frame sets")
    exported = stereorig.open_recording(tmp_path / "part.mcap")
    assert np.array_equal(exported[0].images["left"], recording[1].images["left"])


def test_a_fault_sets_off_the_alarm_on_any_page(operator, tmp_path):
    go_live(operator, tmp_path)
    record(operator)
    window, sounds = operator.window, []
    operator.press("Esc")
    operator.press("Ctrl+1")
    window.shell.alarm.sound = lambda: sounds.append(1)
    os.kill(window.link.recorder.pid, signal.SIGKILL)
    operator.wait(lambda: "recorder has stopped" in window.shell.alarm.text.text())
    assert window.shell.alarm.isVisible() and sounds
    operator.reads("Recorded")
    operator.press("Esc")
    assert not window.shell.alarm.isVisible()


def test_a_no_go_is_listed_with_its_remedy_and_asks_before_recording(operator, tmp_path):
    go_live(operator, tmp_path, faults=[fault("unplugged", "right", 0, 1000)])
    window = operator.window
    level, text, remedy = window.live.sidebar.checks.lines[0]
    assert level == "failure" and "was not found" in text and "cable" in remedy
    assert [tile.shown[:3] for tile in window.live.tiles][1] == ("right", "failure", "Not connected")
    operator.will_answer("Cancel")
    operator.click("Record")
    assert not (tmp_path / "recordings").exists()
    record(operator)
    operator.wait(window.shell.alarm.isVisible)
    assert "right" in window.shell.alarm.text.text()


def test_closing_asks_and_a_new_window_takes_over(operator, tmp_path):
    go_live(operator, tmp_path)
    record(operator)
    window, out = operator.window, operator.window.link.state.out
    operator.will_answer("Cancel")
    assert not window.close()
    operator.will_answer("Keep recording")
    assert window.close()
    operator.window = second = type(window)()
    second.shell.alarm.audible = False
    second.show()
    second.rejoin()
    operator.phase("recording")
    assert second.link.state.out == out
    operator.will_answer("Stop recording")
    assert second.close()
    operator.wait(lambda: not stereorig.open_recording(out).journal.unfinished)
    assert "operator asked" in stereorig.open_recording(out).journal.events[-1].text


def test_calibrate_a_replay_exclude_a_view_save_and_export(operator, data, tmp_path):
    window, folder = operator.window, data / "boards/opencv-stereo"
    window.open([f"left={folder}/left*", f"right={folder}/right*"])
    operator.wait(lambda: window.replay.viewer.moment)
    operator.click("Calibrate")
    operator.type(window.calibrate.board.lineEdit(), "chessboard:7x5:25mm")
    operator.click("From the replay")
    operator.reads("9 x 6")
    operator.type(window.calibrate.board.lineEdit(), "chessboard:9x6:25mm")
    operator.click("From the replay")
    panel = window.calibrate.result
    operator.wait(lambda: panel.result)
    cameras, T_left_lidar = panel.result.calibration, np.eye(4)
    T_left_lidar[:3, 3] = 0.1, -0.3, 0.2
    lidar = Mount(kind="lidar", T_rig_sensor=T_left_lidar)
    window.replay.use_calibration(replace(cameras, sensors=cameras.sensors | {"lidar": lidar}))
    panel.tabs.setCurrentIndex(1)
    operator.qtbot.keyClick(panel.frames, Qt.Key_Down)
    operator.qtbot.keyClick(panel.frames, Qt.Key_Space)
    operator.click("Solve again")
    operator.wait(lambda: 2 not in panel.result.cameras["left"].frames)
    assert len(panel.result.cameras["left"].frames) == 12 and "left out" in panel.frames.item(1).text()
    assert panel.result.calibration.T("left", "lidar") == pytest.approx(T_left_lidar, abs=0.005), "it is kept"
    operator.click("Rectified")
    operator.wait(lambda: panel.grid.views and panel.grid.views["right"].picture.rectified)
    for kind, name in (("stereorig", "cal.json"), ("kalibr", "camchain.yaml")):
        panel.saving.format.setCurrentText(kind)
        operator.will_answer(tmp_path / name)
        operator.click("Save…")
        saved = stereorig.load_calibration(tmp_path / name)
        assert np.linalg.norm(saved.T(*saved.cameras)[:3, 3]) == pytest.approx(0.0832, abs=0.0005)


def test_live_calibration_takes_its_own_views_until_it_is_done(operator, tmp_path):
    window = operator.window
    operator.click("With a board")
    operator.wait(
        lambda: "calibrate" in vars(window) and window.calibrate.capturing.headline.text() == "Done"
    )
    capturing = window.calibrate.capturing
    assert capturing.chart.values and len(list(capturing.capture.folder.glob("left/*.png"))) >= 10
    operator.press("Ctrl+Return")
    operator.wait(lambda: window.calibrate.result.result)
    found = window.calibrate.result.result.calibration
    assert np.abs(found.T("left", "right") - window.link.calibration.T("left", "right")).max() < 1e-3
    operator.will_answer(tmp_path / "cal.json")
    operator.click("Save…")
    operator.click("Use it in the open rig")
    operator.wait(lambda: window.link.state and "belongs to" in str(window.link.state.findings))


def test_replay_plays_scrubs_and_explains_gaps(operator, tmp_path):
    done = drive(tmp_path, 3, faults=[fault("unplugged", "right", 4, 0.5)])
    window = operator.window
    drop(window, tmp_path / "drive")
    operator.wait(lambda: window.replay.viewer.moment)
    timeline, viewer = window.replay.timeline, window.replay.viewer
    operator.qtbot.mouseClick(
        timeline, Qt.LeftButton, pos=QPoint(round(timeline._x(timeline.times_s[16])), 40)
    )
    operator.wait(lambda: viewer.moment.frame_set.index == 16)
    assert (
        "right lacks" in timeline.toolTip()
        and viewer.moment.pictures["right"] == "No image in this frame set"
    )
    assert true_ns(viewer.moment.pictures["left"].values) == true_ns(done.recording[16].images["left"])
    before = viewer.cloud.grab().toImage()
    operator.qtbot.mouseDClick(viewer.grid.views["left"], Qt.LeftButton)
    viewer.cloud.pitch += 0.5
    assert viewer.grid.viewport.zoom > 1 and viewer.cloud.grab().toImage() != before
    window.replay.speed.setCurrentText("10 ×")
    operator.press("Space")
    operator.wait(lambda: viewer.moment.frame_set.index == len(done.recording) - 1)


def test_kitti_overlay_lies_where_its_calibration_puts_it(operator, data):
    window = operator.window
    window.open([str(data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync")])
    operator.wait(lambda: window.replay.viewer.moment)
    for key in "LRCF":
        operator.press(key)
    operator.wait(lambda: (p := window.replay.viewer.moment.pictures["left"]).dots and p.rectified)
    moment, calibration = window.replay.viewer.moment, window.replay.calibration
    seen = (
        np.column_stack([moment.points, np.ones(len(moment.points))]) @ calibration.T("left", "lidar")[:3].T
    )
    pixels = (seen @ calibration.cameras["left"].K.T)[seen[:, 2] > 0.3]
    pixels, depths_m = pixels[:, :2] / pixels[:, 2:], pixels[:, 2]
    inside = ((pixels >= 0) & (pixels < (1242, 375))).all(axis=1)
    pixels = pixels[inside]
    assert moment.pictures["left"].dots[0].mean(axis=0) == pytest.approx(pixels.mean(axis=0), abs=0.5)
    operator.press("D")
    operator.wait(lambda: "depth of left" in window.replay.viewer.moment.pictures)
    x, y = pixels.astype(int).T
    ratios = window.replay.viewer.moment.pictures["depth of left"].values[y, x] / depths_m[inside]
    assert np.isfinite(ratios).mean() > 0.5 and np.nanmedian(np.abs(ratios - 1)) < 0.05
    for _ in ("light", "dark"):
        operator.press("Ctrl+T")
        for page in range(1, 6):
            operator.press(f"Ctrl+{page}")
            assert window.grab().size() == window.size()
            assert window.minimumSizeHint().width() <= 1366 and window.minimumSizeHint().height() <= 690


def test_errors_are_messages_in_plain_text_and_jobs_can_be_cancelled(operator, tmp_path):
    window = operator.window
    (tmp_path / "<b>x.toml").write_text("[triger]")
    drop(window, tmp_path / "<b>x.toml")
    operator.reads("<b>x.toml: `triger` is not a known key")
    assert window.shell.notice.text.textFormat() == Qt.PlainText
    operator.click("Dismiss")
    drop(window, tmp_path)
    operator.reads(str(tmp_path))
    operator.click("Dismiss")

    def endless(progress):
        while not threading.Event().wait(0.01):
            progress("Working", 1, 2)

    window.shell.run("Waiting", endless, print)
    operator.click("Cancel")
    operator.reads("Cancelled")


def test_editing_a_rig_changes_only_what_was_changed(operator, tmp_path, cli):
    cli("init", "vehicle", path := tmp_path / "rig.toml")
    before, page = path.read_text(), operator.window.setup
    page.edit(path)
    operator.click("Set up")
    operator.click("Save")
    assert path.read_text() == before
    operator.type(page.cameras.roles["00000001"].lineEdit(), "right")
    operator.type(page.cameras.roles["00000002"].lineEdit(), "left")
    page.imu.setCurrentText("Ethernet")
    operator.qtbot.keyClick(page.compact, Qt.Key_Space)
    operator.click("Save")
    rig = load_rig(path)
    assert (rig.cameras["left"].serial, rig.imus["imu"].port, rig.recording.images) == (
        "00000002",
        3000,
        "compact",
    )
    comments = [line.partition("#")[2] for line in before.splitlines() if "serial_port" not in line]
    assert all(comment in rig.text for comment in comments)
