"""What is wrong with the shots so far, in words and marked on their pictures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np

from calibration.calibration import default_pair
from foundation.arrays import Mask, Pixels
from rig.capture.judging.footprints import LEAST_LIGHT
from rig.capture.judging.movement import Movement, movement_between
from rig.capture.stills import RawImage, Still
from rig.recorder.checks.findings import Finding, failure, ok, warning

MOVEMENT = "movement"
KEY = "Red is saturated, blue is dark or unlit, and yellow has moved."
_RED, _BLUE, _YELLOW = (0, 0, 255), (255, 90, 0), (0, 230, 255)
_MOST_SATURATED, _MOST_DARK = 0.01, 0.05  # of a picture
_DARK = 0.015  # of full scale
_FAINT_DETAIL = 0.01
_PICTURE_PX = 1600
_NUDGE_PX = 0.5  # pictures that could hide it do not show that nothing moved


@dataclass(frozen=True)
class Review:
    findings: Sequence[Finding] = ()
    pictures: Mapping[str, Mapping[str, Pixels]] = field(default_factory=dict)  # by title and camera, marked

    @property
    def moved(self) -> list[str]:
        return [each.text for each in self.findings if each.level == "failure" and each.subject == MOVEMENT]

    @property
    def passed(self) -> bool:
        return not any(each.level == "failure" for each in self.findings)

    def __add__(self, other: Review) -> Review:
        return Review([*self.findings, *other.findings], {**self.pictures, **other.pictures})


def review_passive(shots: Mapping[str, Still]) -> Review:
    review = Review()
    for lighting, still in shots.items():
        dark = {camera: image.thumbnail < _DARK for camera, image in still.images.items()}
        review += _exposure(
            f"'{lighting}'", still, dark, "black", "Lengthen the exposure, and take it again."
        )
    for (before, first), (after, second) in pairwise(shots.items()):
        remedy = "Take the shots from before the movement again."
        review += review_movement([first], [second], f"between '{before}' and '{after}'", remedy)
    return review


def review_pose(number: int, white: Still) -> Review:
    """Only the board need be lit, so darkness is no fault."""
    nothing = {camera: np.zeros(image.thumbnail.shape, bool) for camera, image in white.images.items()}
    return _exposure(f"pose {number}", white, nothing, "", "")


def review_textured(textured: Still, white: Still, black: Still) -> Review:
    unlit = {
        camera: (image.thumbnail - black.images[camera].thumbnail < LEAST_LIGHT) & (image.thumbnail < 0.9)
        for camera, image in white.images.items()
    }
    remedy = "It will have no labels. Aim a projector there, or paint it, and take the textures again."
    return _exposure("the textures", textured, unlit, "unlit", remedy)


def review_movement(
    earlier: Sequence[Still], later: Sequence[Still], when: str, remedy: str, same_light: bool = False
) -> Review:
    """The two shots that look most alike are compared."""
    first, second = max(((a, b) for a in earlier for b in later), key=lambda pair: _alikeness(*pair))
    movements = {
        camera: movement_between(image.grey(), second.images[camera].grey(), same_light)
        for camera, image in first.images.items()
    }
    marked = {
        camera: _marked(second.images[camera], [(each.moved | (each.followed & each.rig_moved), _YELLOW)])
        for camera, each in movements.items()
    }
    finding = _movement_finding(movements, when, remedy)
    return Review([finding], {f"Movement {when}": marked} if finding.level == "failure" else {})


def is_still(first: Still, second: Still) -> bool:
    """Of successive frames. Lamps may flicker."""
    gain = second.levels.mean() / max(float(first.levels.mean()), 1e-6)
    return bool(np.mean(np.abs(second.levels - gain * first.levels) > 0.06) < 0.001)


def _alikeness(first: Still, second: Still) -> float:
    """In their detail. A shot that is nearly black is like nothing, whatever it shows."""
    thumbnails = (next(iter(still.images.values())).thumbnail for still in (first, second))
    a, b = ((each - cv2.blur(each, (5, 5))).ravel() for each in thumbnails)
    floor = _FAINT_DETAIL**2 * len(a)
    return float(a @ b / np.sqrt((a @ a + floor) * (b @ b + floor)))


def _movement_finding(movements: Mapping[str, Movement], when: str, remedy: str) -> Finding:
    shifts_px = {
        camera: each.rig_px or 0.0
        for camera, each in movements.items()
        if each.rig_moved or each.rig_doubt_px < _NUDGE_PX
    }
    if not shifts_px:
        text = f"Whether anything moved {when} cannot be told: the pictures have too few markings in common."
        return warning(MOVEMENT, text, "Add light, or a printed sheet at the edge of the scene.")
    camera = max(shifts_px, key=lambda name: (movements[name].rig_moved, shifts_px[name]))
    if movements[camera].rig_moved:
        text = f"The rig, or most of the scene, moved by {shifts_px[camera]:.2f} px in {camera} {when}."
        return failure(MOVEMENT, text, remedy)
    camera = max(movements, key=lambda name: movements[name].moved.sum())
    if movements[camera].moved.any():
        rows, columns = np.nonzero(movements[camera].moved)
        down, across = (
            np.median(at) / size
            for at, size in zip((rows, columns), movements[camera].moved.shape, strict=True)
        )
        what = f"In {camera}, an object {across:.0%} across and {down:.0%} down"
        return failure(MOVEMENT, f"{what} moved by {movements[camera].object_px:.1f} px {when}.", remedy)
    return ok(MOVEMENT, f"Nothing moved {when}: the pictures agree to {max(shifts_px.values()):.2f} px.")


def _exposure(what: str, still: Still, dark: Mapping[str, Mask], darkness: str, remedy: str) -> Review:
    saturated = {camera: _saturated(image) for camera, image in still.images.items()}

    # A wide camera sees more than the scene.
    judged = default_pair(list(dark)) if len(dark) > 2 else dark

    def findings() -> Iterator[Finding]:
        shorter = "Shorten the exposure, and take it again."
        for masks, most, word, advice in (
            (saturated, _MOST_SATURATED, "saturated", shorter),
            (dark, _MOST_DARK, darkness, remedy),
        ):
            share, camera = max((float(masks[camera].mean()), camera) for camera in judged)
            if share > most:
                yield warning("exposure", f"In {what}, {share:.0%} of {camera} is {word}.", advice)

    marked = {
        camera: _marked(image, [(dark[camera], _BLUE), (saturated[camera], _RED)])
        for camera, image in still.images.items()
    }
    return Review(
        list(findings()) or [ok("exposure", f"The exposure of {what} is good.")], {what.strip("'"): marked}
    )


def _saturated(image: RawImage) -> Mask:
    """Where as much as one colour of a mosaic is clipped."""
    return image.reduced((image.pixels >= 0.98 * image.full_scale) * np.uint8(255)) > 50


def _marked(image: RawImage, marks: Sequence[tuple[Mask, tuple[int, int, int]]]) -> Pixels:
    scale = min(_PICTURE_PX / max(image.pixels.shape), 1)
    picture = cv2.resize(image.colour(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    picture = cv2.LUT(picture, (255 * np.linspace(0, 1, 256) ** 0.6).astype(np.uint8))
    for mask, colour in marks:
        at = cv2.resize(mask.astype(np.uint8), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
        picture[at] = 0.35 * picture[at] + 0.65 * np.array(colour)
    return picture
