"""What an MCAP export attaches because ROS messages cannot say it. Other tools ignore it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from calibration.calibration import Calibration
from calibration.files import calibration_from_json
from foundation.errors import InputError
from foundation.names import check_sensor_name
from rig.mcap.reader import Damaged, indexed_attachments, read_attachment, written_by_us

DESCRIPTION_FILE, CALIBRATION_FILE = "export.json", "calibration.json"
POSE_TOPIC = "/tf"
_Whole = Annotated[int, Field(ge=-(2**63), lt=2**63)]


class ExportedSensor(BaseModel):
    name: Annotated[str, AfterValidator(check_sensor_name)]
    members: list[_Whole] = []  # for each frame set
    bits: int | None = Field(None, ge=1, le=16)  # in use
    serial: str | None = None
    offset_px: tuple[int, int] | None = None
    spans_ns: list[tuple[_Whole, _Whole]] = []  # of each scan


class Description(BaseModel):
    version: Literal[1] = 1
    timed: bool
    numbers: list[_Whole]
    times_ns: list[_Whole]
    sensors: dict[str, ExportedSensor]  # by topic, in the source's order
    origin: tuple[float, float, float] | None = None  # of the world: latitude and longitude (rad), altitude


def read_description(path: Path) -> tuple[Description | None, Calibration | None]:
    """Neither, unless the file is an export of ours."""
    if not written_by_us(path):
        return None, None
    try:
        with path.open("rb") as file:
            attached = {name: read_attachment(file, at).data for name, at in indexed_attachments(file)}
    except Damaged:
        return None, None
    if DESCRIPTION_FILE not in attached:
        return None, None
    try:
        description = Description.model_validate_json(attached[DESCRIPTION_FILE])
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(
            f"{path} was exported by a newer version: '{where}' in its {DESCRIPTION_FILE} is not understood. "
            "Upgrade stereorig."
        ) from None
    text = attached.get(CALIBRATION_FILE, b"").decode(errors="replace")
    return description, calibration_from_json(text, f"The calibration in {path}") if text else None
