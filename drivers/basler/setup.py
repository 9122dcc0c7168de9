"""Setting a camera up, in either generation of feature names."""

from drivers.basler.features import Features
from drivers.basler.settings import PIXEL_FORMAT, CameraSettings, Exposure, Layout, Trigger
from foundation.errors import DeviceError

COLOURS = ("Red", "Green", "Blue")
_CHUNKS = ("Timestamp", "ExposureTime", "Triggerinputcounter")
_EXPOSURE_STEP_US = 40.0  # a sensor exposes for whole rows


def set_layout(features: Features, settings: CameraSettings) -> Layout:
    if settings.images is not None:
        features.set("TestImageSelector", "Off")
        features.set("ImageFileMode", "On")
        features["ImageFilename"].Value = str(settings.images)
    if settings.pixel_format:
        features.set("PixelFormat", _offered_format(features, settings.pixel_format))
    for size, offset, centred, length, start in (
        ("Width", "OffsetX", "CenterX", settings.width, settings.offset_x),
        ("Height", "OffsetY", "CenterY", settings.height, settings.offset_y),
    ):
        if start is not None:
            features.set_if_present(centred, False)
            features.set(offset, 0)  # an old offset limits the size
        if length is not None:
            features.set(size, length)
        if start is not None:
            features.set(offset, start)
    layout = Layout(
        *(features.get(name) for name in ("PixelFormat", "Width", "Height", "OffsetX", "OffsetY"))
    )
    if not PIXEL_FORMAT.fullmatch(layout.pixel_format):
        raise DeviceError(
            f"{features.name} is set to {layout.pixel_format}. Choose a Mono or Bayer pixel_format."
        )
    return layout


def set_link(features: Features, settings: CameraSettings, tick_hz: int) -> None:
    """Call it after PTP is switched, which changes the tick that the delay is counted in."""
    if settings.packet_size is not None:
        features.set("GevSCPSPacketSize", settings.packet_size)
    if settings.packet_delay_us is not None:
        features.set("GevSCPD", round(settings.packet_delay_us * 1e-6 * tick_hz))
    if settings.link_limit_mb_per_s is not None:
        features.set_if_present("DeviceLinkThroughputLimitMode", "On")
        features.set("DeviceLinkThroughputLimit", round(settings.link_limit_mb_per_s * 1e6))


def enable_chunks(features: Features) -> tuple[str, ...]:
    """The chunks that each frame will carry."""
    # The emulator accepts ChunkModeActive and then fails to grab; only the selector tells the truth.
    features.set_if_present("ChunkModeActive", True)
    offered = features.choices("ChunkSelector")
    wanted = [chunk for chunk in _CHUNKS if chunk in offered]
    if "CounterValue" in offered and "Counter1" in features.choices("CounterSelector"):
        features.set("CounterSelector", "Counter1")
        if "FrameTrigger" in features.choices("CounterEventSource"):
            features.set("CounterEventSource", "FrameTrigger")
            wanted.append("CounterValue")
    for chunk in wanted:
        features.set("ChunkSelector", chunk)
        features.set("ChunkEnable", True)
    if not wanted:
        features.set_if_present("ChunkModeActive", False)
    return tuple(wanted)


def switch_off_automatics(features: Features) -> None:
    """Left to themselves, the two cameras of a pair would each choose their own."""
    for feature in ("ExposureAuto", "GainAuto", "BalanceWhiteAuto"):
        features.set_if_present(feature, "Off")
    features.set_if_present("ExposureMode", "Timed")


def set_exposure(features: Features, exposure: Exposure, gain_step_db: float) -> None:
    if exposure.time_us is not None:
        features.need("ExposureTime", "ExposureTimeAbs")
        for feature in filter(features.first, ("ExposureTime", "ExposureTimeAbs")):  # the emulator has both
            features.set(feature, float(exposure.time_us), _EXPOSURE_STEP_US)
    if exposure.gain_db is not None:
        if features.need("Gain", "GainRaw") == "Gain":
            features.set("Gain", float(exposure.gain_db), 0.1)
        else:
            features.set("GainRaw", features["GainRaw"].Min + round(exposure.gain_db / gain_step_db))
    if exposure.white_balance and (ratio := _balance_feature(features)):
        for colour, value in zip(COLOURS, exposure.white_balance, strict=True):
            features.set("BalanceRatioSelector", colour)
            features.set(ratio, float(value), 0.02)


def read_exposure(features: Features, gain_step_db: float) -> Exposure:
    gain_db = features.get("Gain")
    if gain_db is None:
        gain_db = (features.get("GainRaw") - features["GainRaw"].Min) * gain_step_db
    ratios = []
    if ratio := _balance_feature(features):
        for colour in COLOURS:
            features.set("BalanceRatioSelector", colour)
            ratios.append(features.get(ratio))
    balance = (ratios[0], ratios[1], ratios[2]) if ratios else None
    return Exposure(features.get("ExposureTime", "ExposureTimeAbs"), gain_db, balance)


def exposure_limits(features: Features, gain_step_db: float) -> tuple[float, float]:
    """The shortest exposure in µs, and the highest gain in dB."""
    shortest_us = max(
        features[name].Min for name in ("ExposureTime", "ExposureTimeAbs") if features.first(name)
    )
    gain = features[features.need("Gain", "GainRaw")]
    return shortest_us, gain.Max if features.first("Gain") else (gain.Max - gain.Min) * gain_step_db


def set_trigger(features: Features, trigger: Trigger) -> None:
    """Call it after opening, which switches triggering off."""
    features.set("AcquisitionMode", "Continuous")
    features.set_if_present("AcquisitionFrameRateEnable", False)  # a rate limit swallows triggers
    features.set_if_present("SyncFreeRunTimerEnable", False)
    for selector in features.choices("TriggerSelector"):  # a settings file may have switched any on
        features.set("TriggerSelector", selector)
        features.set_if_present("TriggerMode", "Off")
    features.set("TriggerSelector", "FrameStart")
    features.set_if_present("TriggerDelay", 0.0)
    features.set_if_present("TriggerDelayAbs", 0.0)
    if trigger.source == "timer" and features.first("SyncFreeRunTimerEnable"):
        features.set("SyncFreeRunTimerStartTimeLow", 0)
        features.set("SyncFreeRunTimerStartTimeHigh", 0)
        features.set("SyncFreeRunTimerTriggerRateAbs", float(trigger.rate_hz), 1e-3)
        features.execute("SyncFreeRunTimerUpdate")
        features.set("SyncFreeRunTimerEnable", True)
        return
    if trigger.source == "timer":
        features.set("BslPeriodicSignalDelay", 0.0)
        features.set("BslPeriodicSignalPeriod", 1e6 / trigger.rate_hz, 1.0)
    elif trigger.source == "action":
        features.set("ActionDeviceKey", trigger.keys.device)
        features.set("ActionGroupKey", trigger.keys.group)
        features.set("ActionGroupMask", trigger.keys.mask)
    sources = {"software": "Software", "line": trigger.line, "action": "Action1", "timer": "PeriodicSignal1"}
    features.set("TriggerMode", "On")
    features.set("TriggerSource", sources[trigger.source])
    if trigger.source == "line":
        features.set("TriggerActivation", f"{trigger.edge.title()}Edge")


def _balance_feature(features: Features) -> str | None:
    return (
        features.first("BalanceRatio", "BalanceRatioAbs")
        if features.choices("BalanceRatioSelector")
        else None
    )


def _offered_format(features: Features, wanted: str) -> str:
    """GigE and USB models name their packed formats differently; either unpacks to the same pixels."""
    other = wanted.removesuffix("Packed") + "p" if wanted.endswith("Packed") else wanted[:-1] + "Packed"
    offered = features.choices("PixelFormat")
    return (
        other if wanted not in offered and wanted.endswith(("p", "Packed")) and other in offered else wanted
    )
