"""A segmentation's output maps: ids, or Cityscapes' colours."""

import tokenize
from pathlib import Path

import numpy as np

from foundation.arrays import Bytes, Pixels
from foundation.errors import InputError
from labeling.categories.segmentation.numbering import Ids, ids_at, whole_ids
from rig.sources.images.files import read_image

# RGB by label id. The first three are void.
PALETTE = {
    0: (0, 0, 0),
    5: (111, 74, 0),
    6: (81, 0, 81),
    7: (128, 64, 128),
    8: (244, 35, 232),
    9: (250, 170, 160),
    10: (230, 150, 140),
    11: (70, 70, 70),
    12: (102, 102, 156),
    13: (190, 153, 153),
    14: (180, 165, 180),
    15: (150, 100, 100),
    16: (150, 120, 90),
    17: (153, 153, 153),
    19: (250, 170, 30),
    20: (220, 220, 0),
    21: (107, 142, 35),
    22: (152, 251, 152),
    23: (70, 130, 180),
    24: (220, 20, 60),
    25: (255, 0, 0),
    26: (0, 0, 142),
    27: (0, 0, 70),
    28: (0, 60, 100),
    29: (0, 0, 90),
    30: (0, 0, 110),
    31: (0, 80, 100),
    32: (0, 0, 230),
    33: (119, 11, 32),
}
_COLOUR_SLACK = 2  # copies of the palette differ in a last digit
_ASPECT_SLACK = 0.01


def read_map(path: Path, shape: tuple[int, ...], stretch: bool) -> Ids:
    """At the image's `shape`."""
    stored = _read_array(path) if path.suffix.lower() == ".npy" else read_image(path)
    if not (stretch or same_proportions(stored.shape, shape)):
        raise InputError(
            f"{path} is {stored.shape[1]} x {stored.shape[0]}, and its image is {shape[1]} x {shape[0]}. Pass "
            "--resize if it is the whole image, stretched. Cut off any padding first."
        )
    if stored.ndim == 3 and (stored[..., 1:] != stored[..., :1]).any():
        values, kind = _from_colours(stored, path), "cityscapes"
    else:
        values, kind = whole_ids(np.ascontiguousarray(np.atleast_3d(stored)[..., 0]), str(path)), None
    return Ids(ids_at(values, shape[1::-1]), kind)


def same_proportions(shape: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Allowing for the rounding of the smaller one's sides."""
    slack = max(_ASPECT_SLACK, 1 / min(*shape[:2], *other[:2]))
    return abs(shape[0] * other[1] / (shape[1] * other[0]) - 1) <= slack


def _read_array(path: Path) -> Pixels:
    try:
        # Mapped, so that nothing is allocated on the header's word, and nothing is unpickled.
        values = np.lib.format.open_memmap(path, mode="r").squeeze()
    except ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError:
        raise InputError(f"{path} is cut off, damaged or no NumPy array of numbers. Save it again.") from None
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiu":
        raise InputError(
            f"{path} is {values.dtype} of shape {values.shape}. Save one id for each pixel, such as the argmax."
        )
    return np.array(values)


def _from_colours(image: Pixels, path: Path) -> Bytes:
    blue, green, red = image.astype(np.int64).transpose(2, 0, 1)
    codes, places = np.unique(red << 32 | green << 16 | blue, return_inverse=True)
    ids = np.zeros(len(codes), np.uint8)
    palette = np.array(list(PALETTE.values()))
    for at, code in enumerate(codes.tolist()):
        colour = code >> 32, code >> 16 & 0xFFFF, code & 0xFFFF
        distances = np.abs(palette - colour).max(axis=1)
        if distances.min() > _COLOUR_SLACK:
            raise InputError(
                f"{path} holds the colour {colour}, which is not in Cityscapes' palette. Give maps of ids, or of "
                "those colours as RGB, neither smoothed nor blended with the image."
            )
        ids[at] = list(PALETTE)[distances.argmin()]
    return ids[places].reshape(image.shape[:2])
