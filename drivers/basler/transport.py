"""The way to the cameras of one device class. The class is always named, or pylon would search the network."""

import os
from pathlib import Path
from typing import Any, Protocol

from pypylon import pylon

from drivers.basler.settings import ActionKeys
from foundation.errors import DeviceError
from foundation.texts import decoded

DEVICE_CLASSES = {"gige": "BaslerGigE", "usb": "BaslerUsb", "emulator": "BaslerCamEmu"}
EMULATED_CAMERAS = 8


class Transport(Protocol):
    def serials(self) -> list[str]: ...

    def create(self, serial: str) -> Any:
        """An unopened `pylon.InstantCamera`, or None if no camera has that serial."""

    def load_settings(self, camera: Any, path: Path) -> None: ...

    def save_settings(self, camera: Any) -> str:
        """The text of a .pfs file."""

    def send_action(self, keys: ActionKeys, address: str, camera_ns: int | None) -> None:
        """Trigger the cameras of a subnet when their clocks reach `camera_ns`, or at once."""


class PylonTransport:
    def __init__(self, kind: str) -> None:
        if kind == "emulator":
            os.environ.setdefault("PYLON_CAMEMU", str(EMULATED_CAMERAS))
        self._layer = pylon.TlFactory.GetInstance().CreateTl(DEVICE_CLASSES[kind])
        if self._layer is None:
            raise DeviceError(f"pylon has no {DEVICE_CLASSES[kind]} transport here. Reinstall pypylon.")

    def serials(self) -> list[str]:
        return [device.GetSerialNumber() for device in self._layer.EnumerateDevices()]

    def create(self, serial: str) -> Any:
        found = [device for device in self._layer.EnumerateDevices() if device.GetSerialNumber() == serial]
        return pylon.InstantCamera(self._layer.CreateDevice(found[0])) if found else None

    def load_settings(self, camera: Any, path: Path) -> None:
        pylon.FeaturePersistence.LoadFromString(decoded(path.read_bytes()), camera.NodeMap, True)

    def save_settings(self, camera: Any) -> str:
        return pylon.FeaturePersistence.SaveToString(camera.NodeMap)

    def send_action(self, keys: ActionKeys, address: str, camera_ns: int | None) -> None:
        # Waiting for replies would let one unplugged camera hold up the rest. The frames tell what happened.
        if camera_ns is None:
            self._layer.IssueActionCommandNoWait(keys.device, keys.group, keys.mask, address)
        else:
            self._layer.IssueScheduledActionCommandNoWait(
                keys.device, keys.group, keys.mask, camera_ns, address
            )
