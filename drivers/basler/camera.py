"""One Basler camera, from opening to frames."""

import ipaddress
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pypylon import pylon

from drivers.basler import setup
from drivers.basler.clock import CameraClock, ClockReading, PtpState
from drivers.basler.features import Features, pylon_errors
from drivers.basler.settings import CameraSettings, Exposure, Trigger
from drivers.basler.transport import Transport
from foundation.arrays import Pixels
from foundation.errors import DeviceError

BUFFERED_S = 2.0
MOST_BUFFER_BYTES = 128_000_000
_INVALID_BLOCK_ID = 2**64 - 1
_STREAM_COUNTS = {
    "failed buffers": "Statistic_Failed_Buffer_Count",
    "buffer underruns": "Statistic_Buffer_Underrun_Count",
    "resend requests": "Statistic_Resend_Request_Count",
}


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    host_ns: int  # when it was taken from pylon's queue
    device_ns: int | None  # the start of exposure on the camera's own clock, if it has one
    exposure_us: float
    block_id: int | None  # counts the frames that the camera sent
    trigger_count: int | None  # counts the triggers that it got, also those that it ignored


@dataclass(frozen=True)
class FailedFrame:
    """A buffer that came incomplete. Its pixels look plausible, so they are not passed on."""

    reason: str


class BaslerCamera:
    """Opened and set up on creation. Use it from one thread at a time; every failure is a `DeviceError`."""

    def __init__(
        self,
        name: str,
        transport: Transport,
        settings: CameraSettings,
        use_ptp: bool,
        monotonic_ns: Callable[[], int],
    ) -> None:
        self.name = f"Camera {name} ({settings.serial})"
        self._transport = transport
        self._settings = settings
        self._monotonic_ns = monotonic_ns
        self._camera = self._open()
        self._features = Features(self._camera, self.name)
        try:
            with pylon_errors(f"{self.name} could not be set up"):
                self._set_up(use_ptp)
        except DeviceError:
            self.close()
            raise

    def _open(self) -> Any:
        camera = None
        try:
            with pylon_errors(f"{self.name} could not be opened"):
                camera = self._transport.create(self._settings.serial)
                if camera is not None:
                    camera.Open()
                    return camera
                others = ", ".join(self._transport.serials()) or "none"
        except DeviceError as error:
            if camera is not None:
                camera.DestroyDevice()
            raise DeviceError(
                f"{error} Close any program that uses it; after a crash, wait a few seconds."
            ) from error
        raise DeviceError(
            f"{self.name} was not found. Cameras found: {others}. Check its power, cable and serial."
        )

    def _set_up(self, use_ptp: bool) -> None:
        features, settings = self._features, self._settings
        if settings.settings_file:
            with pylon_errors(f"{self.name} does not accept {settings.settings_file}"):
                self._transport.load_settings(self._camera, settings.settings_file)
        self.info: dict[str, str] = self._camera.DeviceInfo.to_dict()
        self.layout = setup.set_layout(features, settings)
        self.clock = CameraClock(features, use_ptp)
        setup.set_link(features, settings, self.clock.tick_hz)
        setup.switch_off_automatics(features)
        self._chunks = setup.enable_chunks(features)
        self.exposure = setup.read_exposure(features, settings.gain_step_db)
        self.shortest_exposure_us, self.highest_gain_db = setup.exposure_limits(
            features, settings.gain_step_db
        )

    @property
    def broadcast_address(self) -> str:
        """Of the camera's own subnet, where action commands are sent."""
        network = ipaddress.ip_network(f"{self.info['IpAddress']}/{self.info['SubnetMask']}", strict=False)
        return str(network.broadcast_address)

    def start(self, trigger: Trigger) -> None:
        """Begin, or begin again with an empty queue."""
        if trigger.source in ("action", "timer") and not self.clock.has_ptp:
            raise DeviceError(f"{self.name} has no PTP clock. Use the trigger mode `line` or `software`.")
        if trigger.source == "line" and not self.clock.present:
            raise DeviceError(
                f"{self.name} has no clock to tell one pulse from another. Use the mode `software`."
            )
        wanted = max(10, round(BUFFERED_S * trigger.rate_hz))
        self.buffers = max(4, min(wanted, MOST_BUFFER_BYTES // self.layout.wire_bytes))
        with pylon_errors(f"{self.name} could not start"):
            self._camera.StopGrabbing()
            setup.set_trigger(self._features, trigger)
            self._features.set("MaxNumBuffer", self.buffers)
            self._features.set("StaticChunkNodeMapPoolSize", self.buffers if self._chunks else 0)
            self._camera.StartGrabbing(pylon.GrabStrategy_OneByOne)

    def set_exposure(self, exposure: Exposure) -> None:
        with pylon_errors(self.name):
            setup.set_exposure(self._features, exposure, self._settings.gain_step_db)
            self.exposure = setup.read_exposure(self._features, self._settings.gain_step_db)

    def set_output(self, line: str, output: str, level: bool) -> None:
        """Drive an output line from a user output, such as to gate a projector."""
        with pylon_errors(self.name):
            self._features.set("UserOutputSelector", output)
            self._features.set("UserOutputValue", level)  # first, so that the line does not glitch
            self._features.set("LineSelector", line)
            self._features.set("LineMode", "Output")
            self._features.set_if_present("LineInverter", False)
            self._features.set("LineSource", output)

    def ready_for_trigger(self) -> bool:
        """A software trigger sent before this holds would vanish."""
        with pylon_errors(self.name):
            if not self._camera.CanWaitForFrameTriggerReady():
                return True
            return bool(self._camera.WaitForFrameTriggerReady(0, pylon.TimeoutHandling_Return))

    def trigger(self) -> None:
        with pylon_errors(self.name):
            self._camera.ExecuteSoftwareTrigger()

    def retrieve(self) -> Frame | FailedFrame | None:
        """The oldest waiting frame. It never waits."""
        with pylon_errors(self.name):
            if self._camera.IsCameraDeviceRemoved():  # polled, because the callback has been known to fail
                raise DeviceError(f"{self.name} was unplugged. Check its power and cable.")
            with self._camera.RetrieveResult(0, pylon.TimeoutHandling_Return) as result:
                if not result.IsValid():
                    return None
                if not result.GrabSucceeded():
                    return FailedFrame(f"{result.ErrorDescription} (0x{result.ErrorCode:08X})")
                return self._frame(result)

    def _frame(self, result: Any) -> Frame:
        host_ns = self._monotonic_ns()
        chunks = {chunk: getattr(result, f"Chunk{chunk}", None) for chunk in self._chunks}
        values = {
            chunk: node.Value for chunk, node in chunks.items() if node is not None and node.IsReadable()
        }
        return Frame(
            result.Array,
            host_ns,
            self.clock.to_ns(values.get("Timestamp", result.TimeStamp)) if self.clock.present else None,
            values.get("ExposureTime", self.exposure.time_us or 0.0),
            None if result.BlockID == _INVALID_BLOCK_ID else result.BlockID,
            values.get("Triggerinputcounter", values.get("CounterValue")),
        )

    def read_clock(self) -> ClockReading:
        with pylon_errors(self.name):
            return self.clock.read(self._monotonic_ns)

    def read_ptp(self) -> PtpState | None:
        with pylon_errors(self.name):
            return self.clock.ptp()

    def link_state(self) -> dict[str, float]:
        """What the camera's link allows, as far as the model tells."""
        with pylon_errors(self.name):
            megabits, delay_ticks = self._features.get("GevLinkSpeed"), self._features.get("GevSCPD")
            state = {
                "bytes_per_s": megabits * 125_000 if megabits else self._features.get("DeviceLinkSpeed"),
                "packet_size": self._features.get("GevSCPSPacketSize"),
                "packet_delay_s": None if delay_ticks is None else delay_ticks / self.clock.tick_hz,
                "highest_rate_hz": self._features.get("ResultingFrameRate", "ResultingFrameRateAbs"),
            }
        return {name: value for name, value in state.items() if value is not None}

    def stream_troubles(self) -> dict[str, int]:
        """Those of pylon's counts that are not zero. Resends warn of a bad link before it costs frames."""
        with pylon_errors(self.name):
            stream = Features(self._camera.StreamGrabber, self.name)
            return {what: count for what, name in _STREAM_COUNTS.items() if (count := stream.get(name))}

    def settings_text(self) -> str:
        """The settings in force, as a .pfs file. Ask before `start`: saving steps through the selectors."""
        with pylon_errors(self.name):
            return self._transport.save_settings(self._camera)

    def close(self) -> None:
        with suppress(pylon.GenericException):
            self._camera.DestroyDevice()
