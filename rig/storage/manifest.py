"""What each segment says of the recording, and the topics and files that follow from it."""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from drivers.velodyne.models import MODELS, StreamFormat
from foundation.errors import InputError
from foundation.names import check_sensor_name

VERSION = 1
MANIFEST_FILE = "recording.json"
RIG_FILE = "rig.toml"
CALIBRATION_FILE = "calibration.json"
SEGMENT_NAME = re.compile(r"segment_(\d{5,9})\.mcap", re.IGNORECASE)
EVENTS_TOPIC = "/events"
TRIGGER_TOPIC = "/trigger_stamp"


@dataclass(frozen=True)
class CameraEntry:
    serial: str
    model: str
    transport: str
    pixel_format: str
    width: int
    height: int
    offset_x: int
    offset_y: int
    bayer: str | None
    bits: int
    start_delay_ns: int  # from a trigger to the start of exposure, as the rig file gave it

    @property
    def stream_facts(self) -> dict[str, Any]:
        """As `CameraStream` names them."""
        return {
            "bayer": self.bayer,
            "bits": self.bits,
            "serial": self.serial,
            "offset_px": (self.offset_x, self.offset_y),
        }


@dataclass(frozen=True)
class LidarEntry:
    model: str
    dual: bool
    period_ns: float
    step: float
    forward_deg: float

    @property
    def format(self) -> StreamFormat:
        return StreamFormat(MODELS[self.model], self.dual, self.period_ns, self.step)


@dataclass(frozen=True)
class Manifest:
    id: str  # the same in all the segments of one recording
    trigger_mode: str
    rate_hz: float
    images: str
    cameras: dict[str, CameraEntry | None]  # None until the sensor has been heard from
    lidars: dict[str, LidarEntry | None]
    imus: list[str]
    simulated: bool = False
    overridden: list[str] = field(default_factory=list)  # failed checks that the operator chose to pass over
    single_shots: bool = False  # a capture, which keeps only chosen sets and owes no others
    segment: int = 0
    utc_ahead_ns: int = 0  # where it differs between segments, the later one knew UTC better
    version: int = VERSION

    @property
    def topics(self) -> list[str]:
        """In the order of their channel ids, which start at 1."""
        image = "image_compact" if self.images == "compact" else "image_raw"
        parts: list[tuple[str, tuple[str, ...]]] = [(name, (image, "frame_stamp")) for name in self.cameras]
        parts += [(name, ("packets", "arrivals", "position_packets", "scan_stamp")) for name in self.lidars]
        parts += [(name, ("ncom", "ncom_stamp")) for name in self.imus]
        return [EVENTS_TOPIC, TRIGGER_TOPIC] + [
            f"/{name}/{leaf}" for name, leaves in parts for leaf in (*leaves, "clock_stamp")
        ]

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()

    @staticmethod
    def from_json(data: bytes, origin: str) -> Manifest:
        try:
            values = json.loads(data)
            if values["version"] > VERSION:
                raise InputError(
                    f"{origin} is a recording of version {values['version']}, and this stereorig reads "
                    f"version {VERSION}. Upgrade stereorig."
                )
            for key, entry in (("cameras", CameraEntry), ("lidars", LidarEntry)):
                values[key] = {name: known and entry(**known) for name, known in values[key].items()}
            manifest = Manifest(**values)
            for name in (*manifest.cameras, *manifest.lidars, *manifest.imus):
                check_sensor_name(name)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{origin} holds a {MANIFEST_FILE} that stereorig did not write.") from error
        return manifest


def segment_name(number: int) -> str:
    return f"segment_{number:05d}.mcap"


def camera_settings_file(camera: str) -> str:
    return f"{camera}.pfs"


def laser_table_file(lidar: str) -> str:
    return f"{lidar}.yaml"
