"""What our own recorder noted beside the data. Other sources have no journal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from foundation.arrays import Table

if TYPE_CHECKING:
    from rig.storage.manifest import Manifest
    from rig.storage.stamps import Event


@dataclass(frozen=True)
class Journal:
    """The tables have the fields of `rig.storage.stamps`, and are in time order."""

    manifest: Manifest
    stamps: Mapping[str, Table]  # by sensor, with those of items that a slow disk cost
    clocks: Mapping[str, Table]
    triggers: Table
    events: Sequence[Event]
    files: Mapping[str, bytes]  # the rig file, camera settings, laser tables and calibration
    segments: Sequence[Path]
    unfinished: Sequence[Path]  # the segments that other tools cannot read until they are repaired
    missing: list[str]  # a sentence for each place where segments are missing
    laser_table: Path | None = None  # the user's, which takes the place of the recording's own

    def stored(self, sensor: str) -> Table:
        """Row i is the stamp of item i of the sensor's stream."""
        stamps = self.stamps[sensor]
        return stamps if stamps["stored"].all() else stamps[stamps["stored"] == 1]

    def events_of(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]
