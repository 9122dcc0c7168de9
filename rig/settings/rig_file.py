"""Reading a rig file."""

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from foundation.errors import InputError
from foundation.texts import decoded
from rig.settings.sections import (
    MOST_SENSORS,
    SENSOR_SECTIONS,
    VERSION,
    CameraSection,
    CaptureSection,
    ExistingPath,
    ExposureSection,
    ImuSection,
    LidarSection,
    ProjectorSection,
    RecordingSection,
    Section,
    SimulationSection,
    TriggerSection,
    check_sensor_key,
    plain_word,
)

LARGEST_FILE_BYTES = 1 << 20


class _TopLevel(Section):
    version: int = VERSION
    calibration: ExistingPath | None = None
    sensors: dict[str, dict[str, Any]] = {}  # noqa: RUF012  pydantic copies defaults
    trigger: dict[str, Any] = {}  # noqa: RUF012
    exposure: dict[str, Any] = {}  # noqa: RUF012
    recording: dict[str, Any] = {}  # noqa: RUF012
    capture: dict[str, Any] = {}  # noqa: RUF012
    simulation: dict[str, Any] | None = None


@dataclass(frozen=True)
class Rig:
    path: Path
    text: str  # the file as written, which each recording keeps
    cameras: Mapping[str, CameraSection]
    lidars: Mapping[str, LidarSection]
    imus: Mapping[str, ImuSection]
    trigger: TriggerSection
    exposure: ExposureSection
    recording: RecordingSection
    simulation: SimulationSection | None
    calibration: Path | None
    projectors: Mapping[str, ProjectorSection]
    capture: CaptureSection


def template(kind: str) -> str:
    """A commented rig file to start from."""
    return files("rig.settings").joinpath(f"{kind}.toml").read_text(encoding="utf-8")


def load_rig(path: Path | str) -> Rig:
    return parse_rig(read_rig_text(Path(path)), Path(path))


def read_rig_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no rig file {path}. `stereorig init vehicle {path}` writes one to edit.")
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is over 1 MB, too large to be a rig file.")
    text = decoded(path.read_bytes())
    if (at := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise InputError(f"{path} is not UTF-8 text, from line {line}. A rig file is TOML, saved as UTF-8.")
    return text


def parse_rig(text: str, path: Path) -> Rig:
    """`path` is named in errors, and relative paths start from its folder."""
    try:
        tables = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_about_line(text, error)}") from None
    if isinstance(tables.get("version"), int) and tables["version"] > VERSION:
        raise InputError(
            f"{path} is a rig file of version {tables['version']}, and this stereorig reads version {VERSION}. "
            "Upgrade stereorig."
        )
    top = _parse(_TopLevel, tables, path, "")
    if not 1 <= len(top.sensors) <= MOST_SENSORS:
        raise InputError(
            f"{path} lists {len(top.sensors)} sensors. Give 1 to {MOST_SENSORS} [sensors.NAME] tables."
        )
    sensors = {name: _parse_sensor(name, table, path) for name, table in top.sensors.items()}
    rig = Rig(
        path,
        text,
        {name: sensor for name, sensor in sensors.items() if isinstance(sensor, CameraSection)},
        {name: sensor for name, sensor in sensors.items() if isinstance(sensor, LidarSection)},
        {name: sensor for name, sensor in sensors.items() if isinstance(sensor, ImuSection)},
        _parse(TriggerSection, top.trigger, path, "trigger"),
        _parse(ExposureSection, top.exposure, path, "exposure"),
        _parse(RecordingSection, top.recording, path, "recording"),
        None if top.simulation is None else _parse(SimulationSection, top.simulation, path, "simulation"),
        top.calibration,
        {name: sensor for name, sensor in sensors.items() if isinstance(sensor, ProjectorSection)},
        _parse(CaptureSection, top.capture, path, "capture"),
    )
    if conflict := _conflict(rig):
        raise InputError(f"{path}: {conflict}.")
    return rig


def _about_line(text: str, error: Exception) -> str:
    if not isinstance(error, tomllib.TOMLDecodeError):
        return ""
    line = text.split("\n")[error.lineno - 1].partition("#")[0].strip()
    if "\\" in line:
        advice = "Write a path with /, not with backslashes."
    elif not line.isascii():
        advice = "Type it again: it may hold a curly quote or a no-break space from a pasted page."
    elif "=" in line and "overwrite" not in error.msg:
        advice = (
            'Text and serials go in straight quotes, as in "0815". Write 1.5, not 1,5, and true, not True.'
        )
    else:
        advice = "Each table and each key may appear once." if "twice" in error.msg or "=" in line else ""
    return f" It reads: {line[:80]}  {advice}".rstrip() if line else ""


def _parse_sensor(name: str, table: dict[str, Any], path: Path) -> Section:
    try:
        check_sensor_key(name)
    except ValueError as error:
        raise InputError(f"{path}: {name[:80]!r} cannot name a sensor: {error}.") from None
    kind = plain_word(_lower_keys(table).get("kind"))
    if not isinstance(kind, str) or kind not in SENSOR_SECTIONS:
        found = f"has kind = {kind!r}" if kind else "has no `kind`"
        raise InputError(
            f'{path}: [sensors.{name}] {found}. Give kind = "camera", "lidar", "imu" or "projector".'
        )
    return _parse(SENSOR_SECTIONS[kind], table, path, f"sensors.{name}")


def _parse[Parsed: Section](section: type[Parsed], table: dict[str, Any], path: Path, title: str) -> Parsed:
    place = f"{path}: in [{title}]," if title else f"{path}:"
    values = _lower_keys(table)
    if len(values) < len(table):
        raise InputError(f"{place} a key is given twice, in different spellings. Keep one.")
    if unknown := [key for key in values if key not in section.model_fields]:
        near = difflib.get_close_matches(unknown[0], section.model_fields, 1)
        advice = f"Did you mean `{near[0]}`?" if near else f"The keys are {', '.join(section.model_fields)}."
        raise InputError(f"{place} `{unknown[0]}` is not a known key. {advice}")
    try:
        return section.model_validate(values, context={"folder": path.parent})
    except ValidationError as failure:
        error = failure.errors()[0]
        key = ".".join(str(part) for part in error["loc"])
        if error["type"] == "missing":
            raise InputError(f"{place} `{key}` is missing.") from None
        reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        subject = f"`{key}` = {str(error['input'])[:80]} cannot be used: " if key else ""
        raise InputError(f"{place} {subject}{reason}.") from None


def plain_key(key: str) -> str:
    return key.lower().replace("-", "_")


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {plain_key(key): value for key, value in table.items()}


def _conflict(rig: Rig) -> str | None:
    names = [name.lower() for name in (*rig.cameras, *rig.lidars, *rig.imus, *rig.projectors)]
    serials = [camera.serial for camera in rig.cameras.values()]
    own = [name for name, camera in rig.cameras.items() if camera.exposure_us is not None]
    longest_us = max(
        [camera.exposure_us or 0 for camera in rig.cameras.values()]
        + [rig.exposure.longest_us if rig.exposure.auto else rig.exposure.time_us or 0]
        + [rig.capture.textured_exposure_us or 0]
    )
    if len(set(names)) < len(names):
        return "two sensors have names that differ only in letter case. Rename one"
    if twice := [serial for serial in serials if serials.count(serial) > 1]:
        return f"two cameras have the serial {twice[0]}. Give each its own"
    for fault in rig.simulation.faults if rig.simulation else ():
        if fault.sensor not in (None, *rig.cameras, *rig.lidars, *rig.imus, *rig.projectors):
            return f"a simulated fault names the sensor {fault.sensor}, which the rig does not have"
    if rig.simulation and rig.simulation.scene == "lab" and (rig.lidars or rig.imus):
        return 'the simulated lab has no LiDAR or IMU. Remove them, or use scene = "board"'
    if conflict := _projector_conflict(rig):
        return conflict
    if not rig.cameras:
        return None
    if rig.trigger.mode == "lidar-forward" and not rig.lidars:
        return 'the trigger mode lidar-forward needs a LiDAR. Add one, or use mode = "gps-clock"'
    if rig.trigger.mode == "lidar-forward" and own:
        return (
            f"lidar-forward centres one exposure on the beam, so {own[0]} cannot have its own `exposure_us`"
        )
    if longest_us * 1000 > 0.9 * rig.trigger.period_ns:
        return f"an exposure of {longest_us:g} µs does not fit {rig.trigger.rate_hz:g} Hz. Lower one of them"
    return None


def _projector_conflict(rig: Rig) -> str | None:
    screens = [projector.screen.casefold() for projector in rig.projectors.values()]
    if twice := [screen for screen in screens if screens.count(screen) > 1]:
        return f"two projectors have the screen {twice[0]}. Give each its own"
    if len(set(rig.capture.lightings)) < len(rig.capture.lightings):
        return "two of the `lightings` have one name. Rename one"
    if rig.projectors and not rig.cameras:
        return "it has projectors, but no camera to see their light. Add one"
    for name, projector in rig.projectors.items():
        if projector.gate_camera not in (None, *rig.cameras):
            return f"{name} is gated by the camera {projector.gate_camera}, which the rig does not have"
        if projector.gate_camera and rig.trigger.mode == "line" and projector.gate_line == rig.trigger.line:
            return f"{projector.gate_line} cannot both take the trigger and gate {name}. Choose another line"
    return None
