"""The job that records the simulated rig on a virtual clock, and writes its truth beside the recording."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from calibration.calibration import Calibration
from calibration.files import calibration_to_json
from foundation.errors import InputError
from foundation.outputs import check_output, new_folder
from foundation.progress import Progress, no_progress
from foundation.timescales import SECOND
from rig.recorder.controls import Controls, Status
from rig.recorder.session import check_request, record_with
from rig.settings.rig_file import Rig
from rig.simulation.footage import RenderedFootage
from rig.simulation.scenario import layouts, settings_of
from rig.simulation.virtual import VirtualHardware
from rig.simulation.world import lab
from rig.simulation.world.mounts import BOARD_SPEC


@dataclass(frozen=True)
class Simulated:
    path: Path
    truth_path: Path
    truth: Calibration
    status: Status


def truth_folder(recording: Path) -> Path:
    return recording.resolve().with_name(f"{recording.resolve().name}.truth")


def simulate_recording(
    rig: Rig, out: Path, seconds: float, overwrite: bool = False, progress: Progress = no_progress
) -> Simulated:
    if len(layouts(rig)) < len(rig.cameras):
        raise InputError(
            f"{rig.path} uses pylon's emulator, which has no virtual clock. Use `stereorig record`."
        )
    rig = replace(rig, simulation=settings_of(rig))
    check_request(rig, out, seconds, None, overwrite)
    check_output(truth_folder(out), overwrite, [rig.path])
    progress("Rendering", 0, math.ceil(seconds * 10))
    footage = RenderedFootage(rig, still=True)
    hardware = VirtualHardware(rig, footage)
    exposures_ns: dict[str, list[int]] = {name: [] for name in rig.cameras}
    hardware.on_exposure = lambda camera, shot: exposures_ns[camera].append(
        shot.start_ns + shot.exposure_ns // 2
    )
    controls = Controls(
        on_check=lambda _: footage.move(),
        on_status=lambda status: progress("Rendering", round(status.elapsed_s * 10), math.ceil(seconds * 10)),
    )
    simulated = truth_folder(out).is_dir()
    with (
        new_folder(truth_folder(out), overwrite) as truth,
        new_folder(out, overwrite, recordings_too=simulated) as draft,
    ):
        result = record_with(hardware, rig, draft, seconds, force=True, controls=controls)
        if not result.finished:
            raise InputError(f"{out} could not be written: {result.stopped}.")
        (truth / "calibration.json").write_text(
            calibration_to_json(footage.scene.calibration), encoding="utf-8"
        )
        (truth / "truth.json").write_text(
            json.dumps(_motion(hardware, footage, exposures_ns)), encoding="utf-8"
        )
    return Simulated(out, truth_folder(out), footage.scene.calibration, result.status)


def _motion(
    hardware: VirtualHardware, footage: RenderedFootage, exposures_ns: dict[str, list[int]]
) -> dict[str, object]:
    """Where each sensor was: a camera at each exposure, the others every 10 ms."""
    scene, start_ns = footage.scene, hardware.scenario.start_utc_ns
    steady_ns = np.arange(0, hardware.true_ns(), SECOND // 100)
    tracks = {
        name: np.array(exposures_ns.get(name, steady_ns), np.int64) for name in scene.calibration.sensors
    }
    return {
        "version": 1,
        "scene": scene.name,
        "seed": scene.seed,
        "board": {"board": BOARD_SPEC, "lab": lab.BOARD_SPEC}.get(scene.name),
        "start_ns": start_ns,
        "sensors": {
            name: {
                "times_ns": (start_ns + true_ns).tolist(),
                "T_world_sensor": scene.T_world_sensor(name, true_ns / SECOND).tolist()
                if len(true_ns)
                else [],
            }
            for name, true_ns in tracks.items()
        },
    }
