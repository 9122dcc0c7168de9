"""Setting up, recording and replaying."""

import shutil
from functools import partial
from pathlib import Path

from benchmarks.everything.window.steps import after, click, on_page, opening, opening_a_copy, until


def _page(name):
    return lambda desk: partial(desk.window.go, name)


def _every_page(desk):
    return lambda: [desk.step(partial(desk.window.go, name)) for name in desk.window.tabs]


def _new(kind):
    return after(_page("start"), click(kind))


def _find_cameras(desk):
    desk.window.setup.search.setCurrentText("pylon's emulator")
    return desk.clicking("Find cameras")


def _is_ready(window):
    return window.link.state and window.link.state.phase == "ready"


def _live(action):
    return after(_open_rig, action, lambda desk: _is_ready(desk.window))


_open_rig = until(
    lambda desk: partial(desk.window.open_rig, Path(shutil.copy(desk.given / "rig.toml", "."))), _is_ready
)
_record = until(lambda desk: desk.window.live.sidebar.record.click, lambda w: w.link.state.frame_sets >= 13)
_stop = until(lambda desk: desk.window.live.sidebar.record.click, _is_ready)


def _recording(action):
    return after(
        _live(_record), action, lambda desk: desk.window.link.state and desk.window.link.state.recording
    )


def _on_tab(title, action):
    def prepare(desk):
        desk.show_tab(desk.window.live.sidebar.tabs, title)
        return action(desk)

    return _live(prepare)


_check_again = until(until(click("Check again"), lambda window: not _is_ready(window)), _is_ready)


def _scrub(desk):
    timeline = desk.replay().timeline
    return partial(timeline.scrubbed.emit, len(timeline.times_s) * 2 // 3)


def _play(desk):
    page = desk.replay()
    desk.step(partial(page.go_to, len(page.timeline.times_s) - 11))
    return lambda: (
        page.play.click(),
        desk.wait(lambda: page.timeline.index == len(page.timeline.times_s) - 1),
    )


_in_replay = partial(on_page, "replay")
SITTINGS = [
    (
        "",
        {
            "New vehicle rig": _new("New vehicle rig"),
            "Save the rig": after(_new("New vehicle rig"), click("Save", "rig.toml")),
            "Add a projector": after(_new("New lab rig"), click("Add a projector")),
            "Find cameras": after(_new("New lab rig"), _find_cameras),
            "every page": _every_page,
            "theme": lambda desk: partial(desk.window.set_theme, "light"),
        },
    ),
    (
        "vehicle",
        {
            "open a rig": _open_rig,
            "Keep the exposure": _on_tab("Exposure", click("Keep in the rig file")),
            "Check again": _on_tab("Checks", _check_again),
            "Record": _live(_record),
            "Mark": _recording(click("Mark")),
            "Stop": _recording(_stop),
        },
    ),
    (
        "log",
        {
            "open a long recording": opening("recording"),
            "recording's Report": _in_replay("Report…", "log.html"),
        },
    ),
    ("cut", {"Repair": after(opening_a_copy("recording"), click("Repair"))}),
    (
        "drive",
        {
            "open a drive": opening("recording"),
            "scrub": _scrub,
            "step": lambda desk: (desk.replay(), partial(desk.press, "Left"))[1],
            "another calibration": lambda desk: _in_replay("Calibration…", desk.given / "rig.json")(desk),
            **{
                text: _in_replay(text) for text in ("Rectified", "LiDAR", "Depth", "Clipping", "Focus", "Fit")
            },
            "Play for 1 s": _play,
            "Check files": _in_replay("Check files"),
            "Copy": _in_replay("Copy…", "."),
            "Export": _in_replay("Export…", "export"),
            **{text: _in_replay(text) for text in ("Out", "In")},
        },
    ),
]
