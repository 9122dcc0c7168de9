"""Telling what each projector shows, from thumbnails. Light adds up, so nothing need be calibrated."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from drivers.projector.patterns import TAG_FIELDS, TAG_SHARE, tag_of
from foundation.arrays import Floats32

LEAST_LIGHT = 0.02  # of full scale
_LEAST_LIT = 0.005  # of the pixels
_CLIPPED = 0.95
_LEAST_TAG = 0.3  # of its nominal strength; clipping and a projector's gamma weaken it
_MOST_GHOST = 0.25  # of the tag's strength: the previous texture's tag, in a frame that caught the change
_SETTLED = 0.1
_MISPLACEMENTS = [step for step in range(-13, 14) if abs(step) > 1]
_SIGNIFICANT = 5


def is_lit(light: Floats32) -> bool:
    """`light` is a picture less that with every projector black."""
    return bool(np.mean(light > LEAST_LIGHT) > _LEAST_LIT)


def share_of(light: Floats32, footprint: Floats32) -> float:
    """How much of a projector's white is in `light`."""
    return float(light @ footprint) / max(float(footprint @ footprint), 1e-12)


def is_like(light: Floats32, footprint: Floats32, share: float) -> bool:
    return abs(share_of(light, footprint) - share) < _SETTLED


def swapped(before: Mapping[str, Floats32], now: Mapping[str, Floats32]) -> tuple[str, str] | None:
    """Two projectors, each of whose screens now lights what the other's did."""

    def unlike(then: str, name: str) -> float:
        return float(1 - np.corrcoef(before[then], now[name])[0, 1])

    for a, b in combinations([name for name in now if name in before], 2):
        if unlike(a, b) < unlike(b, b) / 2 and unlike(b, a) < unlike(a, a) / 2:
            return a, b
    return None


def complement(first: Floats32, second: Floats32, black: Floats32, white: Floats32, coarse: bool) -> bool:
    """Whether two pictures are of a pattern and its inverse. Stripes that are not `coarse` may blur to grey."""
    light = white - black
    judged = (light > LEAST_LIGHT) & (white < _CLIPPED)
    if not judged.any():
        return False
    first, second, light = (first - black)[judged], (second - black)[judged], light[judged]
    adds_up = np.median(np.abs(first + second - light) / light) < 0.3
    return bool(adds_up and (not coarse or np.median(np.abs(first - second) / light) > 0.4))


class PatternCheck:
    def __init__(
        self, black: Floats32, footprints: Mapping[str, Floats32], tags: Mapping[str, Sequence[Floats32]]
    ) -> None:
        """`footprints` and `tags` are the light of one projector's white, and of each of its tag fields."""
        self._footprints = footprints
        # A texture's finer layers disturb the fit most where its light is strongest. This evens that out.
        self._weights = 1 / np.sqrt(sum(each**2 for each in footprints.values()) + LEAST_LIGHT**2)
        signed = [field - footprints[name] / 2 for name, fields in tags.items() for field in fields]
        self._basis = np.array([*signed, *footprints.values(), black], np.float64) * self._weights
        self._inverse = np.linalg.pinv(self._basis @ self._basis.T, hermitian=True)

    def wrong_textures(self, levels: Floats32, seeds: Mapping[str, int]) -> list[str]:
        """The projectors that do not show the texture of that seed. A faint one gets the benefit of the doubt."""
        weighted = levels * self._weights
        amounts = self._inverse @ (self._basis @ weighted)
        # The textures' finer layers match a tag a little by chance, and as well when they are out of place.
        rest = weighted - amounts @ self._basis
        misplaced = np.array([np.roll(rest, step * (len(rest) // 200 + 7)) for step in _MISPLACEMENTS])
        strengths, chances = (
            each[: len(seeds) * TAG_FIELDS].reshape(len(seeds), -1) * 255 / TAG_SHARE
            for each in (amounts, self._inverse @ (self._basis @ misplaced.T))
        )
        wrong = []
        for name, fields, chance in zip(self._footprints, strengths, chances, strict=True):
            field, inverse = tag_of(seeds[name])
            own = fields[field % TAG_FIELDS] * (-1 if inverse else 1)
            ghost = np.abs(np.delete(fields, field % TAG_FIELDS)).max()
            doubt = _SIGNIFICANT * np.sqrt(np.mean(chance**2))
            if own < min(_LEAST_TAG, 1 - doubt) or ghost > _MOST_GHOST * max(own, 0) + doubt:
                wrong.append(name)
        return wrong

    def not_plain(self, levels: Floats32, white: bool) -> list[str]:
        """The projectors that are not all white, or all black."""
        count, usable = len(self._footprints), levels < _CLIPPED
        if usable.mean() < 0.2:  # where nothing can be told, nothing is wrong that the review will not say
            return []
        basis = self._basis[:, usable]
        shares = np.linalg.lstsq(basis @ basis.T, basis @ (levels * self._weights)[usable])[0][
            -1 - count : -1
        ]
        return [
            name for name, share in zip(self._footprints, shares, strict=True) if abs(share - white) > 0.35
        ]
