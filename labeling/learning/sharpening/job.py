"""Sharpening a map. The shipped network needs no torch; fitting it to the scene first does."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from calibration.matching.network import open_session
from calibration.matching.pairs import eight_bits
from foundation.arrays import Floats32, Pixels
from foundation.errors import InputError
from foundation.progress import Progress, no_progress
from labeling.learning.sharpening.surroundings import Surroundings
from labeling.learning.shipped import SHARPENER, check_can_train

_PIXELS_AT_ONCE = 16_384
_ON_THE_SURFACE_PX = 0.6  # a blend this near the mode is no floater, and is the smoother of the two


def sharpen(
    disparity: Floats32,
    image: Pixels,
    fitting_steps: int = 0,
    model: Path = SHARPENER,
    progress: Progress = no_progress,
) -> Floats32:
    """`disparity` at the size of `image`, and in its pixels. Away from steps it is bilinear. NaN stays unknown."""
    disparity = np.ascontiguousarray(disparity, np.float32)
    scale = image.shape[1] / disparity.shape[-1]
    if disparity.ndim != 2 or scale < 1 or abs(image.shape[0] / scale - disparity.shape[0]) > 1:
        raise InputError(f"An image of shape {image.shape} is not a map of shape {disparity.shape} enlarged.")
    image = eight_bits(image)
    colour = np.asarray(
        image[..., :3] if image.shape[2:] > (1,) else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR),
        np.uint8,
        order="C",
    )
    with TemporaryDirectory() as folder:
        if fitting_steps:
            check_can_train()
            from labeling.learning.sharpening.training import fit_to_scene

            fitted = Path(folder, model.name)
            model = (
                fitted if fit_to_scene(disparity, colour, model, fitting_steps, fitted, progress) else model
            )
        session = open_session(model, None)
    surroundings = Surroundings(disparity, colour)
    sharp, (rows, columns) = surroundings.smooth(), np.nonzero(surroundings.near_steps())
    for first in range(0, len(rows), _PIXELS_AT_ONCE):
        progress("Sharpening", first, len(rows))
        places = rows[first : first + _PIXELS_AT_ONCE], columns[first : first + _PIXELS_AT_ONCE]
        inputs, own = surroundings.at(*places)
        modes = (own + session.run(None, {"surroundings": inputs})[0]) * scale
        sharp[places] = np.where(np.abs(modes - sharp[places]) > _ON_THE_SURFACE_PX, modes, sharp[places])
    return sharp
