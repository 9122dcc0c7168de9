"""Keeping the rig's clock up to date, and noting in the recording what becomes of each clock."""

from collections.abc import Callable

from foundation.timescales import SECOND
from rig.recorder.intake import Intake
from rig.storage.stamps import ClockStamp
from rig.sync.clocks import STALE_NS, RigClock, SensorClock, explain_error
from rig.sync.states import ClockState, Reference

REFERENCE_TEXTS = {
    Reference.GPS: "The rig is on GPS time.",
    Reference.PTP: "The rig is on PTP time, which no GPS receiver confirms.",
    Reference.HOLDOVER: "GPS time is lost; the host's clock carries it on.",
    Reference.HOST: "The rig is on the host's time.",
}


def describe_clock(clock: SensorClock) -> str:
    state, _, error_s = clock.verdict
    return f"The clock of {clock.name} " + {
        ClockState.LOCKED: "keeps the rig's time.",
        ClockState.CORRECTED: f"is {abs(error_s)} s {'ahead' if error_s > 0 else 'behind'}: {explain_error(error_s)}.",
        ClockState.OWN_MASTER: "follows a camera of the rig, which has made itself PTP master.",
    }.get(state, "runs free, and is fitted to the host's.")


class ClockWatch:
    def __init__(self, clock: RigClock, intake: Intake, wall_ns: Callable[[], int]) -> None:
        self._clock, self._intake, self._wall_ns = clock, intake, wall_ns
        self._wall_ahead_ns = wall_ns() - clock.monotonic_ns()
        self._stamped_ns = 0

    def update(self) -> None:
        clock, note = self._clock, self._intake.note
        reference, ahead_ns = clock.reference, clock.utc_ahead_ns
        states = {name: sensor.verdict.state for name, sensor in clock.sensors.items()}
        clock.update()
        if clock.reference is not reference:
            note("clock", "", REFERENCE_TEXTS[clock.reference], fault=clock.reference is Reference.HOLDOVER)
        if step_ns := clock.utc_ahead_ns - ahead_ns:
            note(
                "clock",
                "",
                f"The rig's time moved by {step_ns / SECOND:+.3f} s; earlier frames move with it.",
            )
        for name, sensor in clock.sensors.items():
            if sensor.verdict.state is not states[name]:
                note(
                    "clock", name, describe_clock(sensor), fault=sensor.verdict.state is not ClockState.LOCKED
                )
        host_ns = clock.monotonic_ns()
        if host_ns - self._stamped_ns >= SECOND:
            self._stamped_ns = host_ns
            self._watch_wall_clock()
            self._stamp(host_ns)

    def _watch_wall_clock(self) -> None:
        before_ns, self._wall_ahead_ns = self._wall_ahead_ns, self._wall_ns() - self._clock.monotonic_ns()
        if abs(step_ns := self._wall_ahead_ns - before_ns) > SECOND // 2:
            self._intake.note(
                "clock", "", f"The host's clock stepped by {step_ns / SECOND:+.1f} s, to no effect."
            )

    def _stamp(self, host_ns: int) -> None:
        for name, sensor in self._clock.sensors.items():
            fit, (state, _, error_s) = sensor.fit, sensor.verdict
            if fit.ready and host_ns - fit.seen_ns < STALE_NS:
                times = self._clock.at(host_ns), host_ns, fit.device_of(host_ns)
                stamp = ClockStamp(*times, round(fit.drift_ppm * 1000), error_s, state, self._clock.reference)
                self._intake.add_clock(name, stamp)
