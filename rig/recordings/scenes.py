"""Which frame sets of a guided capture show what. Each kept shot has an event that says so."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from foundation.errors import InputError
from rig.recordings.recording import Recording
from rig.storage.stamps import Event

Role = Literal["passive", "textured", "white", "black", "code"]
ShotKey = tuple[Role, str]  # with the lighting, the number or nothing
Mode = Literal["scene", "unlabelled", "codes"]
CAPTURE, SHOT, DISCARDED, PAINTED, REVIEWED = "capture", "shot", "discarded", "painted", "reviewed"
"""The kinds of event. See docs/recording-format.md."""


@dataclass(frozen=True)
class CodedPose:
    """One pose of a board under one projector's Gray codes."""

    number: int  # equal for the projectors that lit the board while it stood still
    projector: str
    size_px: tuple[int, int]
    sets: tuple[int, ...]  # in the order of `gray_codes`


@dataclass(frozen=True)
class SceneShots:
    """Numbers are positions in the recording. A shot that was taken again counts in its last version only."""

    name: str = ""  # the scene's; empty if the source is not a capture
    mode: Mode = "scene"
    passive: Mapping[str, int] = field(default_factory=dict)  # by lighting, in the order first taken
    textured: tuple[int, ...] = ()
    white: int | None = None  # every projector white, after painting
    black: int | None = None  # every projector black, after painting
    painted: bool = False
    problems: tuple[str, ...] = ()  # what moved, by the last review: labels would not fit the passive shots
    poses: tuple[CodedPose, ...] = ()
    finished: bool = False  # its textures came to their end, and were checked for movement

    @property
    def is_capture(self) -> bool:
        return bool(self.name)

    @property
    def unlabelled(self) -> bool:
        """Passive pairs only, each of a view of its own."""
        return self.mode == "unlabelled"


def scene_shots(recording: Recording) -> SceneShots:
    """Empty for any source that `stereorig capture` did not make."""
    events = recording.journal.events if recording.journal else ()
    try:
        return _read(recording, events)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{recording.name} has notes on its shots that stereorig did not write.") from error


def shot_positions(recording: Recording) -> dict[ShotKey, tuple[int, Mapping[str, Any]]]:
    """Each complete shot's position, and what was noted with it."""
    shots: dict[ShotKey, tuple[int, Mapping[str, Any]]] = {}
    times_ns = recording.table.times_ns
    for event in recording.journal.events_of(SHOT, DISCARDED) if recording.journal and len(recording) else ():
        facts, position = event.facts or {}, int(np.abs(times_ns - event.time_ns).argmin())
        key = facts["role"], str(facts["name"])
        # Damage may have cost the set, and its neighbour shows another pattern.
        if (
            event.kind == SHOT
            and abs(times_ns[position] - event.time_ns) <= facts["within_ns"]
            and recording.complete[position]
        ):
            shots[key] = position, facts
        else:
            shots.pop(key, None)
    return shots


def _read(recording: Recording, events: Iterable[Event]) -> SceneShots:
    last = {event.kind: event.facts or {} for event in events}
    if CAPTURE not in last:
        return SceneShots()
    shots = shot_positions(recording)

    def named(wanted: Role) -> dict[str, int]:
        return {name: position for (role, name), (position, _) in shots.items() if role == wanted}

    return SceneShots(
        str(last[CAPTURE]["scene"]) or Path(recording.name).name,
        last[CAPTURE]["mode"],
        named("passive"),
        tuple(named("textured").values()),
        named("white").get(""),
        named("black").get(""),
        PAINTED in last,
        tuple(last.get(REVIEWED, {}).get("moved", ())),
        _poses(shot for (role, _), shot in shots.items() if role == "code"),
        "textures" in last.get(REVIEWED, {}).get("by_step", ()),
    )


def _poses(shots: Iterable[tuple[int, Mapping[str, Any]]]) -> tuple[CodedPose, ...]:
    """A pose that was cut short is left out."""
    runs: dict[tuple[str, int, int, int, int], dict[int, int]] = {}
    for position, facts in shots:
        width, height = facts["size_px"]
        key = facts["projector"], width, height, facts["of"], facts["pose"]
        runs.setdefault(key, {})[facts["index"]] = position
    return tuple(
        CodedPose(pose, projector, (width, height), tuple(run[index] for index in range(count)))
        for (projector, width, height, count, pose), run in runs.items()
        if len(run) == count
    )
