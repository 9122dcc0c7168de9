from foundation.progress import compilation
from ui.desktop.widgets.bars import JobBar


def test_the_bar_tells_of_compiling_even_with_no_job(qtbot, monkeypatch):
    qtbot.addWidget(bar := JobBar())
    monkeypatch.setattr(compilation, "depth", 1)
    qtbot.waitUntil(bar.isVisible, timeout=60_000)
    assert bar._text.text().startswith("Compiling") and not bar.cancel.isVisible()
    compilation.depth = 0
    qtbot.waitUntil(bar.isHidden, timeout=60_000)
