"""Simulated cameras as the Basler driver meets them: behind the calls of `pylon.InstantCamera`."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pypylon import pylon

from drivers.basler.settings import ActionKeys, Layout
from foundation.arrays import Pixels
from foundation.texts import decoded
from foundation.timescales import MICROSECOND, SECOND
from rig.simulation.devices.camera import CameraBody, Shot
from rig.simulation.devices.genicam import Feature, NodeMap, Placeholder

Photograph = Callable[[str, float, Layout, float], Pixels]
"""(camera, true seconds at mid-exposure, layout, brightness) to a frame that the caller may keep."""

INCOMPLETE_BUFFER = 0xE1000014


class SimulatedInstantCamera:
    def __init__(self, body: CameraBody, photograph: Photograph) -> None:
        self._body, self._photograph = body, photograph
        self._power_ons = body.power_ons
        info = {"SerialNumber": body.serial, "ModelName": f"simulated {body.family}"}
        if body.family != "ace USB":
            port = "shared" if body.scenario.settings.shared_link else body.name
            info |= {"IpAddress": "127.0.0.1", "SubnetMask": "255.255.255.0", "Interface": port}
        self.DeviceInfo = SimpleNamespace(to_dict=lambda: info)
        self.StreamGrabber = NodeMap({"Statistic_Failed_Buffer_Count": Feature(read=lambda: body.failed)})

    def __getattr__(self, name: str) -> Feature | Placeholder:
        return self.features.get(name) or Placeholder()

    @property
    def features(self) -> dict[str, Feature]:
        if self.IsCameraDeviceRemoved():
            raise pylon.RuntimeException("The device has been removed")
        return self._body.features

    def IsCameraDeviceRemoved(self) -> bool:
        return not self._body.powered or self._body.power_ons != self._power_ons

    def Open(self) -> None:
        self.features["TriggerMode"].Value = "Off"

    def StartGrabbing(self, strategy: int) -> None:
        self._body.start()

    def StopGrabbing(self) -> None:
        self._body.stop()

    DestroyDevice = StopGrabbing

    def CanWaitForFrameTriggerReady(self) -> bool:
        return False

    def ExecuteSoftwareTrigger(self) -> None:
        self._body.software_trigger()

    def RetrieveResult(self, timeout_ms: int, handling: int) -> nullcontext[SimpleNamespace]:
        body = self._body
        with body.lock:
            body.catch_up()
            arrived = body.on_the_way and body.on_the_way[0].arrives_ns <= body.now_ns()
            shot = body.on_the_way.pop(0) if arrived else None
        return nullcontext(self._result(shot) if shot else SimpleNamespace(IsValid=lambda: False))

    def _result(self, shot: Shot) -> SimpleNamespace:
        body = self._body
        body.failed += not shot.complete
        middle_s = (shot.start_ns + shot.exposure_ns / 2) / SECOND
        result = SimpleNamespace(
            IsValid=lambda: True,
            GrabSucceeded=lambda: shot.complete,
            ErrorCode=INCOMPLETE_BUFFER,
            ErrorDescription="The buffer was incompletely grabbed",
            Array=self._photograph(body.name, middle_s, body.layout, shot.brightness),
            BlockID=shot.block_id,
            TimeStamp=shot.ticks,
        )
        if body.features["ChunkModeActive"].value:
            counter = body.features["ChunkSelector"].Symbolics[-1]
            chunks = {
                "Timestamp": shot.ticks,
                "ExposureTime": shot.exposure_ns / MICROSECOND,
                counter: shot.triggers,
            }
            vars(result).update({f"Chunk{name}": Feature(value) for name, value in chunks.items()})
        return result


class SimulatedTransport:
    """An action command goes straight to the cameras, and never to a socket."""

    def __init__(self, bodies: Sequence[CameraBody], photograph: Photograph) -> None:
        self._bodies, self._photograph = bodies, photograph

    def serials(self) -> list[str]:
        return [body.serial for body in self._bodies if body.powered]

    def create(self, serial: str) -> Any:
        found = [body for body in self._bodies if body.serial == serial and body.powered]
        return SimulatedInstantCamera(found[0], self._photograph) if found else None

    def load_settings(self, camera: Any, path: Path) -> None:
        for line in decoded(path.read_bytes()).splitlines():
            name, _, text = line.partition("\t")
            if text and not name.startswith("#"):
                if name not in camera.features:
                    raise pylon.RuntimeException(f"Node '{name}' not found")
                kind = type(camera.features[name].value)
                camera.features[name].Value = kind(int(text) if kind is bool else text)

    def save_settings(self, camera: Any) -> str:
        values = {name: f.value for name, f in camera.features.items() if f.IsReadable() and f.read is None}
        return "".join(f"{name}\t{int(v) if isinstance(v, bool) else v}\n" for name, v in values.items())

    def send_action(self, keys: ActionKeys, address: str, camera_ns: int | None) -> None:
        for body in self._bodies:
            body.action(keys, camera_ns)
