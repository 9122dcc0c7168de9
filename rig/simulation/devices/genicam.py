"""Features that behave as pypylon's do: strict about types and ranges, and placeholders when missing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pypylon import pylon


@dataclass
class Feature:
    value: Any = None
    Symbolics: tuple[str, ...] = ()
    Min: float = 0
    Max: float = 2**63
    step: float = 0  # a float is rounded to it; an integer must be a multiple of it
    read: Callable[[], Any] | None = None
    written: Callable[[Any], None] | None = None
    Execute: Callable[[], None] | None = None
    writable: Callable[[], bool] = lambda: True
    readable: bool = True
    by_selector: dict[str, Any] | None = None

    def IsValid(self) -> bool:
        return True

    def IsReadable(self) -> bool:
        return self.readable and self.Execute is None

    def IsWritable(self) -> bool:
        return (self.read is None or self.written is not None) and self.writable()

    @property
    def Value(self) -> Any:
        return self.read() if self.read else self.value

    @Value.setter
    def Value(self, value: Any) -> None:
        if not self.IsWritable():
            raise pylon.AccessException("Node is not writable")
        if type(value) is not type(self.value):
            raise TypeError(f"{value!r} is not a {type(self.value).__name__}")
        if isinstance(value, str):
            if value not in self.Symbolics:
                raise pylon.InvalidArgumentException(f"Entry {value} was not found")
        elif not self.Min <= value <= self.Max or (type(value) is int and value % (self.step or 1)):
            raise pylon.OutOfRangeException(f"Value = {value} must be from {self.Min} to {self.Max}")
        elif isinstance(value, float) and self.step:
            value = round(value / self.step) * self.step
        if self.written:
            self.written(value)
        self.value = value


class Placeholder:
    def IsValid(self) -> bool:
        return False

    IsReadable = IsWritable = IsValid

    @property
    def Value(self) -> Any:
        raise pylon.LogicalErrorException("The parameter does not exist")


class NodeMap:
    def __init__(self, features: dict[str, Feature]) -> None:
        self.features = features

    def __getattr__(self, name: str) -> Feature | Placeholder:
        return self.features.get(name) or Placeholder()


def choice(*symbolics: str) -> Feature:
    return Feature(symbolics[0], symbolics)


def selected(
    selector: Feature, values: dict[str, Any], most: float = 1, symbolics: tuple[str, ...] = ()
) -> Feature:
    """A feature that has one value for each entry of a selector."""
    first = next(iter(values.values()))
    return Feature(
        first,
        symbolics,
        Max=most,
        read=lambda: values[selector.value],
        written=lambda v: values.update({selector.value: v}),
        by_selector=values,
    )
