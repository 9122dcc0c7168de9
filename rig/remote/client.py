"""A window's end of the socket."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from calibration.calibration import Calibration
from calibration.files import calibration_from_json
from drivers.oxts import layout
from drivers.oxts.ncom import decode_samples
from drivers.velodyne.points import PointDecoder
from foundation.errors import DeviceError, InputError
from foundation.folders import private_folder
from foundation.processes import python_module
from foundation.progress import Progress, no_progress
from rig.recordings.navigation import NavigationStream
from rig.recordings.recording import MISSING, FrameTable, Recording
from rig.recordings.streams import CameraStream, LidarStream, Scan
from rig.recordings.velodyne import scan_from_packets
from rig.remote import wire
from rig.remote.state import State
from rig.storage.manifest import CALIBRATION_FILE, Manifest, laser_table_file

ANSWER_S = 10.0
START_S, LEAVING_S = 60.0, 5.0


class Recorder:
    """`poll` belongs to one thread; `order` may be called from any. Both raise OSError once the recorder has gone."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._link = socket.socket(socket.AF_UNIX)
        self._link.settimeout(ANSWER_S)
        self._orders: deque[dict[str, Any]] = deque()
        self._rig: dict[str, Any] = {}
        self._manifest: Manifest | None = None
        self._calibration: Calibration | None = None
        self._decoders: dict[str, PointDecoder] = {}
        self._seen_ns = 0
        try:
            self._link.connect(str(wire.socket_path(pid)))
            self.state = self.poll(preview=False)[0]
        except BaseException:
            self._link.close()
            raise

    def order(self, do: str, **details: object) -> None:
        """It goes with the next poll."""
        self._orders.append({"do": do, **details})

    def poll(self, preview: bool = True) -> tuple[State, Recording | None]:
        """The state, and the newest frame set as a recording of its own, if it has not been given before."""
        orders = [self._orders.popleft() for _ in range(len(self._orders))]
        request = {"orders": orders, "rig_key": self._rig.get("key")}
        wire.send(self._link, request | ({"after_ns": self._seen_ns} if preview else {}))
        values, arrays = wire.receive(self._link)
        if values["version"] != wire.VERSION:
            raise InputError(
                f"The recorder (process {self.pid}) is another version of stereorig. Use its window."
            )
        if values.get("rig"):
            self._learn(values["rig"])
        self.state = State.from_values(values["state"])
        if not values.get("preview") or self._manifest is None:
            return self.state, None
        self._seen_ns = values["preview"]["time_ns"]
        return self.state, self._as_recording(self._manifest, arrays)

    def close(self) -> None:
        self._link.close()

    def _learn(self, rig: dict[str, Any]) -> None:
        self._rig, files, self._decoders = rig, rig["files"], {}
        self._manifest = Manifest.from_json(json.dumps(rig["manifest"]).encode(), "The recorder")
        text = files.get(CALIBRATION_FILE)
        self._calibration = calibration_from_json(text, "The rig's calibration") if text else None
        for name, entry in self._manifest.lidars.items():
            with suppress(InputError):  # an HDL-64E whose laser table has yet to come
                if entry:
                    self._decoders[name] = PointDecoder(name, entry.format, files.get(laser_table_file(name)))

    def _as_recording(self, manifest: Manifest, arrays: dict[str, np.ndarray]) -> Recording:
        now_ns = np.array([self._seen_ns])

        def camera(name: str) -> CameraStream:
            entry = manifest.cameras[name]
            return CameraStream(now_ns, lambda _: arrays[name], **(entry.stream_facts if entry else {}))

        def lidar(name: str) -> LidarStream:
            def read(_: int) -> Scan:
                packets = arrays[f"{name}/packets"], arrays[f"{name}/times_ns"]
                return scan_from_packets(decoders[name], *packets, self._seen_ns)

            return LidarStream(now_ns, now_ns, now_ns, read)

        def imu(name: str) -> NavigationStream:
            data = arrays.get(f"{name}/ncom", np.empty(0, np.uint8))
            return NavigationStream(lambda: decode_samples(data.view(layout.PACKET)))

        decoders = self._decoders
        present = {name: name in arrays and bool(entry) for name, entry in manifest.cameras.items()}
        present |= {name: f"{name}/packets" in arrays and name in decoders for name in manifest.lidars}
        members = {name: np.array([0 if there else MISSING]) for name, there in present.items()}
        return Recording(
            self.state.rig_path,
            "live",
            (),
            FrameTable(np.zeros(1, np.int64), now_ns, members),
            {name: camera(name) for name in manifest.cameras},
            {name: lidar(name) for name in manifest.lidars},
            {name: imu(name) for name in manifest.imus},
            self._calibration,
        )


def running_recorders() -> dict[int, State]:
    """This user's, by process id."""
    found = {}
    for path in private_folder().glob("[0-9]*.socket"):
        try:
            recorder = Recorder(int(path.stem))
        except ConnectionRefusedError:
            path.unlink(missing_ok=True)  # left by one that was killed
        except OSError, InputError:
            continue
        else:
            found[recorder.pid] = recorder.state
            recorder.close()
    return found


def wait_until_gone(pid: int, progress: Progress = no_progress) -> None:
    """A recorder that its window has left ends soon, unless it is recording or has another."""
    deadline_s = time.monotonic() + LEAVING_S
    while wire.socket_path(pid).exists() and time.monotonic() < deadline_s:
        progress("Waiting for the last recorder to end", 0, 0)
        time.sleep(0.05)


def start_recorder(rig_path: Path, folder: Path, progress: Progress = no_progress) -> Recorder:
    """Or attach to the one that already has this rig."""
    for pid, state in running_recorders().items():
        if state.rig_path == str(rig_path.resolve()):
            return Recorder(pid)
    with tempfile.TemporaryFile() as errors:
        arguments = str(rig_path.resolve()), str(folder.resolve())
        process = python_module(
            "rig.remote.standby", *arguments, stdin=subprocess.DEVNULL, stdout=errors, stderr=errors
        )
        deadline_s = time.monotonic() + START_S
        while process.poll() is None and time.monotonic() < deadline_s:
            progress("Starting the recorder", 0, 0)
            with suppress(OSError):
                return Recorder(process.pid)
            time.sleep(0.05)
        process.kill()
        said = os.pread(errors.fileno(), 1 << 16, 0).decode(errors="replace").strip().splitlines()
    raise DeviceError(
        said[-1] if said else "The recorder did not start. Try `stereorig check` on the rig file."
    )
