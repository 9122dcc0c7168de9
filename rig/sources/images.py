"""Reading an image file's pixels as they are stored."""

from pathlib import Path

import cv2
import numpy as np

from foundation.arrays import Pixels
from foundation.errors import InputError
from rig.sources.contents import parsing

LARGEST_IMAGE_BYTES = 2**30


def read_image(path: Path) -> Pixels:
    """Grey or BGR, 8 or 16 bits. Alpha is dropped. EXIF turns nothing, as a calibration is the sensor's."""
    with parsing(path, "an image", LARGEST_IMAGE_BYTES) as content:
        if not content:
            raise InputError("It is empty.")
        try:
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        except cv2.error:
            raise InputError("Its header gives a size that is too large to decode.") from None
        if pixels is None:
            raise InputError("It is cut off, damaged or no image at all.")
        if pixels.dtype not in (np.uint8, np.uint16):
            raise InputError(f"Its pixels are {pixels.dtype}, not unsigned integers of 8 or 16 bits.")
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        return np.ascontiguousarray(pixels[..., :3] if pixels.shape[2] > 3 else pixels[..., 0])
    return pixels
