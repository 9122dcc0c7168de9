"""One prediction file as disparities at the truth's size, or the reason why it cannot be scored."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from foundation.arrays import Floats32, Pixels
from foundation.errors import InputError
from labeling.datasets.dataset import Dataset
from labeling.datasets.disparity_files import in_pixels, read_stored
from labeling.datasets.opening import PLAIN
from labeling.evaluation.predictions.monocular import aligned, is_reversed
from labeling.evaluation.predictions.plausibility import Doubt, doubt_about
from labeling.evaluation.scoring.filling import fill_holes
from labeling.evaluation.scoring.tally import Truth
from labeling.evaluation.settings import EvaluationSettings

_SMALLER = 0.9  # a map nearer the truth's size than this was cropped, not reduced
_ASPECT_SLACK = 0.06  # networks round their input's sides to multiples of 32
_LARGEST_PX = 1e6


@dataclass(frozen=True)
class Prediction:
    """In the truth's pixels, at the truth's size."""

    disparity: Floats32  # with its holes
    filled: Floats32
    remarks: dict[str, str]  # what the user should know, with its detail for this file


def read_prediction(path: Path, truth: Truth, dataset: Dataset, settings: EvaluationSettings) -> Prediction:
    stored, shape = read_stored(path), truth.disparity.shape
    scale = settings.scale or (dataset.prediction_scale if stored.dtype == np.uint16 else 1.0)
    values, remarks = _values(path, stored, scale, settings), {}
    if values.shape != shape:
        _check_size(path, values.shape, shape, dataset, settings)
        remarks["resized by nearest neighbour, with values scaled by the width"] = _size_text(values.shape)
    if settings.monocular:
        values = _monocular(path, nearest(values, shape), truth, settings.monocular, settings.alignment)
    disparity = resized(values, shape)
    if np.isnan(values.flat[values.size // 2]) and np.isnan(values).all():
        remarks["with no estimate at all, scored as disparity 0"] = ""
    elif not settings.monocular and (doubt := doubt_about(disparity, truth.disparity)):
        if doubt.is_evident and settings.scale is None:
            raise InputError(f"{path} {doubt.finding}. {_advice(doubt, scale, dataset)}")
        remarks["far from the truth, so check the scale and the unit"] = doubt.finding
    return Prediction(disparity, resized(fill_holes(values), shape) if settings.fill else disparity, remarks)


def nearest(values: Pixels, shape: tuple[int, ...]) -> Pixels:
    return (
        values if values.shape == shape else cv2.resize(values, shape[::-1], interpolation=cv2.INTER_NEAREST)
    )


def resized(disparity: Floats32, shape: tuple[int, ...]) -> Floats32:
    if disparity.shape == shape:
        return disparity
    return nearest(disparity, shape) * np.float32(shape[1] / disparity.shape[1])


def _values(path: Path, stored: Pixels, scale: float, settings: EvaluationSettings) -> Floats32:
    if stored.dtype == np.uint16:
        values = in_pixels(stored, scale)
        if scale > 0:
            return values
    else:
        values = stored if scale == 1 else np.divide(stored, np.float32(scale))
    if settings.monocular == "inverse-depth":  # known only up to a shift, so any value is one
        return values
    negative, positive = np.count_nonzero(values < 0), np.count_nonzero(values > 0)
    # Matchers mark holes with one negative value, where a flow's negative values vary.
    if negative > 4 * positive and np.ptp(values[values < 0]):
        raise InputError(f"{path} is negative, as an optical flow is. If it is one, give --scale {-scale:g}.")
    if not settings.monocular and np.fmax.reduce(values, axis=None) > _LARGEST_PX:
        raise InputError(
            f"{path} holds values up to {np.nanmax(values):.3g}, which are no disparities. Mark what is unknown "
            "with NaN or infinity."
        )
    values[values <= 0] = np.nan  # as in a PNG, so that a map scores the same in every format
    return values


def _monocular(path: Path, values: Floats32, truth: Truth, kind: str, alignment: str) -> Floats32:
    if is_reversed(values, truth.disparity, kind):
        other = "inverse-depth" if kind == "depth" else "depth"
        raise InputError(f"{path} has near and far the wrong way round for {kind}. Try --monocular {other}.")
    return aligned(
        values, truth.disparity, truth.geometry.offset_px if truth.geometry else 0.0, kind, alignment
    )


def _check_size(
    path: Path,
    found: tuple[int, ...],
    wanted: tuple[int, ...],
    dataset: Dataset,
    settings: EvaluationSettings,
) -> None:
    down, across = found[0] / wanted[0], found[1] / wanted[1]
    finding = f"{path} is {_size_text(found)}, and its ground truth is {_size_text(wanted)}."
    if abs(down / across - 1) > _ASPECT_SLACK and not settings.monocular:
        raise InputError(f"{finding} Write it at that size, with no padding or cropping.")
    by_the_benchmark = dataset.layout == "booster" and across < _SMALLER
    if not (settings.resize or by_the_benchmark):
        raise InputError(f"{finding} If it shows the whole image, not padded or cropped, pass --resize.")


def _size_text(shape: tuple[int, ...]) -> str:
    return f"{shape[1]} x {shape[0]}"


def _advice(doubt: Doubt, scale: float, dataset: Dataset) -> str:
    if doubt.ratio is None:
        return "If it is depth, pass --monocular depth."
    fitting = scale * doubt.ratio
    power = 2.0 ** round(math.log2(fitting))
    fitting = power if abs(fitting / power - 1) < 0.1 else fitting
    return (
        f"Its numbers were divided by {scale:g}, and --scale {fitting:.4g} would fit. "
        f"To score it as it is, give --scale {scale:g}."
    ) + " If it is the ground truth that has another scale than 256, give --truth-scale." * (
        dataset.layout == PLAIN
    )
