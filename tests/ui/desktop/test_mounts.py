"""The Mounts page, by clicks and keys."""

import numpy as np
import pytest

import stereorig
from calibration.mounting.result import Change
from tests.ui.desktop.test_tasks import drop


def dots(operator):
    page = operator.window.mounts
    operator.wait(lambda: not page._worker.busy)
    return page.grid.views["left"].picture.dots[0]


def test_nudge_verify_and_save_the_correction(operator, data, tmp_path):
    window = operator.window
    drop(window, data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync")
    operator.wait(lambda: window.replay.viewer.moment)
    operator.click("Mounts")
    page, own = window.mounts, window.replay.calibration
    untouched = dots(operator)
    for key in ("Shift+W", "Shift+W", "S"):
        operator.press(key)
    assert Change.between(own, page.calibration, "lidar").angle_deg == pytest.approx(0.95)
    assert np.median(dots(operator)[:, 1]) < np.median(untouched[:, 1]) - 5
    operator.press("B")
    assert np.array_equal(dots(operator), untouched)

    operator.click("Run")
    operator.wait(lambda: page.outcome)
    assert "'lidar' has turned" in page.verdict.text()
    operator.will_answer(tmp_path / "corrected.json")
    operator.click("Save…")
    operator.reads("Wrote")
    assert (
        Change.between(own, stereorig.load_calibration(tmp_path / "corrected.json"), "lidar").angle_deg < 0.2
    )
    corrected = page.calibration
    operator.click("Revert")
    assert page.calibration is own and np.array_equal(dots(operator), untouched)
    operator.click("Use it in the replay")
    assert np.array_equal(window.replay.calibration.T("left", "lidar"), corrected.T("left", "lidar"))


def test_a_job_that_the_source_cannot_serve_is_not_offered(operator, data):
    window = operator.window
    drop(window, data / "kitti/raw/2011_09_30/2011_09_30_drive_0027_sync")
    operator.wait(lambda: window.replay.viewer.moment)
    operator.click("Mounts")
    tasks = window.mounts.tasks
    assert not tasks.run.isEnabled()
    tasks.tabs.setCurrentIndex(3)
    operator.click("Run")
    operator.wait(lambda: "holds no LiDAR scans" in window.shell.notice.text.text())
    operator.will_answer(data / "kitti/lidar-odometry/07.txt")
    operator.click("LiDAR poses…")
    operator.click("Run")
    operator.wait(lambda: window.mounts.outcome)
    assert "held as given: height" in window.mounts.facts.lines[0][2]
