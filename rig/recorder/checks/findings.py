"""What a check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    subject: str  # a sensor's name, or disk, clocks or calibration
    level: Literal["ok", "warning", "failure"]
    text: str
    remedy: str = ""
    absent: bool = False  # the device could not be reached at all
    patience_s: float = 0.0  # how long after the start it may still come right by itself

    @property
    def sentence(self) -> str:
        return f"{self.text} {self.remedy}".strip()


USUAL_PATIENCE_S = 5.0


def ok(subject: str, text: str) -> Finding:
    return Finding(subject, "ok", text)


def warning(subject: str, text: str, remedy: str, patience_s: float = 0.0) -> Finding:
    return Finding(subject, "warning", text, remedy, patience_s=patience_s)


def failure(subject: str, text: str, remedy: str, patience_s: float = 0.0) -> Finding:
    return Finding(subject, "failure", text, remedy, patience_s=patience_s)


def absent(subject: str, problem: str) -> Finding:
    """A driver's sentence: what it found, then what to try."""
    text, stop, remedy = problem.rpartition(". ")
    return Finding(
        subject, "failure", text + stop.strip() or remedy, remedy if text else "", True, USUAL_PATIENCE_S
    )
