"""`stereorig capture` and `projectors`."""

import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ui.cli.arguments import split_names
from ui.cli.commands.record import RigFile
from ui.cli.console import AsJson, Overwrite, progress_bar, say, show


def capture(
    rig: RigFile,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to make, or a capture to resume.")],
    scene: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the folder's name.")] = None,
    lightings: Annotated[
        str | None, typer.Option(metavar="NAME,NAME", help="Of the passive shots. Default: the rig file's.")
    ] = None,
    paint: Annotated[bool, typer.Option(help="Pause to paint mirrors and glass.")] = True,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Take passive pairs only.")] = False,
    codes: Annotated[
        bool, typer.Option("--codes", help="Take Gray codes on a board, for `calibrate projector`.")
    ] = False,
    projectors: Annotated[
        str | None, typer.Option(metavar="NAME,NAME", help="For --codes. Default: all.")
    ] = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Stop at this many unlabelled pairs, or poses.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Go through every step without waiting.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Go on despite a failed check or a movement.")
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Capture one lab scene, step by step: passive shots, a review, painting, textured shots."""
    from foundation.errors import InputError
    from rig.live import open_capture
    from rig.recordings.scenes import Mode
    from rig.settings.rig_file import load_rig
    from ui.cli.guiding import Guide, Left

    if unlabelled and codes:
        raise InputError("--unlabelled and --codes are different captures. Choose one.")
    mode: Mode = "unlabelled" if unlabelled else "codes" if codes else "scene"
    misplaced = {"--projectors": projectors and not codes, "--count": count and mode == "scene"}
    misplaced |= {"--lightings": lightings is not None and mode != "scene"}
    if wrong := [option for option, given in misplaced.items() if given]:
        raise InputError(
            f"{wrong[0]} does not apply to this kind of capture. See `stereorig capture --help`."
        )
    settings = load_rig(rig)
    simulated = settings.simulation is not None
    guide = Guide(yes or (simulated and not sys.stdin.isatty()), force)
    paint = paint and (simulated or not yes)  # with no pause, nobody can have painted a real scene
    names = guide.checked_lightings(split_names(lightings) or settings.capture.lightings)
    if yes and not simulated and mode == "scene" and len(names) > 1 and not out.exists():
        raise InputError(
            f"--yes leaves no time to change the lighting, so {', '.join(names)} would be the same shot. Name "
            "the one that is on with --lightings, or leave out --yes."
        )
    with open_capture(settings, out, mode, scene, force, overwrite, guide.progress) as session:
        try:
            guide.greet(session)
            if mode == "scene":
                guide.scene(session, names, paint)
            elif mode == "codes":
                guide.codes(session, split_names(projectors), count)
            else:
                guide.unlabelled(session, count)
        except Left, KeyboardInterrupt:
            say("", err=True)
    following = {"scene": "label scene", "unlabelled": "rectify", "codes": "calibrate projector"}[mode]
    lines = [session.verdict, *[f"Next: `stereorig {following}`."] * session.complete]
    show(as_json, session.summary | {"findings": guide.findings}, lines)
    raise typer.Exit(0 if session.complete else 1)


def projectors(
    rig: RigFile,
    seconds: Annotated[float, typer.Option(metavar="N", min=0, max=3600, help="How long to show it.")] = 10,
    off: Annotated[bool, typer.Option("--off", help="Instead, switch off those that have PJLink.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show each screen's number and name on it, to tell which projector it is."""
    from rig.live import identify_projectors, switch_projectors_off

    if off:
        names = switch_projectors_off(rig)
        show(
            as_json,
            {"switched_off": names},
            [f"Switched off {', '.join(names) or 'none: none has `pjlink`'}."],
        )
        return
    with progress_bar() as progress, identify_projectors(rig, progress) as found:
        screens = [{**asdict(screen), "projector": name or None} for screen, name in found.screens.items()]
        lines = [
            f"{screen}: {name or 'no projector is mapped to it'}" for screen, name in found.screens.items()
        ]
        show(as_json, {"screens": screens, "problems": found.problems}, [*lines, *found.problems])
        time.sleep(seconds)
    raise typer.Exit(1 if found.problems else 0)
