"""Telling which Velodyne sent a stream, from its packets' layout and timing."""

from dataclasses import dataclass

import numpy as np

from drivers.velodyne.packets import FULL_TURN, LOWER_BANK, THIRD_BANK, azimuths, fields, turns_made
from foundation.arrays import Bytes, Floats, Integers
from foundation.errors import InputError


@dataclass(frozen=True)
class Model:
    name: str
    lasers: int
    decoder_name: str
    product: int | None = None  # byte 1205
    period_us: float | None = None  # between single-return packets
    distance_unit_m: float = 0.002


S1 = Model("HDL-64E S1", 64, "HDL64E_S1")
S2 = Model("HDL-64E S2", 64, "HDL64E_S2")
S3 = Model("HDL-64E S3", 64, "HDL64E_S3")
HDL_32E = Model("HDL-32E", 32, "HDL32E", 0x21, 552.96)
VLP_16 = Model("VLP-16", 16, "VLP16", 0x22, 1327.1)
VLS_128 = Model("VLS-128", 128, "VLS128", 0xA1, None, 0.004)
MODELS = {
    model.name: model
    for model in (
        *(S1, S2, S3, HDL_32E, VLP_16, VLS_128),
        Model("Puck Hi-Res", 16, "PuckHiRes", 0x24, 1327.1),
        Model("VLP-32C", 32, "VLP32C", 0x28, 663.55, 0.004),
        Model("VLP-32A", 32, "VLP32A", 0x23, 663.55, 0.004),
        Model("VLP-32B", 32, "VLP32B", 0x23, 663.55, 0.004),
    )
}


@dataclass(frozen=True)
class StreamFormat:
    model: Model
    dual: bool
    period_ns: float  # between packets, as measured
    step: float  # azimuth between packets
    blind: int = 0  # azimuth in which a unit with a limited field of view sends nothing
    note: str | None = None

    @property
    def has_clock(self) -> bool:
        return self.model is not S1

    @property
    def has_status_bytes(self) -> bool:
        return self.model in (S2, S3)

    @property
    def turn_ns(self) -> float:
        return self.period_ns * FULL_TURN / self.step


def identify(sensor: str, rows: Bytes, host_ns: Integers, declared: Model | None = None) -> StreamFormat:
    """The format of the first few turns of a stream."""
    packets = fields(rows)
    banks, azimuth = packets["blocks"]["bank"], packets["blocks"]["azimuth"].astype(np.int64)
    lower_blocks = np.median((banks == LOWER_BANK).sum(axis=1))
    steps = np.diff(azimuth[:, 0]) % FULL_TURN
    model: Model | None = None
    if np.mean((banks == THIRD_BANK).any(axis=1)) > 0.5:
        model, dual = VLS_128, bool(np.mean(packets["mode"] == 0x39) > 0.5)
        step = float(np.median(steps[steps > 0])) if steps.any() else 0.0
    else:
        if lower_blocks:
            model = S1 if lower_blocks < 5 else S3 if (packets["mode"] == ord("W")).any() else S2
        blocks_per_column = 2 if model in (S2, S3) else 1
        dual = model is not S1 and bool(np.mean(azimuth[:, 0] == azimuth[:, blocks_per_column]) > 0.5)
        columns = 12 // blocks_per_column // (1 + dual)
        step = float(np.median((azimuth[:, -1] - azimuth[:, 0]) % FULL_TURN)) * columns / (columns - 1)
    if not step or len(rows) < 2:
        raise InputError(f"{sensor}: the head is not turning, or there are too few packets to tell.")
    # A lost packet shows in the azimuth too, so loss cannot pass for a slower model.
    strides = np.rint(steps / step)
    near = (strides >= 1) & (strides <= 4)
    if not near.any():
        period_ns = 0.0
    elif model is S1:  # a network card hands packets over in bursts, so only the total tells
        period_ns = float(np.diff(host_ns)[near].sum() / strides[near].sum())
    else:
        period_ns = _usual(np.diff(packets["counter_us"].astype(np.int64))[near] / strides[near]) * 1000
    if period_ns <= 0 and model is not S1:
        raise InputError(f"{sensor}: the packets' time counter does not advance with their azimuth.")
    note = None
    if model is None:
        product = int(np.median(packets["product"]))
        model, note = _by_timing(sensor, product, period_ns / 1000 * (1 + dual), declared)
    elif declared and declared is not model and {declared, model} != {S2, S3}:
        raise InputError(
            f"{sensor} is set to be a {declared.name}, but its packets are those of a {model.name}. "
            "Name the right model, or none."
        )
    step = float(np.mean(steps[near] / strides[near])) if near.any() else step
    return StreamFormat(model, dual, max(period_ns, 1.0), step, _blind_sector(rows, step), note)


def _usual(periods_us: Floats) -> float:
    """The median would be a whole microsecond, and a step of the clock would spoil the plain mean."""
    middle = np.sort(periods_us)[len(periods_us) // 2]
    return float(periods_us[np.abs(periods_us - middle) <= 2].mean())


def _by_timing(
    sensor: str, product: int, period_us: float, declared: Model | None
) -> tuple[Model, str | None]:
    """The 16- and 32-laser models share one layout, and the product byte is not always right."""
    timed = [m for m in MODELS.values() if m.period_us and abs(period_us / m.period_us - 1) < 0.03]
    labelled = [m for m in MODELS.values() if m.product == product]
    byte_says = f"its product byte 0x{product:02X} says {_either(labelled) or 'no known model'}"
    timing_says = f"its packet timing ({period_us:.0f} µs) is that of {_either(timed) or 'no known model'}"
    if declared:
        if declared in timed:
            return declared, None
        conflict = f"{sensor} is set to be a {declared.name}, but {timing_says}."
        if timed or declared.period_us is None:
            raise InputError(f"{conflict} Name the right model, or none.")
        return declared, f"{conflict} The times of its points may be wrong."
    agreed = [model for model in timed if model in labelled]
    if len(agreed) == 1:
        return agreed[0], None
    # Only the VLP-16 is old enough to have shared firmware, and so a product byte, with the HDL-32E.
    chosen = [VLP_16] if VLP_16 in timed and labelled == [HDL_32E] else timed
    if len(chosen) == 1:
        return chosen[0], f"{sensor}: {byte_says}, but {timing_says}. It is decoded as a {chosen[0].name}."
    raise InputError(
        f"{sensor}: {byte_says}, and {timing_says}. "
        "Name the model, with `model` in the rig file or with --laser-table MODEL."
    )


def _either(models: list[Model]) -> str:
    return " or ".join(model.name for model in models)


def _blind_sector(rows: Bytes, step: float) -> int:
    """The widest sector that stayed empty over two turns or more, if it is too wide to be chance."""
    azimuth = azimuths(rows)
    seen = np.sort(azimuth)
    widest = int(np.diff(seen, append=seen[0] + FULL_TURN).max() - step)
    return widest if turns_made(azimuth) >= 2 and widest > max(3 * step, 500) else 0
