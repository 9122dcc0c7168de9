"""What the terminal, the window and the report say of a calibration of mounts."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.mounting.nudging import R_BODY_OPTICAL
from calibration.mounting.result import MountResult, Residual
from foundation.arrays import Floats


def mounting_lines(result: MountResult) -> Iterator[str]:
    """The whole summary, for the terminal."""
    for name in result.sensors:
        title, *facts = sensor_facts(result, name)
        yield f"{name}: {title}"
        yield from (f"  {fact}" for fact in facts)
    yield from (f"{each.name}: {residual_values(each)}" for each in result.residuals)
    yield from result.facts
    yield from (f"Note: {note}" for note in result.notes)
    yield from (f"Advice: {advice}" for advice in result.advice)
    yield result.verdict


def sensor_facts(result: MountResult, name: str) -> Iterator[str]:
    solved = result.sensors[name]
    yield _place_text(result, name)
    held, (turns_deg, shifts_m, clock_s) = solved.undetermined, solved.shown_95
    turns, shifts = _intervals(turns_deg, 3, "°"), _intervals(1000 * shifts_m, 1, " mm")
    yield f"95 % intervals on its own x, y, z: {turns}; {shifts}"
    if clock_s is not None:
        yield f"time offset {1000 * result.solved.time_offset_s(name):+.2f} ± {1000 * clock_s:.2f} ms"
    if change := result.change(name):
        clock = f", its clock by {1000 * change.time_offset_s:+.2f} ms" if change.time_offset_s else ""
        yield f"changed from the start by {change.angle_deg:.3f}° and {1000 * change.distance_m:.1f} mm{clock}"
    if held:
        yield f"undetermined, and held as given: {', '.join(dict.fromkeys(each.name for each in held))}"


def residual_values(residual: Residual) -> str:
    parts = [quantity(residual.after, residual.unit)]
    if residual.left_out is not None:
        parts.append(f"{quantity(residual.left_out, residual.unit)} left out")
    if residual.before is not None:
        parts.append(f"{quantity(residual.before, residual.unit)} before")
    return ", ".join(parts)


def quantity(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    number = f"{value:.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return f"{number}{unit if unit == '°' else ' ' + unit}".strip()


def _place_text(result: MountResult, name: str) -> str:
    """In words that a tape measure can check."""
    first = next((each for each in result.solved.sensors if each != name), None)
    if first is None:
        return "the only sensor"
    T_first_sensor = result.solved.T(first, name)
    R_body_first, R_body_sensor = (
        R_BODY_OPTICAL if each in result.solved.cameras else np.eye(3) for each in (first, name)
    )
    words = ("ahead", "behind"), ("left", "right"), ("above", "below")
    place = ", ".join(
        f"{abs(mm):.1f} mm {pair[int(mm < 0)]}"
        for mm, pair in zip(1000 * R_body_first @ T_first_sensor[:3, 3], words, strict=True)
    )
    turn = Rotation.from_matrix(R_body_first @ T_first_sensor[:3, :3] @ R_body_sensor.T)
    roll, pitch, yaw = turn.as_euler("xyz", degrees=True, suppress_warnings=True)
    return f"from '{first}' {place}; roll {roll:.3f}°, pitch {pitch:.3f}°, yaw {yaw:.3f}°"


def _intervals(halves: Floats, decimals: int, unit: str) -> str:
    """The smallest are rounded up, since none is zero."""
    return ", ".join(
        "held" if np.isnan(half) else f"±{max(half, 0.1**decimals):.{decimals}f}{unit}" for half in halves
    )
