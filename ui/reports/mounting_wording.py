"""What the terminal, the window and the report say of a calibration of mounts."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.mounting.nudging import R_BODY_OPTICAL
from calibration.mounting.result import MountResult, Residual, Undetermined
from foundation.arrays import Floats

_ALONG = 0.9  # the cosine with which a held direction is taken for an axis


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
    solved, sensor = result.sensors[name], result.solved.sensors[name]
    yield _place_text(result, name)
    held = solved.undetermined
    turns = _intervals(solved.rotation_95_deg, "{:.3f}°", [h for h in held if h.quantity == "rotation"])
    shifts = _intervals(
        1000 * solved.translation_95_m, "{:.1f} mm", [h for h in held if h.quantity == "translation"]
    )
    yield f"95 % intervals on its own x, y, z: {turns}; {shifts}"
    if solved.time_offset_95_s is not None and not any(each.quantity == "time_offset" for each in held):
        offset_ms = 1000 * getattr(sensor, "time_offset_s", 0.0)
        yield f"time offset {offset_ms:+.2f} ± {1000 * solved.time_offset_95_s:.2f} ms"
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


def _intervals(halves: Floats, form: str, held: list[Undetermined]) -> str:
    along = [any(each.direction and abs(each.direction[i]) > _ALONG for each in held) for i in range(3)]
    return ", ".join(
        "held" if fixed else f"±{form.format(half)}" for half, fixed in zip(halves, along, strict=True)
    )
