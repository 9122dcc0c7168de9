"""Drives of a small simulated rig on the virtual clock. Each frame's pixels spell its true time."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import stereorig
from rig.recorder.session import record_with
from rig.settings.rig_file import parse_rig
from rig.simulation.virtual import VirtualHardware


class TellingFootage:
    def photograph(self, camera, true_s, layout, brightness):
        white = 2**layout.bits - 1
        pixels = np.full((layout.height, layout.width), min(0.3 * brightness, 1) * white)
        pixels[0, :8] = np.array([round(true_s * 1e9)]).view(np.uint8)
        return pixels.astype(np.uint8 if layout.bits == 8 else np.uint16)

    def echoes(self, lidar, true_s, turns):
        return np.full((len(true_s), 64), 5000), np.full((len(true_s), 64), 40, np.uint8)


def true_ns(image):
    return int(image[0, :8].astype(np.uint8).view(np.int64)[0])


def fault(kind, sensor=None, start_s=5.0, duration_s=1.0, **more):
    return {"kind": kind, "sensor": sensor, "start_s": start_s, "duration_s": duration_s, **more}


def rig_text(
    mode="lidar-forward", faults=(), cameras=None, lidar=True, imu="serial", simulation=(), **tables
):
    usual = {"kind": "camera", "transport": "gige", "width": 64, "height": 40}
    cameras = {"left": {}, "right": {}} if cameras is None else cameras
    sections = {
        "simulation": {"faults": list(faults), **dict(simulation)},
        "trigger": {"mode": mode, **tables.pop("trigger", {})},
        "exposure": {"time_us": 1000},
        **tables,
    }
    for number, (name, own) in enumerate(cameras.items()):
        sections[f"sensors.{name}"] = usual | {"serial": f"2000000{number}"} | own
    if lidar:
        sections["sensors.lidar"] = {"kind": "lidar", "port": 0}
    if imu:
        sections["sensors.imu"] = {
            "kind": "imu",
            **({"serial_port": "x"} if imu == "serial" else {"port": 0}),
        }
    return "".join(
        f"[{title}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in keys.items())
        for title, keys in sections.items()
    )


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(v)}" for key, v in value.items() if v is not None) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value)


def virtual_rig(**options):
    rig = parse_rig(rig_text(**options), Path("rig.toml"))
    return rig, VirtualHardware(rig, TellingFootage())


@dataclass
class Drive:
    hardware: VirtualHardware
    result: object
    recording: object
    info: object
    exposures_ns: dict

    @property
    def causes(self):
        return {(gap.sensor, gap.cause) for gap in self.info.gaps}

    @property
    def problems(self):
        return {problem for interval in self.info.intervals for problem in interval.problems}

    @property
    def remarks(self):
        return " / ".join({remark for interval in self.info.intervals for remark in interval.remarks})

    @property
    def events(self):
        return " / ".join(event.text for event in self.recording.journal.events)

    def lacking(self, sensor):
        return sum(gap.count for gap in self.info.gaps if gap.sensor == sensor)

    def time_errors_s(self, camera="left"):
        """What the recording says of each frame's time, less the truth."""
        stream, start_ns = self.recording.cameras[camera], self.hardware.scenario.start_utc_ns
        return (stream.times_ns - start_ns - [true_ns(stream.read(i)) for i in range(len(stream))]) / 1e9

    def assert_sets_are_right(self, within_s=3e-3):
        """No frame is in another exposure's set, none is there twice, and each loss is owned up to."""
        times_ns = [[true_ns(image) for image in frame_set.images.values()] for frame_set in self.recording]
        assert max(np.ptp(times) for times in times_ns) < within_s * 1e9
        assert np.diff([min(times) for times in times_ns]).min() > within_s * 1e9, "a set is split"
        owed = {len(stream) + self.lacking(name) for name, stream in self.recording.cameras.items()}
        assert len(owed) == 1
        first_ns, last_ns = min(times_ns[0]) - within_s * 1e9, max(times_ns[-1]) + within_s * 1e9
        for exposures_ns in self.exposures_ns.values():
            assert sum(first_ns <= time_ns <= last_ns for time_ns in exposures_ns) <= min(owed)


def drive(folder, seconds=5.0, prepare=lambda hardware: None, force=False, controls=None, **options):
    """The check takes 2.6 s of the scene's time, and the recording follows it."""
    rig, hardware = virtual_rig(**options)
    exposures_ns = {name: [] for name in rig.cameras}
    hardware.on_exposure = lambda name, shot: exposures_ns[name].append(shot.start_ns + shot.exposure_ns // 2)
    prepare(hardware)
    result = record_with(hardware, rig, folder / "drive", seconds, force=force, controls=controls)
    recording = stereorig.open_recording(folder / "drive")
    return Drive(hardware, result, recording, stereorig.describe_recording(recording), exposures_ns)
