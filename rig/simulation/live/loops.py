"""Rendering a loop of footage, and keeping it in the user's cache for the next run."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from foundation.errors import InputError
from foundation.outputs import new_folder
from rig.settings.rig_file import Rig
from rig.simulation.devices.velodyne import SimulatedVelodyne
from rig.simulation.footage import LOOP_STEP_S, LoopedFootage, RenderedFootage
from rig.simulation.scenario import Scenario, layouts, settings_of

MOST_PIXELS = 50_000_000
MOST_FRAMES = 20
COLUMNS = 2083
KEPT_LOOPS = 6


def loop_folder(rig: Rig) -> Path:
    """Named for all that the footage depends on, this package's code included."""
    settings = settings_of(rig)
    digest = hashlib.sha256(
        repr((layouts(rig), bool(rig.lidars), bool(rig.imus), settings.scene, settings.seed)).encode()
    )
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return user_cache_path("stereorig") / "loops" / digest.hexdigest()[:16]


def load_loop(rig: Rig) -> LoopedFootage:
    return LoopedFootage(
        {path.stem: np.load(path, "r").view(np.ndarray) for path in loop_folder(rig).glob("*.npy")},
        settings_of(rig).hold_s,
    )


def render_loop(rig: Rig) -> None:
    """Make the loop, unless the cache has it."""
    folder = loop_folder(rig)
    if folder.exists():
        folder.touch()
        return
    world, shapes = RenderedFootage(rig), layouts(rig)
    pixels = sum(layout.width * layout.height for layout in shapes.values())
    times_s = np.arange(np.clip(MOST_PIXELS // max(pixels, 1), 2, MOST_FRAMES)) * LOOP_STEP_S
    with suppress(InputError), new_folder(folder) as draft:  # another run may make it first
        for name, layout in shapes.items():
            np.save(
                draft / f"{name}.npy", [world.photograph(name, time_s, layout, 1.0) for time_s in times_s]
            )
        for name in list(rig.lidars)[:1]:
            lidar, sweep = (
                SimulatedVelodyne(Scenario(rig, 0, 0), name, world),
                np.arange(COLUMNS) / COLUMNS - 0.5,
            )
            turns = [world.echoes(lidar, time_s + sweep * LOOP_STEP_S, sweep) for time_s in times_s]
            np.save(draft / ".distances.npy", np.array([turn[0] for turn in turns], np.uint16))
            np.save(draft / ".intensities.npy", [turn[1] for turn in turns])
    loops = [path for path in folder.parent.iterdir() if not path.name.startswith(".")]
    for old in sorted(loops, key=lambda path: path.stat().st_mtime)[:-KEPT_LOOPS]:
        shutil.rmtree(old, ignore_errors=True)
