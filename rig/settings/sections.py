"""The tables of a rig file. `docs/rig-file.md` explains each key."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyAddress,
    ValidationInfo,
    field_validator,
    model_validator,
)

from drivers.basler.settings import PIXEL_FORMAT
from drivers.projector import pjlink as pjlink_driver
from drivers.velodyne.laser_table import model_named
from drivers.velodyne.models import MODELS

VERSION = 1
MOST_SENSORS = 32
LONGEST_LIGHTING = 64
_SENSOR_NAME = re.compile(r"[A-Za-z](?:_?[A-Za-z0-9]){0,31}")  # it becomes part of a ROS topic
_PIXEL_FORMATS = {
    name.lower(): name
    for layout in ("Mono", "BayerRG", "BayerBG", "BayerGR", "BayerGB")
    for depth in ("8", "10", "10p", "12", "12p", "12Packed", "16")
    if PIXEL_FORMAT.fullmatch(name := layout + depth)
}


def plain_word(value: object) -> object:
    """`GigE` and `gps_clock` mean `gige` and `gps-clock`."""
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _beside_rig_file(path: Path, info: ValidationInfo) -> Path:
    # os.path, because pathlib raises on an unknown user or an overlong name.
    path = (info.context or {}).get("folder", Path()) / os.path.expanduser(str(path).replace("\\", "/"))  # noqa: PTH111
    if not os.path.exists(path):  # noqa: PTH110
        raise ValueError(f"{str(path)[:300]} does not exist")
    return path


def check_lighting(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= LONGEST_LIGHTING or not name.isprintable():
        raise ValueError(f"a lighting's name has 1 to {LONGEST_LIGHTING} printable characters")
    return name


type Word[Choice] = Annotated[Choice, BeforeValidator(plain_word)]
ExistingPath = Annotated[Path, AfterValidator(_beside_rig_file)]
Address = Annotated[str, AfterValidator(lambda text: str(IPvAnyAddress(text)))]
Port = Annotated[int, Field(ge=0, le=65535)]
Pixel = Annotated[int, Field(ge=0, le=16384)]
ExposureTime = Annotated[float, Field(gt=0, le=10e6)]
Gain = Annotated[float, Field(ge=0, le=60)]
Ratio = Annotated[float, Field(gt=0, le=16)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class CameraSection(Section):
    kind: Word[Literal["camera"]]
    transport: Word[Literal["gige", "usb", "emulator"]]
    serial: str
    settings_file: ExistingPath | None = None
    pixel_format: str | None = None
    width: Annotated[Pixel, Field(gt=0)] | None = None
    height: Annotated[Pixel, Field(gt=0)] | None = None
    offset_x: Pixel | None = None
    offset_y: Pixel | None = None
    exposure_us: ExposureTime | None = None
    gain_db: Gain | None = None
    gain_step_db: float = Field(0.1, gt=0)
    start_delay_us: float = Field(0.0, ge=-1000, le=1000)
    packet_size: int | None = Field(None, ge=220, le=16404)
    packet_delay_us: float | None = Field(None, ge=0, le=1000)
    link_limit_mb_per_s: float | None = Field(None, gt=0, le=10000)
    images: ExistingPath | None = None

    @field_validator("pixel_format")
    @classmethod
    def _known_format(cls, name: str) -> str:
        if name.lower() not in _PIXEL_FORMATS:
            raise ValueError(f"'{name}' is not a raw format such as Mono8, BayerRG8, BayerRG12 or BayerRG12p")
        return _PIXEL_FORMATS[name.lower()]

    @model_validator(mode="after")
    def _only_the_emulator_plays_files(self) -> Self:
        if self.images and self.transport != "emulator":
            raise ValueError('`images` needs transport = "emulator"')
        return self

    @property
    def has_own_exposure(self) -> bool:
        return self.exposure_us is not None or self.gain_db is not None


class LidarSection(Section):
    kind: Word[Literal["lidar"]]
    model: str | None = None
    address: Address = "0.0.0.0"  # the sensor broadcasts, and a socket bound to one address would miss that
    port: Port = 2368
    position_port: Port = 8308
    sender: Address | None = None
    laser_table: ExistingPath | None = None
    forward_deg: float | None = Field(None, ge=-360, le=360)
    time_offset_us: float = Field(0.0, ge=-1500, le=1500)

    @field_validator("model")
    @classmethod
    def _known_model(cls, name: str) -> str:
        model = model_named(name)
        if model is None:
            raise ValueError(f"'{name}' is not one of {', '.join(MODELS)}")
        return model.name


class ImuSection(Section):
    kind: Word[Literal["imu"]]
    serial_port: str | None = None
    baud: int = Field(115200, ge=9600, le=4_000_000)
    address: Address = "0.0.0.0"
    port: Port | None = None
    sender: Address | None = None

    @model_validator(mode="after")
    def _one_link(self) -> Self:
        if (self.serial_port is None) == (self.port is None):
            raise ValueError("give either `serial_port`, or `port` for UDP (usually 3000)")
        return self


class ProjectorSection(Section):
    kind: Word[Literal["projector"]]
    screen: Annotated[str, Field(min_length=1)]
    width: Annotated[Pixel, Field(gt=1)] | None = None
    height: Annotated[Pixel, Field(gt=1)] | None = None
    cell_px: int | None = Field(None, ge=1, le=64)
    gate_camera: str | None = None
    gate_line: Annotated[str, AfterValidator(str.title)] = "Line2"
    gate_output: int = Field(1, ge=0, le=8)
    gate_inverted: bool = False
    pjlink: Address | None = None
    pjlink_port: Port = pjlink_driver.PORT
    pjlink_password_file: ExistingPath | None = None  # a file, since every recording keeps the rig file


class CaptureSection(Section):
    lightings: tuple[Annotated[str, AfterValidator(check_lighting)], ...] = Field(("room",), min_length=1)
    textures: int = Field(20, ge=2, le=500)
    seed: int = Field(0, ge=0, lt=2**32)
    textured_exposure_us: ExposureTime | None = None


class TriggerSection(Section):
    mode: Word[Literal["lidar-forward", "gps-clock", "line", "software"]] = "software"
    rate_hz: float = Field(10.0, ge=0.1, le=100)
    line: Annotated[str, AfterValidator(str.title)] = "Line1"
    edge: Word[Literal["rising", "falling"]] = "rising"
    ptp_timescale: Word[Literal["tai", "utc"]] = "tai"

    @property
    def period_ns(self) -> int:
        return round(1e9 / self.rate_hz)

    @property
    def needs_ptp(self) -> bool:
        return self.mode in ("lidar-forward", "gps-clock")


class ExposureSection(Section):
    time_us: ExposureTime | None = None
    gain_db: Gain | None = None
    white_balance: tuple[Ratio, Ratio, Ratio] | None = None
    auto: bool = False
    longest_us: ExposureTime = 2000.0
    highest_gain_db: Gain = 18.0
    brightness: float = Field(0.3, ge=0.05, le=0.9)


class RecordingSection(Section):
    images: Word[Literal["standard", "compact"]] = "standard"
    segment_mb: float = Field(2000.0, ge=0.01, le=100_000)
    segment_s: float = Field(300.0, ge=1, le=3600)
    keep_free_mb: float = Field(200.0, ge=0)


FaultKind = Literal[
    "unplugged", "lost", "late", "repeated", "swapped", "clock-error",
    "incomplete", "missed-trigger", "counter-restart", "late-commands", "own-master",
    "noise", "no-gps", "tunnel", "host-step", "slow-disk", "busy",
    "frozen", "dark", "wrong-screen", "nudged", "object-moved",
]  # fmt: skip


class FaultSection(Section):
    kind: Word[FaultKind]
    sensor: str | None = None
    start_s: float = Field(0.0, ge=0)
    duration_s: float = Field(1e6, gt=0)
    share: float = Field(1.0, gt=0, le=1)
    amount_s: float = 0.0
    amount_px: float = Field(0.5, ge=-1000, le=1000)


class SimulationSection(Section):
    scene: Word[Literal["street", "board", "lab"]] = "street"
    seed: int = Field(0, ge=0, lt=2**32)
    start: AwareDatetime | None = None
    host_error_s: float = Field(0.0, ge=-1e9, le=1e9)
    head_wander: float = Field(0.02, ge=0, le=0.1)
    dual_return: bool = False
    shared_link: bool = False
    hold_s: float = Field(0.1, ge=0.1, le=60)
    faults: tuple[FaultSection, ...] = ()


SENSOR_SECTIONS: dict[str, type[Section]] = {
    "camera": CameraSection,
    "lidar": LidarSection,
    "imu": ImuSection,
    "projector": ProjectorSection,
}


def check_sensor_key(name: str) -> None:
    if not _SENSOR_NAME.fullmatch(name):
        raise ValueError(
            "a name is up to 32 English letters and digits, a letter first; single '_' may join them"
        )
