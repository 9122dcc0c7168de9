"""What a camera is told: its fixed settings, its exposure and its trigger."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

PIXEL_FORMAT = re.compile(r"(?:Mono|Bayer(RG|BG|GR|GB))(8|10|12|16)(p|Packed)?")
GIGE_BLOCK_IDS = 65_535  # 1 to 65535, and round again
_MOSAICS = {"RG": "rggb", "BG": "bggr", "GR": "grbg", "GB": "gbrg"}


@dataclass(frozen=True)
class Layout:
    """What the pixels of each frame mean."""

    pixel_format: str
    width: int
    height: int
    offset_x: int
    offset_y: int

    @property
    def bayer(self) -> str | None:
        return _MOSAICS.get(self._parts[0])

    @property
    def bits(self) -> int:
        return int(self._parts[1])

    @property
    def stored_bytes(self) -> int:
        return self.width * self.height * (1 if self.bits == 8 else 2)

    @property
    def wire_bytes(self) -> int:
        return self.width * self.height * self.bits // 8 if self._parts[2] else self.stored_bytes

    @property
    def _parts(self) -> tuple[str, ...]:
        match = PIXEL_FORMAT.fullmatch(self.pixel_format)
        assert match
        return match.groups("")


@dataclass(frozen=True)
class CameraSettings:
    """None leaves a value as the camera, or its settings file, has it."""

    serial: str
    settings_file: Path | None = None
    pixel_format: str | None = None
    width: int | None = None
    height: int | None = None
    offset_x: int | None = None
    offset_y: int | None = None
    packet_size: int | None = None
    packet_delay_us: float | None = None
    link_limit_mb_per_s: float | None = None
    gain_step_db: float = 0.1  # one step of `GainRaw`, which the camera does not tell
    images: Path | None = None  # played by pylon's emulator


@dataclass(frozen=True)
class Exposure:
    time_us: float | None = None
    gain_db: float | None = None
    white_balance: tuple[float, float, float] | None = None  # red, green, blue


@dataclass(frozen=True)
class ActionKeys:
    """A camera obeys only the action commands that carry its keys."""

    device: int
    group: int = 1
    mask: int = 0xFFFFFFFF


@dataclass(frozen=True)
class Trigger:
    source: Literal["software", "line", "action", "timer"]
    rate_hz: float
    line: str = "Line1"
    edge: Literal["rising", "falling"] = "rising"
    keys: ActionKeys = ActionKeys(1)
