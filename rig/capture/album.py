"""A capture's recording: what it holds already, and adding to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foundation.errors import DeviceError, InputError
from foundation.progress import Progress
from foundation.timescales import MILLISECOND
from rig.capture.stills import RawImage, Still
from rig.jobs.repair import bag_file, repair_recording
from rig.mcap.bag_metadata import BagFile
from rig.recorder.live_rig import LiveRig
from rig.recorder.storage import SMALL_ITEM_BYTES
from rig.recordings.recording import Recording
from rig.recordings.scenes import DISCARDED, SHOT, Role, SceneShots, ShotKey, scene_shots, shot_positions
from rig.sources.native.reader import open_native
from rig.sources.native.segments import read_segments, segment_paths
from rig.storage.occupancy import refuse_if_recording
from rig.storage.stamps import Event
from rig.storage.writer import RecordingWriter


@dataclass(frozen=True)
class Earlier:
    """What an earlier sitting left."""

    recording: Recording | None = None
    shots: SceneShots = field(default_factory=SceneShots)
    segments: tuple[BagFile, ...] = ()

    @property
    def events(self) -> list[Event]:
        return list(self.recording.journal.events) if self.recording and self.recording.journal else []


def earlier_capture(folder: Path, progress: Progress) -> Earlier:
    """Empty if the folder holds no capture. One that was cut off is repaired."""
    if not folder.is_dir() or not segment_paths(folder) or not scene_shots(open_native(folder)).is_capture:
        return Earlier()
    refuse_if_recording(folder)
    repair_recording(folder, progress)
    recording, segments = open_native(folder), read_segments(segment_paths(folder))
    if [segment.manifest.segment for segment in segments] != list(range(len(segments))):
        raise InputError(f"Some segments of {folder} are missing, so it cannot be resumed. Put them back.")
    return Earlier(recording, scene_shots(recording), tuple(map(bag_file, segments)))


class Album:
    def __init__(self, live: LiveRig, folder: Path, earlier: Earlier, overridden: list[str]) -> None:
        self._live, self._earlier = live, earlier.recording
        known = shot_positions(self._earlier) if self._earlier else {}
        self.facts: dict[ShotKey, Mapping[str, Any]] = {key: facts for key, (_, facts) in known.items()}
        self._stills: dict[ShotKey, Still | int] = {key: position for key, (position, _) in known.items()}
        journal = self._earlier.journal if self._earlier else None
        self._slot = 0
        if journal:
            self._check_same_rig(folder, earlier)
            self._slot = 1 + max(int(stamps["slot"].max(initial=-1)) for stamps in journal.stamps.values())
            overridden = list(dict.fromkeys(journal.manifest.overridden + overridden))
        live.begin_shots(
            folder.resolve(), journal.manifest.id if journal else None, earlier.segments, overridden
        )

    def names(self, role: Role) -> list[str]:
        return [name for kind, name in self.facts if kind == role]

    def still(self, role: Role, name: str = "") -> Still:
        """Of an earlier sitting, or one that was kept with `remember`."""
        if isinstance(found := self._stills[role, name], Still):
            return found
        assert self._earlier
        images = self._earlier[found].images
        streams = self._earlier.cameras.items()
        return Still(
            {camera: RawImage(images[camera], each.bayer, each.bits or 8) for camera, each in streams}
        )

    def keep(self, still: Still, role: Role, name: str = "", remember: bool = False, **facts: Any) -> None:
        """Its note is written last, so that a shot cut off by a crash does not count."""
        slot, self._slot = self._slot, self._slot + 1

        def write(writer: RecordingWriter) -> None:
            for camera, image in still.images.items():
                writer.write_frame(
                    camera, still.stamps[camera]._replace(slot=slot), image.pixels, image.bayer
                )

        self._live.storage.put(write, sum(image.pixels.nbytes for image in still.images.values()), True)
        facts |= {"role": role, "name": name, "within_ns": self._live.rig.trigger.period_ns // 3}
        time_ns = next(iter(still.stamps.values())).time_ns
        self._store(Event(time_ns, SHOT, "", f"Shot {role} {name}".strip() + ".", facts=facts))
        self.facts[role, name] = facts
        self._stills.pop((role, name), None)
        if remember:
            self._stills[role, name] = still

    def discard(self, role: Role, name: str) -> None:
        """Its frames stay in the recording, but no longer count."""
        self.note(DISCARDED, f"Discarded {role} {name}.", role=role, name=name)
        del self.facts[role, name]
        self._stills.pop((role, name), None)

    def note(self, kind: str, text: str, fault: bool = False, **facts: Any) -> None:
        self._store(Event(self._live.clock.now(), kind, "", text, fault, facts=facts))

    def _store(self, event: Event) -> None:
        storage, written = self._live.storage, list[Event]()

        def write(writer: RecordingWriter) -> None:
            writer.write_event(event)
            written.append(event)

        storage.put(write, 2 * SMALL_ITEM_BYTES)  # a small one is dropped when the queue is full
        while not written and not storage.failure:
            self._live.hardware.wait(10 * MILLISECOND)
        if storage.failure:
            raise DeviceError(f"Nothing more can be stored: {storage.failure}.")

    def _check_same_rig(self, folder: Path, earlier: Earlier) -> None:
        assert self._earlier and self._earlier.journal
        then, now = self._earlier.journal.manifest, self._live.description[0]
        if (then.cameras, then.images) != (now.cameras, now.images) or list(then.cameras) != list(
            now.cameras
        ):
            raise InputError(
                f"{folder} was captured with other cameras, regions or formats than {self._live.rig.path} has now. "
                "Resume it with its own rig file, or name a new folder."
            )
        if earlier.events[-1].time_ns > self._live.clock.now() + now.utc_ahead_ns:
            raise InputError(
                f"{folder} was captured later than this computer's clock now reads. Set the clock."
            )
