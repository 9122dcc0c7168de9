"""What an export wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ExportResult:
    path: Path
    frame_sets: int
    notes: Sequence[str] = ()  # sentences on what was left out or could not be carried over
