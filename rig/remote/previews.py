"""The recorder's newest frame set, as the sensors gave it. The window does all the decoding."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rig.recorder.live_rig import LiveRig
from rig.remote.wire import Message


def describe_rig(live: LiveRig, known_key: int | None) -> dict[str, Any] | None:
    """What is needed to decode previews; None if the window has it."""
    manifest, files = live.description
    key = hash((repr(manifest.cameras), repr(manifest.lidars), *files.values()))
    if key == known_key:
        return None
    texts = {name: data.decode() for name, data in files.items() if not name.endswith(".pfs")}
    return {"key": key, "manifest": asdict(manifest), "files": texts}


def pack_preview(live: LiveRig, after_ns: int) -> Message:
    """Empty if there is nothing newer than `after_ns`."""
    time_ns, arrays = _newest_set(live) if live.cameras else (0, {})
    scans = {task.name: task.latest for task in live.lidars if task.latest and not task.silent}
    if not arrays:  # with no pictures to wait for, the rest comes ten times a second
        time_ns = live.clock.now() // 100_000_000 * 100_000_000
    if time_ns == after_ns:
        return {}, {}
    for name, (rows, times_ns) in scans.items():
        arrays |= {f"{name}/packets": rows, f"{name}/times_ns": times_ns}
    arrays |= {f"{task.name}/ncom": task.recent.view(np.uint8) for task in live.imus if not task.silent}
    return {"time_ns": time_ns}, arrays


def _newest_set(live: LiveRig) -> tuple[int, dict[str, np.ndarray]]:
    """The newest exposure that every working camera has delivered, so that a pair is a true pair."""
    period_ns = live.rig.trigger.period_ns
    recent = {task.name: list(task.recent.copy()) for task in live.cameras}
    fresh_ns = live.clock.now() - 10**9 - 2 * period_ns
    recent = {name: frames for name, frames in recent.items() if frames and frames[-1][0] > fresh_ns}
    newest_ns = max((frames[-1][0] for frames in recent.values()), default=0)
    prompt_ns = [frames[-1][0] for frames in recent.values() if newest_ns - frames[-1][0] < 1.5 * period_ns]
    wanted_ns = min(prompt_ns, default=0)
    chosen = {
        name: frame
        for name, frames in recent.items()
        for frame in frames
        if abs(frame[0] - wanted_ns) < period_ns / 3
    }
    return next(iter(chosen.values()), (0,))[0], {name: pixels for name, (_, pixels) in chosen.items()}
