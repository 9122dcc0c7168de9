"""How well the sensors of each frame set agreed on its instant."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foundation.arrays import Floats, Integers
from foundation.timescales import MILLISECOND, SECOND
from rig.sync.states import ClockState, Reference, TriggerSource, spoken

if TYPE_CHECKING:
    from rig.recordings.recording import Recording

UNKNOWN = -1
_SAME_PTP_CLOCK_NS = 5 * MILLISECOND  # clocks that run free differ by far more
_CLOCK_STATE_HOLDS_NS = 500 * MILLISECOND


@dataclass(frozen=True)
class Sync:
    """None means that the source cannot tell."""

    skew_s: float | None  # from the first camera's start of exposure to the last one's
    phase_error_s: float | None  # mid-exposure, less the instant when the LiDAR faced forward
    trigger: str | None
    reference: str | None  # where the rig's time came from
    clocks: Mapping[str, str]  # the state of each sensor's clock


@dataclass(frozen=True)
class Agreement:
    """One value for each frame set: NaN or UNKNOWN where the source cannot tell."""

    skew_s: Floats
    phase_error_s: Floats
    trigger: Integers  # TriggerSource
    reference: Integers  # Reference
    clocks: Mapping[str, Integers]  # ClockState

    def at(self, index: int) -> Sync:
        skew_s, phase_s = (
            None if np.isnan(column[index]) else float(column[index])
            for column in (self.skew_s, self.phase_error_s)
        )
        trigger, reference = (
            None if column[index] == UNKNOWN else spoken(kind(column[index]))
            for kind, column in ((TriggerSource, self.trigger), (Reference, self.reference))
        )
        clocks = {
            name: spoken(ClockState(c[index])) for name, c in self.clocks.items() if c[index] != UNKNOWN
        }
        return Sync(skew_s, phase_s, trigger, reference, clocks)


def measure_agreement(recording: Recording) -> Agreement:
    journal, table = recording.journal, recording.table
    nothing = np.full(len(recording), np.nan)
    unknown = np.full(len(recording), UNKNOWN)
    if not recording.timed:
        return Agreement(nothing, nothing, unknown, unknown, {})

    def noted(sensor: str, field: str) -> Integers:
        return _of_members(journal.stored(sensor)[field], table.members[sensor]) if journal else unknown

    starts_ns = []
    for name, camera in recording.cameras.items():
        start_ns = _of_members(camera.times_ns, table.members[name]) - noted(name, "exposure_ns").clip(0) // 2
        starts_ns.append(np.where(noted(name, "clock") == ClockState.COUNTED, UNKNOWN, start_ns))
    skew_ns = _spread(starts_ns, nothing)
    # Cameras on one PTP clock are compared directly, which spares the error of two fits.
    direct_ns = _spread([noted(name, "device_ns") for name in recording.cameras], nothing)
    if journal and journal.manifest.trigger_mode in ("lidar-forward", "gps-clock"):
        skew_ns = np.where(direct_ns < _SAME_PTP_CLOCK_NS, direct_ns, skew_ns)

    phase_ns = nothing
    for name, lidar in list(recording.lidars.items())[: bool(recording.cameras)]:
        forward_ns = _of_members(lidar.times_ns, table.members[name])
        phase_ns = np.where(forward_ns == UNKNOWN, np.nan, table.times_ns - forward_ns)

    clocks = {name: noted(name, "clock") for name in table.members}
    if journal:
        clocks |= {name: _nearest(journal.stamps[name], "clock", table.times_ns) for name in recording.imus}
    # The numbers grow with the trouble, so the greatest is the one to tell.
    trigger = np.max([unknown, *(noted(name, "trigger") for name in recording.cameras)], axis=0)
    reference = np.max([unknown, *(noted(name, "reference") for name in table.members)], axis=0)
    return Agreement(skew_ns / SECOND, phase_ns / SECOND, trigger, reference, clocks)


def _of_members(values: Integers, members: Integers) -> Integers:
    """A missing member is -1, which picks the value appended."""
    return np.append(values, UNKNOWN)[members]


def _spread(columns: list[Integers], nothing: Floats) -> Floats:
    if len(columns) < 2:
        return nothing
    times_ns = np.array(columns)
    known = times_ns != UNKNOWN
    latest_ns = times_ns.max(axis=0)
    return np.where(
        known.sum(axis=0) > 1, latest_ns - np.where(known, times_ns, latest_ns).min(axis=0), np.nan
    )


def _nearest(stamps: np.ndarray, field: str, times_ns: Integers) -> Integers:
    following = np.searchsorted(stamps["time_ns"], times_ns)
    soon = np.append(stamps["time_ns"], 2**63 - 1)[following] - times_ns < _CLOCK_STATE_HOLDS_NS
    return np.where(soon, np.append(stamps[field], UNKNOWN)[following], UNKNOWN)
