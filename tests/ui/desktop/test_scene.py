import numpy as np
import pytest
from PyQt5.QtCore import QEvent, QPointF, Qt
from PyQt5.QtGui import QMouseEvent
from PyQt5.QtWidgets import QApplication

import stereorig
from tests.labeling.scene.scenes import SQUARE_PX, label, loose_scene, parallel_pair

BOX = np.array([[90.0, 40], [110, 40], [110, 60], [90, 60]])


def drag(view, places, keys=Qt.NoModifier):
    kinds = QEvent.MouseButtonPress, *[QEvent.MouseMove] * (len(places) - 1), QEvent.MouseButtonRelease
    for kind, place in zip(kinds, [*places, places[-1]], strict=True):
        held = Qt.NoButton if kind == QEvent.MouseButtonRelease else Qt.LeftButton
        QApplication.sendEvent(view, QMouseEvent(kind, QPointF(*place), Qt.LeftButton, held, keys))


@pytest.fixture
def patterns(tmp_path):
    return loose_scene(tmp_path / "square")


@pytest.fixture
def page(operator, patterns, tmp_path):
    label(patterns, tmp_path / "out", split="train")
    operator.window.open_path(tmp_path / "out")
    operator.wait(lambda: operator.window.scene.document)
    return operator.window.scene


def test_clean_paint_undo_and_apply(operator, page, tmp_path):
    assert "up to date" in page.state.text()
    operator.press("L")
    corners = np.column_stack([BOX, np.full(4, SQUARE_PX), np.ones(4)]) @ page.cloud.camera().T
    drag(page.cloud, corners[:, :2] / corners[:, 2:])
    removed = page.document.edits.removed
    assert removed[42:59, 92:109].all() and not removed[30:38, 80:120].any(), (
        "the cloud's lasso is in the image"
    )
    drag(page.image, page.image._to_screen(BOX / 2 + (50, 25)), Qt.ShiftModifier)
    assert not removed[50, 100]
    operator.press("Ctrl+Z")
    assert removed[50, 100]

    for key in "P2":
        operator.press(key)
    for corner in page.image._to_screen(BOX - (70, 0)):
        drag(page.image, [corner])
    operator.press("Return")
    for key in "B3":
        operator.press(key)
    drag(page.image, page.image._to_screen(np.array([[130.0, 80], [150, 80]])))
    page.limit.setValue(200)
    operator.wait(lambda: "Edits saved" in page.state.text() and page.document.is_sifted)
    assert not stereorig.open_dataset(tmp_path / "out").frames[0].materials().any()

    document = page.document
    page.open(tmp_path / "out")
    operator.wait(lambda: page.document is not document)
    assert "Apply writes" in page.state.text() and page.limit.value() == 200
    operator.click("Apply")
    operator.wait(lambda: "up to date" in page.state.text())
    (frame,) = stereorig.open_dataset(tmp_path / "out").frames
    shades, kept = page.document.shades, page.document.edits.removed == 0
    np.testing.assert_array_equal((shades > 0) & (shades <= 200) & kept, np.isfinite(frame.disparity()))
    assert np.isnan(frame.disparity()[50, 100])
    assert [frame.materials()[at] for at in ((50, 30), (80, 140), (10, 10))] == [2, 3, 0]


def test_closing_saves_and_a_failure_to_save_is_told(operator, page, tmp_path):
    operator.press("B")
    drag(page.image, page.image._to_screen(BOX))
    (tmp_path / "out/edits").touch()
    assert not page.save_now() and operator.window.shell.notice.symbol.name == "failure"
    operator.will_answer("Cancel")
    assert not operator.window.close(), "closing would lose them"
    (tmp_path / "out/edits").unlink()
    operator.window.close()
    assert stereorig.apply_edits(tmp_path / "out", "square").summary["materials"][3] > 0


def test_labelling_again_asks_and_keeps_the_split_and_the_edits(operator, page, patterns, tmp_path):
    window, document = operator.window, page.document
    operator.press("B")
    drag(page.image, page.image._to_screen(BOX))
    window.open(patterns)
    operator.wait(lambda: window.replay.info)
    window.replay.use_calibration(parallel_pair())
    operator.click("Scene")
    operator.will_answer("The open one", "Label it again")
    operator.click("Label the replay…")
    operator.wait(lambda: page.document is not document)
    assert page.document.scene.split == "train" and page.document.scene.summary["materials"][3] > 0
