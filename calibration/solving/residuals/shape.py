"""A real board: neither quite flat nor printed quite true."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.polynomial.legendre import legvander

from foundation.arrays import Floats

# What is believed of a board before it is measured: RMS over its corners, as shares of its diagonal.
_BEND = 2e-3
_RIPPLE = 3e-4
_MISPRINT = 3e-4

# By name: the highest degree of the board's height, and of its corners' shifts within it.
SHAPES = {"flat": (0, 0), "bent": (2, 0), "warped": (4, 3)}


@dataclass(frozen=True, eq=False)
class BoardShape:
    """Each sheet's corners are the nominal ones plus a sum of smooth terms, which the solve finds.

    No term moves, turns or scales the board as a whole, so its stated size remains the unit of length.
    """

    name: str
    nominal: Floats  # (3, N)
    terms: Floats  # (K, 3, N), each with an RMS of 1
    spreads_m: Floats  # (K,)
    amounts_m: Mapping[int, Floats] = field(default_factory=dict)  # by sheet

    def of_sheet(self, sheet: int) -> Floats:
        return self.amounts_m.get(sheet, np.zeros(len(self.terms)))

    def offsets(self, amounts_m: Floats) -> Floats:
        """(3, N), from the nominal corners."""
        return np.tensordot(amounts_m, self.terms, 1)

    @property
    def height_m(self) -> float:
        """From peak to trough, on the least flat sheet."""
        return max(float(np.ptp(self.offsets(each)[2])) for each in self.amounts_m.values())

    @property
    def misprint_m(self) -> float:
        """The furthest that a corner lies from its stated place, within the board's plane."""
        return max(float(np.hypot(*self.offsets(each)[:2]).max()) for each in self.amounts_m.values())


def board_shape(name: str, corners: Floats) -> BoardShape:
    height_degree, print_degree = SHAPES[name]
    centred, extent = (corners - corners.mean(axis=0)).T, np.ptp(corners[:, :2], axis=0)
    across, down = (legvander(2 * centred[axis] / extent[axis], 4).T for axis in (0, 1))

    def waves(axis: int, degree: int) -> list[Floats]:
        return [np.outer(np.eye(3)[axis], across[i] * down[degree - i]) for i in range(degree + 1)]

    wanted = [
        (wave, _BEND if degree == 2 else _RIPPLE)
        for degree in range(2, height_degree + 1)
        for wave in waves(2, degree)
    ]
    wanted += [
        (wave, _MISPRINT)
        for degree in range(1, print_degree + 1)
        for wave in waves(0, degree) + waves(1, degree)
    ]
    turns = [np.cross(axis, centred, axis=0) for axis in np.eye(3)]
    shifts = [wave for axis in range(3) for wave in waves(axis, 0)]
    whole = np.linalg.qr(np.reshape([*turns, *shifts, centred], (7, -1)).T)[0].T
    known, spreads = whole, []
    for wave, spread in wanted:
        novel = wave.ravel() - known.T @ (known @ wave.ravel())
        if np.linalg.norm(novel) > 1e-6:  # a board of few corners has fewer ways to bend
            known = np.vstack([known, novel / np.linalg.norm(novel)])
            spreads.append(spread * np.hypot(*extent))
    terms = known[len(whole) :].reshape(-1, *centred.shape) * np.sqrt(len(corners))
    return BoardShape(name, corners.T.copy(), terms, np.array(spreads))
