"""Raising the alarm, whichever page is shown, and telling how each recording ended."""

from collections.abc import Callable
from pathlib import Path

from foundation.progress import Progress
from rig.evidence.info import describe_recording
from rig.remote.state import Phase, State
from rig.sources.opening import open_recording
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.pages.replay.outputs import verdict_of
from ui.desktop.shell import Shell


class Watchman:
    def __init__(self, shell: Shell, link: LiveLink, replay: Callable[[Path], object]) -> None:
        self._shell, self._link, self._replay = shell, link, replay
        self._before: State | None = None
        link.changed.connect(self._look)
        link.lost.connect(self._lost)

    def _look(self) -> None:
        before, state = self._before, self._link.state
        self._before = state
        if state is None:
            return
        if state.phase is Phase.RECORDING and (faults := _new_faults(before, state)):
            self._shell.alarm.set_off(" ".join(faults[:3]))
        if before and state.failed and not before.failed:
            self._shell.alarm.set_off(state.outcome)
        if before and before.recording and not state.recording and state.out:
            self._judge(Path(state.out))

    def _lost(self, state: State) -> None:
        if state.phase is Phase.RECORDING:
            self._shell.alarm.set_off("The recorder has stopped. Nothing is being recorded.")
        if state.recording:
            self._judge(Path(state.out))
        else:
            self._shell.notice.tell("The recorder has ended. Open the rig again to go on.", "warning")

    def _judge(self, out: Path) -> None:
        def judge(progress: Progress) -> tuple[str, str]:
            info = describe_recording(open_recording(out))
            text, level = verdict_of(info)
            return f"Recorded {len(info.recording):,} frame sets to {out}. {text}", level

        self._shell.remember("sources", out)
        offer = "Replay", lambda: self._replay(out)
        self._shell.run("Judging the recording", judge, lambda told: self._shell.notice.tell(*told, offer))


def _new_faults(before: State | None, state: State) -> list[str]:
    during = before is not None and before.phase is Phase.RECORDING
    failing = {tile.name for tile in before.health if tile.level == "failure"} if before and during else set()
    faults = [
        f"{t.name}: {t.text}. {t.detail}"
        for t in state.health
        if t.level == "failure" and t.name not in failing
    ]
    if before and (count := state.event_count - before.event_count) > 0:
        # What was overridden at the start has been acknowledged already.
        faults = [
            event.text for event in state.events[-count:] if event.fault and event.kind != "override"
        ] or faults
    if before and during and not faults and not failing:
        faults = [
            f"{what}: {count}." for what, count in state.lost.items() if count > before.lost.get(what, 0)
        ]
    return faults
