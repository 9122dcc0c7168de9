"""What a search for a board gives."""

from dataclasses import dataclass

import numpy as np

from foundation.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Detection:
    """`pixels[i]` is where `board.corners[ids[i]]` was seen."""

    ids: Integers
    pixels: Floats  # (N, 2)
    sheet: int = 0  # tells apart several prints in one view; for ChArUco, the print's first marker id
    radius_m: float = 0.0  # of the discs, if the pixels are their centroids

    def __len__(self) -> int:
        return len(self.ids)


def in_order(ids: Integers, pixels: Floats, sheet: int = 0) -> Detection:
    order = np.argsort(ids)
    return Detection(ids[order], pixels[order], sheet)
