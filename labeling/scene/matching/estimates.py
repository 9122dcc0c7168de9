"""What matching gives for one view."""

from dataclasses import dataclass

from foundation.arrays import Floats32


@dataclass(frozen=True)
class Estimate:
    disparity: Floats32
    """Positive in both views. NaN if unknown."""
    variance: Floats32
    """Of that mean, in square pixels, from how far separate subsets of the pairs disagree."""


Estimates = tuple[Estimate, Estimate]
"""Left and right."""


def strips(height: int, rows: int) -> list[slice]:
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def widened(rows: slice, margin: int, height: int) -> tuple[slice, slice]:
    """The rows with a margin, and where the rows themselves lie within those."""
    top = max(rows.start - margin, 0)
    return slice(top, min(rows.stop + margin, height)), slice(rows.start - top, rows.stop - top)
