"""A unit's laser table, from the factory's db.xml or from YAML. In memory it is the decoder's YAML text."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from drivers.velodyne.models import MODELS, Model
from foundation.errors import InputError
from foundation.texts import decoded

LARGEST_FILE_BYTES = 1 << 20  # real ones are 50 kB
_DISTANCE_UNIT = re.compile(r"distance_resolution: *(\d\.\d+)\s")
_DEGREE, _CENTIMETRE = math.pi / 180, 0.01
_XML_FIELDS = {
    "rot_correction": ("rotCorrection_", _DEGREE),
    "vert_correction": ("vertCorrection_", _DEGREE),
    "dist_correction": ("distCorrection_", _CENTIMETRE),
    "dist_correction_x": ("distCorrectionX_", _CENTIMETRE),
    "dist_correction_y": ("distCorrectionY_", _CENTIMETRE),
    "vert_offset_correction": ("vertOffsetCorrection_", _CENTIMETRE),
    "horiz_offset_correction": ("horizOffsetCorrection_", _CENTIMETRE),
    "focal_distance": ("focalDistance_", _CENTIMETRE),
    "focal_slope": ("focalSlope_", 1.0),
}


def table_or_model(choice: Path | None) -> tuple[str | None, Model | None]:
    """What `--laser-table` names: a file, or a model whose stock table is meant."""
    if choice is None:
        return None, None
    model = model_named(str(choice))
    return (None, model) if model else (read_laser_table(choice), None)


def model_named(name: str) -> Model | None:
    plain = {re.sub(r"[\W_]", "", known).lower(): model for known, model in MODELS.items()}
    return plain.get(re.sub(r"[\W_]", "", name).lower())


def read_laser_table(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"The laser table {path} does not exist. Name the unit's db.xml or its YAML form.")
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is over 1 MB, too large to be a laser table.")
    if not path.stat().st_size:
        raise InputError(f"The laser table {path} is empty. Copy it again.")
    try:
        if (text := decoded(path.read_bytes()).lstrip()).startswith("<"):
            return _from_xml(ElementTree.fromstring(text))
        with path.open("rb") as file:  # so that a syntax error gives its name and line
            table = yaml.safe_load(file)
        return table_text(table["lasers"], float(table.get("distance_resolution", 0.002)))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check that you may read it.") from error
    except (ElementTree.ParseError, yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{path} is not a usable laser table: {' '.join(str(error).split())}. "
            "Name the unit's db.xml or its YAML form, unchanged."
        ) from error
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a laser table: it lacks a list of lasers with their ids and angles. "
            "Name the unit's db.xml or its YAML form."
        ) from error


def table_text(lasers: Sequence[Mapping[str, Any]], distance_unit_m: float) -> str:
    """Checked and complete, since the decoder trusts what it is given."""
    rows = sorted((_complete(laser) for laser in lasers), key=lambda row: row["laser_id"])
    if len(rows) not in (16, 32, 64, 128) or [row["laser_id"] for row in rows] != list(range(len(rows))):
        raise ValueError(f"its {len(rows)} lasers are not numbered 0 to 15, 31, 63 or 127")
    if not 0.001 <= distance_unit_m <= 0.01:
        raise ValueError(f"its distance unit is {distance_unit_m} m, where 0.002 or 0.004 is usual")
    table = {"num_lasers": len(rows), "distance_resolution": distance_unit_m, "lasers": rows}
    return yaml.dump(table, Dumper=yaml.CSafeDumper, default_flow_style=None, width=1000)


def check_table(sensor: str, model: Model, table: str) -> None:
    """Refuse a table that belongs to another kind of sensor."""
    lasers, unit = table.count("laser_id"), _DISTANCE_UNIT.search(table)
    if lasers != model.lasers:
        found = f"has {lasers} lasers"
    elif unit and not math.isclose(float(unit[1]), model.distance_unit_m, rel_tol=0.1):
        found = f"counts distance in steps of {float(unit[1]):g} m, not {model.distance_unit_m} m"
    else:
        return
    raise InputError(f"{sensor} is a {model.name}, but the laser table given {found}. Give this unit's own.")


def _complete(laser: Mapping[str, Any]) -> dict[str, float]:
    row = {name: float(laser.get(name) or 0.0) for name in _XML_FIELDS}
    if not math.isfinite(sum(row.values())) or abs(float(laser["vert_correction"])) > math.pi / 2:
        raise ValueError(f"laser {laser['laser_id']} has an impossible value (YAML angles are in radians)")
    limits = {
        name: int(float(laser.get(name, end))) for name, end in (("min_intensity", 0), ("max_intensity", 255))
    }
    if not 0 <= limits["min_intensity"] <= limits["max_intensity"] <= 255:
        raise ValueError(f"the intensity limits of laser {laser['laser_id']} are not within 0 to 255")
    return {"laser_id": int(float(laser["laser_id"])), **row, **limits}


def _from_xml(root: ElementTree.Element) -> str:
    lasers = []
    for entry in root.iterfind("DB/points_/item/px"):
        values = {child.tag: float(child.text or "") for child in entry}
        known = {name: values[tag] * unit for name, (tag, unit) in _XML_FIELDS.items() if tag in values}
        lasers.append({"laser_id": values["id_"], **known})
    for name, tag in (("min_intensity", "minIntensity_"), ("max_intensity", "maxIntensity_")):
        for laser, item in zip(lasers, root.iterfind(f"DB/{tag}/item"), strict=False):
            laser[name] = float(item.text or "")
    # Files for smaller sensors list 64 entries and switch the spare ones off.
    off = {
        place for place, item in enumerate(root.iterfind("DB/enabled_/item")) if not float(item.text or "")
    }
    in_use = [laser for place, laser in enumerate(lasers) if place not in off]
    lasers = in_use if len(in_use) in (16, 32) else lasers
    return table_text(lasers, float(root.findtext("DB/distLSB_") or 0.2) * _CENTIMETRE)
