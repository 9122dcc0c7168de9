"""The job that describes a source and gives its verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from foundation.arrays import Floats
from foundation.errors import InputError
from foundation.progress import Progress, no_progress
from foundation.timescales import SECOND
from rig.evidence.causes import Gap
from rig.evidence.gaps import find_gaps
from rig.evidence.verdict import Interval, judge
from rig.recordings.recording import Recording
from rig.recordings.streams import CameraStream, LidarStream


@dataclass(frozen=True)
class Info:
    recording: Recording
    intervals: Sequence[Interval]
    gaps: Sequence[Gap]
    damage: Sequence[str] | None = None  # what verifying found; None if that was not asked for

    @property
    def usable_frame_sets(self) -> int:
        return sum(interval.frame_sets for interval in self.intervals if interval.usable)

    @property
    def duration_s(self) -> float | None:
        times_ns = self.recording.table.times_ns
        return int(np.ptp(times_ns)) / SECOND if self.recording.timed and len(times_ns) else None

    @property
    def verdict(self) -> str:
        total, usable = len(self.recording), self.usable_frame_sets
        if not total:
            return "It holds no frame sets."
        share = (
            f"{usable:,} of {total:,} frame sets are usable"
            if usable < total
            else "Every frame set is usable"
        )
        journal = self.recording.journal
        doubt = "It is NOT whole. " if self.damage or (journal and journal.missing) else ""
        if self.gaps:
            gaps = "1 gap was" if len(self.gaps) == 1 else f"{len(self.gaps):,} gaps were"
            return f"{doubt}{share}; {gaps} found."
        if doubt:
            return f"{doubt}{share}, as far as it goes."
        return f"{share}, and nothing {'was lost' if journal else 'is seen to be missing'}."

    @property
    def assurance(self) -> str:
        """What verifying has shown, if it found no damage."""
        if (journal := self.recording.journal) is None:
            return "Verified: every image and scan can be read."
        count, size_mb = len(journal.segments), sum(path.stat().st_size for path in journal.segments) / 1e6
        segments = "1 segment" if count == 1 else f"{count:,} segments"
        whole = "the recording is whole" if self.recording.paths[0].is_dir() else "this file is whole"
        return f"Verified: {whole} ({segments}, {size_mb:,.1f} MB), and every checksum holds."

    @property
    def summary(self) -> dict[str, Any]:
        """What `info --json` prints."""
        recording, journal = self.recording, self.recording.journal
        return {
            "source": recording.name,
            "format": recording.format,
            "frame_sets": len(recording),
            "incomplete_frame_sets": int((~recording.complete).sum()),
            "usable_frame_sets": self.usable_frame_sets,
            "start_ns": None if self.duration_s is None else int(recording.table.times_ns.min()),
            "duration_s": self.duration_s,
            "streams": {name: _stream(recording, name) for name in recording.streams},
            "calibrated": list(recording.calibration.sensors) if recording.calibration else [],
            "trigger": journal.manifest.trigger_mode if journal and recording.cameras else None,
            "simulated": bool(journal and journal.manifest.simulated),
            "skew_ms": _sizes_ms(recording.agreement.skew_s),
            "phase_error_ms": _sizes_ms(recording.agreement.phase_error_s),
            "verdict": self.verdict,
            "intervals": [{**vars(interval), "usable": interval.usable} for interval in self.intervals],
            "gaps": [{**vars(gap), "text": str(gap)} for gap in self.gaps],
            "markers": [{"time_ns": e.time_ns, "text": e.text} for e in journal.events_of("marker")]
            if journal
            else [],
            "overridden": journal.manifest.overridden if journal else [],
            "events": [asdict(event) for event in journal.events] if journal else [],
            "notes": list(recording.notes),
            "verified": None if self.damage is None else not self.damage,
            "damage": list(self.damage or ()),
        }


def describe_recording(recording: Recording, verify: bool = False, progress: Progress = no_progress) -> Info:
    """With `verify`, every checksum of our own recordings is checked, and every item of other sources read."""
    damage = None
    if verify:
        recording, damage = (_verify_ours if recording.journal else _read_everything)(recording, progress)
    return Info(recording, judge(recording), find_gaps(recording), damage)


def _verify_ours(recording: Recording, progress: Progress) -> tuple[Recording, list[str]]:
    from rig.mcap.bag_metadata import METADATA_FILE, listed_files
    from rig.sources.native.reader import without_damage

    recording, failed = without_damage(recording, progress)
    assert recording.journal
    damage = [f"{path} fails its checksum." for path in failed]
    damage += [f"{path} is cut off, or its end is damaged." for path in recording.journal.unfinished]
    metadata = recording.paths[0] / METADATA_FILE
    names = {path.name for path in recording.journal.segments}
    if metadata.parent.is_dir() and not recording.journal.unfinished and names - set(listed_files(metadata)):
        state = "does not list every segment" if metadata.exists() else "is missing"
        damage.append(f"{metadata} {state}, and ROS tools need it. `stereorig repair` writes it.")
    return recording, damage + recording.journal.missing


def _read_everything(recording: Recording, progress: Progress) -> tuple[Recording, list[str]]:
    damage = []
    streams: dict[str, CameraStream | LidarStream] = {**recording.cameras, **recording.lidars}
    for name, stream in streams.items():
        for index in range(len(stream)):
            progress(f"Reading {name}", index, len(stream))
            try:
                stream.read(index)
            except InputError as error:
                damage.append(str(error))
    return recording, list(dict.fromkeys(damage))


def _stream(recording: Recording, name: str) -> dict[str, Any]:
    stream = recording.streams[name]
    facts: dict[str, Any] = {"kind": stream.kind, "count": len(stream)}
    if isinstance(stream, CameraStream):
        facts |= {
            "size_px": _size_px(stream),
            "bayer": stream.bayer,
            "bits": stream.bits,
            "serial": stream.serial,
        }
    elif isinstance(stream, LidarStream):
        facts |= {key: getattr(stream, key) for key in ("model", "packets", "points", "lost_packets")}
    return {key: value for key, value in facts.items() if value is not None}


def _size_px(camera: CameraStream) -> list[int] | None:
    try:
        return list(camera.read(0).shape[1::-1]) if len(camera) else None
    except InputError:
        return None


def _sizes_ms(values_s: Floats) -> dict[str, float] | None:
    known_ms = np.abs(values_s[np.isfinite(values_s)]) * 1000
    if not len(known_ms):
        return None
    return dict(zip(("median", "p99", "max"), np.percentile(known_ms, [50, 99, 100]).tolist(), strict=True))
