"""Beginning or resuming a capture."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from foundation.errors import DeviceError, InputError
from foundation.folders import nearest_existing
from foundation.progress import Progress
from foundation.timescales import MILLISECOND
from rig.capture.album import Album, Earlier
from rig.capture.lights import Lights
from rig.capture.projecting import Projecting
from rig.capture.steps import Capture, Stagehand
from rig.capture.stills import Viewfinder
from rig.recorder.checks.findings import warning
from rig.recorder.checks.go_no_go import CheckResult, check_live
from rig.recorder.hardware import Hardware
from rig.recorder.live_rig import LiveRig
from rig.recorder.session import NoGo, check_request, delete_recording
from rig.recordings.scenes import CAPTURE, Mode
from rig.settings.rig_file import Rig

_LONGEST_SCENE_NAME = 100
_MODES = {"scene": "a scene", "unlabelled": "unlabelled pairs", "codes": "Gray codes"}


def rig_for_stills(rig: Rig) -> Rig:
    """Its cameras and projectors. Their patterns can be checked only at a steady exposure."""
    if not rig.cameras or rig.trigger.mode == "lidar-forward":
        raise InputError(f"{rig.path} is not a lab rig: it has no camera, or a LiDAR triggers them.")
    return replace(rig, lidars={}, imus={}, exposure=rig.exposure.model_copy(update={"auto": False}))


def check_capture(rig: Rig, out: Path, mode: Mode, scene: str, earlier: Earlier, overwrite: bool) -> None:
    if mode != "unlabelled" and not rig.projectors:
        raise InputError(
            f'{rig.path} has no sensor of kind = "projector". Add them, or take pairs with --unlabelled.'
        )
    if (
        not 0 < len(scene) <= _LONGEST_SCENE_NAME
        or not scene.isprintable()
        or {"/", "\\"} & set(scene)
        or scene[0] == "."
    ):
        raise InputError(f"{scene[:80]!r} cannot name a scene's folder. Give a short, plain --scene.")
    if not earlier.shots.is_capture:
        check_request(rig, out, None, None, overwrite)
    elif earlier.shots.mode != mode:
        raise InputError(
            f"{out} is a capture of {_MODES[earlier.shots.mode]}, not of {_MODES[mode]}. Name a new folder."
        )


@contextmanager
def capture_with(
    hardware: Hardware,
    stagehand: Stagehand,
    rig: Rig,
    out: Path,
    mode: Mode,
    scene: str,
    earlier: Earlier,
    force: bool,
    progress: Progress,
) -> Iterator[Capture]:
    """Every projector is tried first, so that none is found dead once the scene has been painted."""
    with ExitStack() as stack:
        live = stack.enter_context(LiveRig(rig, hardware, previewing=True))
        viewfinder, check = Viewfinder(live), checked(live, force, progress)
        _check_room(live, out)
        projecting = None
        if mode != "unlabelled":
            projecting = Projecting(lights := Lights(live), viewfinder)
            lights.switch_on(progress)
            stack.enter_context(lights).find_screens()
            stagehand.light(None)
            if mode == "scene":  # with a board in the way, each pose has a survey of its own
                projecting.survey(list(rig.projectors), progress)
        if not earlier.shots.is_capture and out.exists():
            delete_recording(out)
        album = Album(live, out, earlier, [each.text for each in check.failures])
        latencies_ns = projecting.latencies_ns if projecting else {}
        album.note(CAPTURE, f"Capture of {scene}.", scene=scene, mode=mode, latencies_ns=dict(latencies_ns))
        remarks = [finding for finding in check.findings if finding.level != "ok"]
        troubles = projecting.lights.troubles() if projecting else []
        remarks += [warning("projectors", text, "Look at its panel.") for text in troubles]
        try:
            yield Capture(live, viewfinder, projecting, album, earlier, stagehand, out, scene, mode, remarks)
        except DeviceError as error:
            live.end(str(error).rstrip("."), fault=True)
            raise DeviceError(
                f"{error} What was shot is kept in {out}: capture into it again to go on."
            ) from None
        live.end("the operator left the capture", fault=False)


def checked(live: LiveRig, force: bool, progress: Progress) -> CheckResult:
    check = check_live(live, None, progress)
    if absent := [finding.sentence for finding in check.failures if finding.absent]:
        raise DeviceError(" ".join(absent))
    if not check.go and not force:
        raise NoGo(check)
    return check


def _check_room(live: LiveRig, out: Path) -> None:
    """The disk may be slow, since each shot waits for it, but must not fill up after the painting."""
    live.hardware.wait(100 * MILLISECOND)
    settings = live.rig.capture
    needed = live.intake.set_bytes * (2 * settings.textures + len(settings.lightings) + 4)
    free = live.hardware.disk.free_bytes(nearest_existing(out)) - live.rig.recording.keep_free_mb * 1e6
    if free < needed:
        raise InputError(
            f"{out} has room for {max(free, 0) / 1e6:.0f} MB, and a capture may need {needed / 1e6:.0f}. Free some."
        )
