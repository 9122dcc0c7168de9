"""What a user may have to say because a file does not."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from calibration.formats.parsing.entries import Entry, image_size
from foundation.errors import InputError

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
Size = tuple[int, int]


@dataclass(frozen=True)
class Facts:
    size_px: Size | Mapping[str, Size] | None = None  # of all cameras, or by name
    unit: str | None = None  # of OpenCV's translation
    model: str | None = None  # `opencv` or `fisheye`, for four coefficients under no name
    images: str | None = None  # `raw` or `rectified`, where a file describes both
    notes: list[str] = field(default_factory=list)  # the readers add what they assumed or left out

    def __post_init__(self) -> None:
        choices = {"unit": METRES_PER_UNIT, "model": ("opencv", "fisheye"), "images": ("raw", "rectified")}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise InputError(f"--{name} is one of {', '.join(allowed)}, not '{value}'.")

    def given_size(self, camera: str) -> Size | None:
        size = self.size_px.get(camera) if isinstance(self.size_px, Mapping) else self.size_px
        return None if size is None else image_size(Entry(list(size), "--size", camera))

    def size(self, camera: str, origin: str) -> Size:
        if (size := self.given_size(camera)) is None:
            raise missing(origin, f"the image size of '{camera}'", "--size WIDTHxHEIGHT")
        return size


def missing(origin: str, fact: str, option: str) -> InputError:
    return InputError(f"{origin} does not state {fact}. Give it to `stereorig convert` with {option}.")
