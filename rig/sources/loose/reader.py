"""Loose images and point clouds as a recording."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from foundation.arrays import Integers, Pixels
from foundation.errors import InputError
from foundation.names import check_sensor_name
from foundation.timescales import MILLISECOND
from rig.recordings.recording import MISSING, FrameTable, Recording
from rig.recordings.streams import CameraStream, LidarStream
from rig.sources.clouds.files import read_cloud
from rig.sources.images.depth import bits_in_use
from rig.sources.images.files import read_image
from rig.sources.loose.pairing import Key, Pairing, pair_files
from rig.sources.loose.patterns import Match, find_files
from rig.sources.suffixes import CLOUD_SUFFIXES, IMAGE_SUFFIXES

# Loose files have no clock. Their times only give the order, at a pace that suits a player.
_PERIOD_NS = 100 * MILLISECOND


def open_loose(patterns: Mapping[str, str]) -> Recording:
    """`patterns` gives a glob for each sensor's name."""
    pairing = pair_files({check_sensor_name(name): _find(name, glob) for name, glob in patterns.items()})
    keys = sorted(set().union(*pairing.values()))
    times_ns = np.arange(len(keys), dtype=np.int64) * _PERIOD_NS
    members, cameras, lidars = {}, {}, {}
    for name, files in pairing.items():
        present = np.array([key in files for key in keys])
        members[name] = np.where(present, np.cumsum(present) - 1, MISSING)
        paths = [files[key] for key in sorted(files)]
        if _is_cloud(paths[0]):
            lidars[name] = _lidar(paths, times_ns[present])
        else:
            cameras[name] = _camera(paths, times_ns[present])
    return Recording(
        name=" ".join(f"{name}={glob}" for name, glob in patterns.items()),
        format="loose files",
        paths=tuple(path for files in pairing.values() for path in files.values()),
        table=FrameTable(_frame_numbers(keys), times_ns, members),
        cameras=cameras,
        lidars=lidars,
        notes=_notes(pairing, keys),
        timed=False,
    )


def _find(name: str, glob: str) -> list[Match]:
    try:
        found = find_files(glob) if glob else []
    except OSError as error:
        raise InputError(f"{name}={glob} cannot be searched: {error.strerror}. Check the path.") from None
    if not found:
        raise InputError(f"{name}={glob} matches no file. Check the folder, and the case of the letters.")
    usable = [match for match in found if match.path.suffix.lower() in IMAGE_SUFFIXES + CLOUD_SUFFIXES]
    if not usable:
        raise InputError(
            f"{name}={glob} matches {found[0].path}, but no image ({' '.join(IMAGE_SUFFIXES)}) "
            f"or point cloud ({' '.join(CLOUD_SUFFIXES)})."
        )
    examples = {_is_cloud(match.path): match.path for match in usable}
    if len(examples) > 1:
        raise InputError(
            f"{name}={glob} matches both images ({examples[False]}) and point clouds ({examples[True]}). "
            "End the pattern with one suffix."
        )
    return usable


def _is_cloud(path: Path) -> bool:
    return path.suffix.lower() in CLOUD_SUFFIXES


def _camera(paths: Sequence[Path], times_ns: Integers) -> CameraStream:
    def read(index: int) -> Pixels:
        return read_image(paths[index])

    return CameraStream(times_ns, read, bits=bits_in_use(read, len(paths)))


def _lidar(paths: Sequence[Path], times_ns: Integers) -> LidarStream:
    return LidarStream(times_ns, times_ns, times_ns, lambda i: read_cloud(paths[i], int(times_ns[i])))


def _frame_numbers(keys: Sequence[Key]) -> Integers:
    if all(len(key) == 1 and key[0] < 2**63 for key in keys):
        return np.array([key[0] for key in keys], np.int64)
    return np.arange(len(keys), dtype=np.int64)


def _notes(pairing: Pairing, keys: Sequence[Key]) -> list[str]:
    notes = []
    owners: dict[Path, str] = {}
    for name, files in pairing.items():
        if lacking := [key for key in keys if key not in files]:
            partner = next(others[lacking[0]] for others in pairing.values() if lacking[0] in others)
            notes.append(
                f"{name} has no file for {len(lacking)} of {len(keys)} frame sets, such as that of {partner}."
            )
        if shared := [path for path in files.values() if owners.setdefault(path, name) != name]:
            notes.append(f"{owners[shared[0]]} and {name} both match {shared[0]}.")
    return notes
