"""`stereorig simulate`, `demo` and `examples`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foundation.errors import InputError
from ui.cli.console import AsJson, Overwrite, progress_bar, say, show

if TYPE_CHECKING:
    from rig.settings.rig_file import Rig


class Scene(StrEnum):
    STREET = "street"
    BOARD = "board"


def simulate(
    out: Annotated[
        Path | None,
        typer.Argument(metavar="[OUT]", help="The recording to write. Its truth goes to OUT.truth."),
    ] = None,
    rig: Annotated[
        Path | None, typer.Option(metavar="RIG.toml", help="The rig to simulate. Default: the vehicle.")
    ] = None,
    scene: Annotated[Scene | None, typer.Option(case_sensitive=False, help="Default: street.")] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="N", help="Default: 2, or no end with --live.")
    ] = None,
    width: Annotated[int | None, typer.Option(min=16, max=8192, help="Of the images. Default: 1920.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, help="Varies the rig and the scene.")
    ] = None,
    live: Annotated[
        bool,
        typer.Option("--live", help="Send LiDAR and IMU packets in real time, for any program to receive."),
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a simulated recording with its truth, or run simulated sensors."""
    from rig.settings.rig_file import load_rig
    from rig.simulation.rigs import FULL_SIZE_PX, simulated_vehicle

    if live == (out is not None):
        raise InputError("Give either OUT, the recording to write, or --live.")
    if rig and (scene, width, seed) != (None, None, None):
        raise InputError(f"--scene, --width and --seed are for the default rig. Set them in {rig} instead.")
    chosen = (
        load_rig(rig) if rig else simulated_vehicle(scene or "street", width or FULL_SIZE_PX[0], seed or 0)
    )
    if out is None:
        _send(chosen, seconds, as_json)
        return

    from rig.simulation.simulate import simulate_recording

    with progress_bar() as progress:
        result = simulate_recording(chosen, out, 2.0 if seconds is None else seconds, overwrite, progress)
    summary = {"path": str(out), "truth": str(result.truth_path), "counts": result.status.counts}
    show(as_json, summary, [f"Wrote {out}, and its truth to {result.truth_path}."])


def _send(rig: Rig, seconds: float | None, as_json: bool) -> None:
    import time

    from rig.recorder.controls import Controls
    from rig.simulation.live.real_time import sender_for
    from ui.cli.steering import steered

    with steered(controls := Controls()):
        sender = sender_for(rig)
        places = {name: f"UDP 127.0.0.1:{port}" for name, port in sender.ports.items()} | sender.terminals
        show(
            as_json,
            {"ports": sender.ports, "terminals": sender.terminals},
            [f"{n}: {p}" for n, p in places.items()],
        )
        end_s = time.monotonic() + (float("inf") if seconds is None else seconds)
        sender.run(lambda: controls.stopping.is_set() or time.monotonic() >= end_s)


def demo(
    out: Annotated[
        Path | None, typer.Argument(metavar="[OUT]", help="Default: a new folder demo-output/N.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Run the whole job on the simulated rig, and compare the result with the truth."""
    from dataclasses import replace
    from itertools import count

    from foundation.outputs import new_folder
    from labeling.drive.job import label_drive
    from rig.simulation.demo import run_demo
    from rig.simulation.simulate import truth_folder
    from ui.cli.commands.info import describe
    from ui.reports.labels import write_labels_report
    from ui.reports.labels_wording import describe_labels
    from ui.reports.recording import recording_report

    out = out or next(path for number in count(1) if not (path := Path("demo-output", str(number))).exists())
    say("Recording a board and a drive, calibrating, then labelling the drive, all simulated.", err=True)
    earlier_demo = truth_folder(out / "drive").is_dir()
    with new_folder(out, overwrite, recordings_too=earlier_demo) as draft, progress_bar() as progress:
        result = run_demo(draft, progress)
        drive = replace(result.drive, recording=replace(result.drive.recording, name=str(out / "drive")))
        (draft / "drive.html").write_text(recording_report(drive), encoding="utf-8", errors="replace")
        summary = drive.summary
        dataset = label_drive(drive.recording, draft / "labels", result.calibration, progress=progress)
        write_labels_report(dataset)
    error = result.error
    lines = ["Calibration error against the truth:"]
    lines += [
        f"  {name}: focal length {focal_px:+.2f} px, centre {error.centre_px[name]:.2f} px"
        for name, focal_px in error.focal_px.items()
    ]
    lines += [f"  baseline {error.baseline_m * 1000:+.2f} mm, rotation {error.rotation_deg:.3f}°"]
    lines += [
        f"  LiDAR, from the drive and no first guess: {error.lidar_deg:.3f}°, {error.lidar_m * 1000:.0f} mm",
        "",
    ]
    lines += [
        *describe(drive, summary),
        f"Replayed {result.replayed_points:,} points over {result.driven_m:.1f} m.",
    ]
    lines += [
        *describe_labels(dataset.summary),
        "",
        f"The recordings, the calibrations and the report drive.html are in {out}.",
        f"The dataset is in {out / 'labels'}, with its report.html.",
    ]
    shown = {
        "path": str(out),
        "calibration_error": asdict(error),
        "drive": summary,
        "labels": dataset.summary,
    }
    show(as_json, shown, lines)


def examples(
    out: Annotated[Path, typer.Argument(metavar="[OUT]", help="The folder to make.")] = Path("examples"),
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write the examples: two simulated rigs, a script and a systemd unit."""
    from foundation.installation import examples_folder
    from foundation.outputs import new_folder

    files = sorted(filter(Path.is_file, examples_folder().iterdir()))
    with new_folder(out, overwrite, files) as draft:
        for file in files:
            file.copy_into(draft)
    written = [str(out / file.name) for file in files]
    show(as_json, {"path": str(out), "files": written}, [f"Wrote {path}" for path in written])
