"""Reading and setting a camera's features, so that nothing fails in silence."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pypylon import pylon

from foundation.errors import DeviceError


@contextmanager
def pylon_errors(context: str) -> Iterator[None]:
    """pylon's exceptions are none of Python's usual ones, and end in a C++ file name."""
    try:
        yield
    except pylon.GenericException as error:
        reason = " ".join(str(error).split(" : ")[0].split()).rstrip(".")
        raise DeviceError(f"{context}: {reason}.") from error


class Features:
    """Parameters are looked up at each use: one kept past the device's end would abort the process."""

    def __init__(self, camera: Any, name: str) -> None:
        self.name = name
        self._camera = camera

    def __getitem__(self, feature: str) -> Any:
        return getattr(self._camera, feature)

    def first(self, *names: str) -> str | None:
        """Whichever generation's name this camera has. A missing feature is a placeholder, not an error."""
        return next((name for name in names if self[name].IsValid()), None)

    def need(self, *names: str) -> str:
        feature = self.first(*names)
        if feature is None:
            raise DeviceError(f"{self.name} has no feature {' or '.join(names)}.")
        return feature

    def get(self, *names: str) -> Any:
        """None if the camera has none of them."""
        feature = self.first(*names)
        return self[feature].Value if feature and self[feature].IsReadable() else None

    def choices(self, feature: str) -> tuple[str, ...]:
        return tuple(self[feature].Symbolics) if self[feature].IsWritable() else ()

    def set(self, feature: str, value: bool | int | float | str, tolerance: float = 0.0) -> None:
        """Set and read back. `tolerance` allows for the camera's own steps."""
        parameter = self[self.need(feature)]
        if parameter.IsReadable() and not parameter.IsWritable() and parameter.Value == value:
            return
        if isinstance(value, str) and value not in (choices := self.choices(feature) or (value,)):
            raise DeviceError(f"{self.name} does not offer {feature} {value}. It has {', '.join(choices)}.")
        with pylon_errors(f"{self.name} refuses {feature} = {value}"):
            parameter.Value = value
        if not parameter.IsReadable():  # the action device key is write-only
            return
        found = parameter.Value
        if abs(found - value) > tolerance if isinstance(value, float) else found != value:
            raise DeviceError(f"{self.name} was told {feature} = {value}, but reads back {found}.")

    def set_if_present(self, feature: str, value: bool | int | float | str) -> None:
        if self[feature].IsWritable() and (not isinstance(value, str) or value in self.choices(feature)):
            self.set(feature, value)

    def execute(self, *names: str) -> None:
        self[self.need(*names)].Execute()
