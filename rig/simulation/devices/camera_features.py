"""The features of the simulated Basler models: ace GigE with the old names, ace USB and ace 2 GigE with the new."""

from collections.abc import Callable
from typing import Literal

from drivers.basler.settings import Layout
from drivers.basler.setup import COLOURS
from rig.simulation.devices.genicam import Feature, choice, selected

Family = Literal["ace GigE", "ace USB", "ace 2 GigE"]
GAIN_STEP_DB = 0.1
_MODES = "Input", "Output"


def family_of(transport: str, serial: str) -> Family:
    """As with the real ones, an ace 2's serial starts with 4."""
    return "ace USB" if transport == "usb" else "ace 2 GigE" if serial.startswith("4") else "ace GigE"


def default_features(family: Family, layout: Layout, idle: Callable[[], bool]) -> dict[str, Feature]:
    """As after power-on. Those that read the camera's state are added by the camera."""
    old = family == "ace GigE"
    suffix, packed = ("Abs", "Packed") if old else ("", "p")
    formats = tuple(kind + depth for kind in ("BayerRG", "Mono") for depth in ("8", "12", f"12{packed}"))
    sources = {"ace GigE": ("Action1",), "ace USB": (), "ace 2 GigE": ("Action1", "PeriodicSignal1")}[family]
    colour = choice(*COLOURS)
    chunk = choice("Timestamp", "ExposureTime", "Triggerinputcounter" if old else "CounterValue")
    widest, tallest = layout.width + layout.offset_x + 16, layout.height + layout.offset_y + 16
    line, output = choice("Line2", "Line3", "Line4"), choice("UserOutput1", "UserOutput2", "UserOutput3")
    features = {
        "LineSelector": line,
        "LineMode": selected(line, {"Line2": "Output", "Line3": "Input", "Line4": "Input"}, 1, _MODES),
        "LineSource": selected(line, dict.fromkeys(line.Symbolics, "Off"), 1, ("Off", *output.Symbolics)),
        "UserOutputSelector": output,
        "UserOutputValue": selected(output, dict.fromkeys(output.Symbolics, False)),
        "PixelFormat": Feature(formats[0], formats, writable=idle),
        "Width": Feature(min(1920, widest), Min=1, Max=widest, writable=idle),
        "Height": Feature(min(1200, tallest), Min=1, Max=tallest, writable=idle),
        "OffsetX": Feature(0, Max=widest, step=2),
        "OffsetY": Feature(0, Max=tallest, step=2),
        f"ExposureTime{suffix}": Feature(1000.0, Min=34.0, Max=1e7, step=1.0),
        "GainRaw" if old else "Gain": Feature(0, Max=360) if old else Feature(0.0, Max=36.0),
        **{
            name: choice("Continuous", "Once", "Off")
            for name in ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
        },
        "BalanceRatioSelector": colour,
        f"BalanceRatio{suffix}": selected(colour, dict.fromkeys(COLOURS, 1.0), most=16),
        "AcquisitionMode": choice("Continuous", "SingleFrame"),
        "TriggerSelector": choice("AcquisitionStart", "FrameStart"),
        "TriggerMode": choice("Off", "On"),
        "TriggerSource": choice("Line1", "Line3", "Software", *sources),
        "TriggerActivation": choice("RisingEdge", "FallingEdge"),
        "ChunkModeActive": Feature(False, writable=idle),
        "ChunkSelector": chunk,
        "ChunkEnable": selected(chunk, dict.fromkeys(chunk.Symbolics, False)),
        "MaxNumBuffer": Feature(10, Min=1, writable=idle),
        "StaticChunkNodeMapPoolSize": Feature(0),
    }
    if not old:
        features |= {
            "CounterSelector": choice("Counter1"),
            "CounterEventSource": choice("FrameStart", "FrameTrigger"),
        }
    if family == "ace USB":
        return features | {
            "DeviceLinkSpeed": Feature(read=lambda: 500_000_000),
            "DeviceLinkThroughputLimit": Feature(380_000_000, Max=419_430_400),
        }
    features |= {
        "GevLinkSpeed": Feature(read=lambda: 1000),
        "GevSCPSPacketSize": Feature(1500, Min=220, Max=16404, step=4),
        "GevSCPD": Feature(0),
        "ActionDeviceKey": Feature(0, readable=False),
        "ActionGroupKey": Feature(0),
        "ActionGroupMask": Feature(0),
    }
    if not old:
        return features | {
            "BslPeriodicSignalPeriod": Feature(1e6, Min=1.0),
            "BslPeriodicSignalDelay": Feature(0.0),
        }
    return features | {
        "SyncFreeRunTimerEnable": Feature(False),
        "SyncFreeRunTimerStartTimeLow": Feature(0),
        "SyncFreeRunTimerStartTimeHigh": Feature(0),
        "SyncFreeRunTimerTriggerRateAbs": Feature(1.0, Min=0.1, Max=1000.0),
    }
