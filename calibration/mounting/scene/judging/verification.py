"""Whether a calibration holds, by the evidence of a scene."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.result import Change, MountResult, Residual
from calibration.mounting.scene.evidence import SceneEvidence
from calibration.mounting.scene.judging.departures import (
    Departure,
    Reading,
    blame,
    corrected,
    read_departures,
)
from calibration.mounting.scene.judging.faults import faults_of
from calibration.mounting.scene.judging.scores import overlays, residuals
from calibration.mounting.scene.judging.tolerances import ENOUGH_VIEWS, Tolerance, tolerance_for
from calibration.mounting.scene.judging.trust import widest
from calibration.mounting.scene.placing.alignment import CONVINCING

Verdict = Literal["holds", "moved", "cannot tell"]
_BLIND_RAD = np.radians(0.15)  # a standard deviation, beyond which a turn counts as unseen
_ADRIFT_RAD = 3 * _BLIND_RAD
_SKEW_DEG, _SKEW_M = 1.5, 0.5  # what a sweep at motorway speed may pass for
_HOW_TO_SEE = "Face a lit scene with things at several distances, such as a street."


@dataclass(frozen=True, eq=False)
class SensorVerdict:
    verdict: Verdict
    text: str
    change: Change | None = None  # from the calibration to what the scene says, along the sensor's own axes
    noticeable_deg: float | None = None  # the least turn that would have been caught

    @property
    def summary(self) -> dict[str, Any]:
        change = self.change
        amounts = change and {
            "angle_deg": change.angle_deg,
            "distance_m": change.distance_m,
            "rotation_deg": change.rotation_deg.tolist(),
            "translation_m": change.translation_m.tolist(),
            "time_offset_s": change.time_offset_s,
        }
        return {
            "verdict": self.verdict,
            "text": self.text,
            "change": amounts,
            "noticeable_deg": self.noticeable_deg,
        }


@dataclass(frozen=True, eq=False)
class Verification:
    sensors: Mapping[str, SensorVerdict]
    faults: Sequence[str] = ()  # what is wrong that no single pose would put right
    residuals: Sequence[Residual] = ()
    frames: Sequence[int] = ()
    tolerance: Tolerance | None = None
    result: MountResult | None = None  # before and after, for a report
    notes: Sequence[str] = field(default_factory=list)

    @property
    def moved(self) -> list[str]:
        return [name for name, each in self.sensors.items() if each.verdict == "moved"]

    @property
    def verdict(self) -> Verdict:
        if self.moved or self.faults:
            return "moved"
        return "holds" if {each.verdict for each in self.sensors.values()} == {"holds"} else "cannot tell"

    @property
    def holds(self) -> bool:
        return self.verdict == "holds"

    @property
    def corrected(self) -> Calibration | None:
        """The calibration with the sensors that moved put right, if that is all it takes."""
        return self.result.calibration if self.result and self.moved else None

    @property
    def sentence(self) -> str:
        """The verdict and its reasons."""
        if self.holds:
            return "The calibration holds."
        reasons = dict.fromkeys(each.text for each in self.sensors.values() if each.verdict == self.verdict)
        opening = "The calibration does not hold." if self.verdict == "moved" else "Cannot tell."
        return " ".join([opening, *reasons, *self.faults])

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "holds": self.holds,
            "moved": self.moved,
            "text": self.sentence,
            "sensors": {name: each.summary for name, each in self.sensors.items()},
            "residuals": [{"name": e.name, "given_px": e.before, "best_px": e.after} for e in self.residuals],
            "frames_used": list(self.frames),
            "tolerance": self.tolerance and asdict(self.tolerance),
            "notes": list(self.notes),
        }


def cannot_tell(names: Sequence[str], reason: str) -> Verification:
    return Verification(dict.fromkeys(names, SensorVerdict("cannot tell", reason)))


def judge(evidence: SceneEvidence, given: Calibration) -> Verification:
    names = [*dict.fromkeys(name for pair in evidence.rows for name in pair), *filter(None, [evidence.lidar])]
    if not evidence.views:
        return cannot_tell(names, f"{why_no_lidar(evidence)} {_HOW_TO_SEE}")
    solved = evidence.solve(given)
    tolerance = tolerance_for(given, evidence, solved)
    frames = [evidence.shots[view].frame for view in evidence.views]
    reading, either = blame(evidence, given, read_departures(evidence, given, solved, tolerance), tolerance)
    scores = residuals(evidence, given, reading.solved.calibration, leave_out=False)
    if fault := next(faults_of(evidence, given, reading.solved), None):
        unsure = cannot_tell(names, "No single turn or shift would put it right.")
        return replace(unsure, faults=[fault], residuals=scores, frames=frames, tolerance=tolerance)
    sensors = {name: _sensor_verdict(evidence, reading, name, either) for name in names}
    moved = [name for name in reading.moved if sensors[name].verdict == "moved"]
    after = corrected(given, reading, moved, tolerance)
    notes = list(_notes(evidence, after))
    result = MountResult(
        "verify",
        after,
        given,
        {name: reading.departures[name].sensor for name in moved},
        scores,
        notes=notes,
        overlays=list(overlays(evidence, given, after)),
    )
    return Verification(sensors, (), scores, frames, tolerance, result, notes)


def why_no_lidar(evidence: SceneEvidence) -> str:
    first, second = evidence.pair
    if not evidence.views:
        return f"'{first}' and '{second}' show too little texture in common, as before a blank wall or in the dark."
    if evidence.agreement is None:
        return f"The scans of '{evidence.lidar}' hold no points."
    return (
        f"At the best pose found, the depths of '{evidence.lidar}' and of the pair agree on only "
        f"{evidence.agreement:.0%} of the upright surfaces. Either few are in view, or the scans do not belong to "
        "the images, or the cameras' calibration is wrong."
    )


def _sensor_verdict(evidence: SceneEvidence, reading: Reading, name: str, either: bool) -> SensorVerdict:
    is_lidar, anchor = name == evidence.lidar, reading.solved.anchor
    if name == anchor:
        return SensorVerdict("holds", f"'{name}' is what the others are measured from.")
    if name not in reading.departures:
        blank = f"'{name}' shows too little texture in common with the other cameras."
        return SensorVerdict("cannot tell", why_no_lidar(evidence) if is_lidar else blank)
    departure = reading.departures[name]
    step = np.append(departure.likely_step, np.zeros(7))
    change = Change(np.degrees(step[:3]), step[3:6], float(step[6]))
    noticeable_deg = float(np.degrees(departure.noticeable_rad))
    who = f"'{name}' (or '{anchor}', the other way)" if either and name in evidence.pair else f"'{name}'"
    # Without a LiDAR a pair's yaw is not expected to show, and a note says so.
    seen = departure.covariance[:3, :3]
    blind = (widest(seen) if is_lidar else np.sqrt(np.linalg.eigvalsh(seen)[1])) > _BLIND_RAD
    few = len(evidence.views) < ENOUGH_VIEWS
    advice = "Give it more frames." if few else _HOW_TO_SEE

    def said(verdict: Verdict, text: str) -> SensorVerdict:
        return SensorVerdict(verdict, text, change, noticeable_deg)

    if not departure.moved:
        if blind:
            return said("cannot tell", f"Too little is in view to show a small turn of '{name}'. {advice}")
        within = f"'{name}' is within {change.angle_deg:.3f}°"
        return said("holds", f"{within}; a turn of {noticeable_deg:.2f}° would have shown.")
    amounts = _amounts(change, departure, is_lidar)
    # A fit that has left the given place may have slid to one of many that suit a plain scene.
    unconvincing = (evidence.searched or departure.shifted) and (evidence.agreement or 0) < CONVINCING
    guessed = is_lidar and (unconvincing or (departure.shifted and widest(seen) > _ADRIFT_RAD))
    if guessed or ((few or blind) and not departure.plainly_moved):
        return said("cannot tell", f"{who} may have {amounts}, but the evidence is thin. {advice}")
    if is_lidar and evidence.may_be_skewed and change.angle_deg < _SKEW_DEG and change.distance_m < _SKEW_M:
        text = f"{who} seems to have {amounts}, but so it would on the move, since its points have no times."
        return said("cannot tell", text)
    return said("moved", f"{who} has {amounts}.")


def _amounts(change: Change, departure: Departure, is_lidar: bool) -> str:
    x, y, z = change.rotation_deg
    roll, pitch, yaw = (x, y, z) if is_lidar else (z, -x, -y)
    parts = [f"turned by {change.angle_deg:.2f}° (roll {roll:+.2f}°, pitch {pitch:+.2f}°, yaw {yaw:+.2f}°)"]
    parts = parts * departure.turned
    if departure.shifted:
        shares = np.abs(departure.likely_step / departure.allowed)
        by_place, by_clock = float(np.linalg.norm(shares[3:6])), float(shares[6:].sum())
        if by_place > min(by_clock, 1):
            parts.append(f"shifted by {1000 * change.distance_m:.0f} mm")
        if by_clock > min(by_place, 1):
            parts.append(f"a clock that is off by {1000 * change.time_offset_s:+.1f} ms")
    return " and ".join(parts)


def _notes(evidence: SceneEvidence, after: Calibration) -> Iterator[str]:
    if evidence.lidar is None:
        yield "Without a LiDAR the baseline's length does not show, and the pair's yaw only faintly."
    yield from rectification_notes(evidence, after)


def rectification_notes(evidence: SceneEvidence, after: Calibration) -> Iterator[str]:
    if after.rectified and not all(after.are_parallel(evidence.pair[0], name) for name in evidence.cameras):
        yield "The images were rectified with a calibration that is off. Rectify the raw ones again."
