"""Checks of the cameras: present, delivering, on PTP, in their roles and within their links' capacity."""

import math
from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from calibration.rectification.agreement import matched_features
from foundation.arrays import Floats
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.recorder.checks.findings import USUAL_PATIENCE_S, Finding, absent, failure, ok, warning
from rig.recorder.live_rig import LiveRig, calibrated_forward_deg
from rig.recorder.sensors.camera import CameraTask
from rig.recordings.pixels import to_grey

PTP_STEADY_NS = 2 * SECOND
PTP_PATIENCE_S = 60.0  # a camera listens for several announcements before it follows a master
USABLE_LINK_SHARE = 0.9
LEAST_MATCHES = 40
GREATEST_AIM_ERROR_DEG = 3.6  # a millisecond of the head's turn at 10 Hz


def check_cameras(live: LiveRig) -> Iterator[Finding]:
    for task in live.cameras:
        if task.problem:
            yield absent(task.name, task.problem)
            continue
        yield _frames(live, task)
        if live.rig.trigger.needs_ptp:
            yield _ptp(live, task)
    yield from _masters(live)
    yield from _bandwidth(live)
    yield from _usb_buffers(live)


def _frames(live: LiveRig, task: CameraTask) -> Finding:
    entry, trigger = task.entry, live.rig.trigger
    assert entry
    name = f"Camera {task.name} ({entry.serial})"
    if (highest_hz := task.link.get("highest_rate_hz", trigger.rate_hz)) < trigger.rate_hz:
        text = f"{name} reaches {highest_hz:.1f} Hz as it is set, not {trigger.rate_hz:g} Hz."
        return failure(task.name, text, "Shorten its exposure or packet delay, or use a smaller region.")
    if task.failed:
        text = f"{name} sent {task.failed} incomplete frames."
        return failure(
            task.name,
            text,
            "Lower packet_size to the link's MTU, raise packet_delay_us, or try another cable.",
        )
    if not task.received and not any(camera.section.images for camera in live.cameras):
        wiring = (
            f"Check the pulse on {trigger.line}."
            if trigger.mode == "line"
            else "Check packet_size and the firewall."
        )
        return failure(
            task.name, f"{name} has sent no frame.", wiring, USUAL_PATIENCE_S + 2 / trigger.rate_hz
        )
    return ok(
        task.name, f"{name} is a {entry.model}, set to {entry.width} x {entry.height} {entry.pixel_format}."
    )


def _ptp(live: LiveRig, task: CameraTask) -> Finding:
    ptp, since_ns, name = task.time.ptp, task.time.locked_since_ns, f"Camera {task.name}"
    remedy = "Serve PTP on its network port, from the GPS unit or with ptp4l (see docs/timing.md)."
    if ptp is not None and ptp.status == "Master":
        # Cameras that hear no master soon elect one of themselves, and give way when it speaks.
        return failure(
            task.name,
            f"{name} is its own PTP master, so it is not on GPS time.",
            remedy,
            3 * USUAL_PATIENCE_S,
        )
    if ptp is None or ptp.status != "Slave":
        return failure(
            task.name, f"{name} follows no PTP master: it is {ptp and ptp.status}.", remedy, PTP_PATIENCE_S
        )
    if since_ns is None or live.clock.monotonic_ns() - since_ns < PTP_STEADY_NS:
        text = f"{name} has not settled on its PTP master: it is {ptp.offset_ns / 1000:.1f} µs off."
        return failure(
            task.name, text, "Use hardware timestamps and a switch that supports PTP.", PTP_PATIENCE_S
        )
    return ok(task.name, f"{name} follows its PTP master within {abs(ptp.offset_ns) / 1000:.1f} µs.")


def _masters(live: LiveRig) -> Iterator[Finding]:
    parents = {ptp.parent for task in live.cameras if (ptp := task.time.ptp) and ptp.status == "Slave"}
    if len(parents) > 1:
        # One computer serving several ports shows each its own clock id; what matters is that they agree.
        yield warning(
            "clocks", "The cameras follow different PTP masters.", "Make sure that all have one source."
        )


def _bandwidth(live: LiveRig) -> Iterator[Finding]:
    links: dict[str, list[tuple[CameraTask, float]]] = defaultdict(list)
    for task in live.cameras:
        if (camera := task.camera) and "bytes_per_s" in task.link and task.section.transport != "emulator":
            links[camera.info.get("Interface", task.name)].append((task, camera.layout.wire_bytes))
    for sharing in links.values():
        names = " and ".join(task.name for task, _ in sharing)
        capacity = min(task.link["bytes_per_s"] for task, _ in sharing)
        needed = live.rig.trigger.rate_hz * sum(size for _, size in sharing)
        text = f"The link of {names} carries {needed / 1e6:.0f} of its {capacity / 1e6:.0f} MB/s."
        # All send at the same instant, each as fast as its packet delay lets it.
        bursts = [
            1 / (1 + t.link.get("packet_delay_s", 0) * capacity / t.link.get("packet_size", 1))
            for t, _ in sharing
        ]
        if needed > USABLE_LINK_SHARE * capacity:
            yield failure(
                "links", text, "Give each camera a gigabit port of its own, or lower the rate or bit depth."
            )
        elif sum(bursts) > 1.05:
            delay_us = (len(sharing) - 1) * sharing[0][0].link.get("packet_size", 1500) / capacity * 1e6
            yield warning(
                "links", f"{text} Their bursts overflow it.", f"Set packet_delay_us = {delay_us:.0f} on each."
            )
        else:
            yield ok("links", text)


def _usb_buffers(live: LiveRig) -> Iterator[Finding]:
    cameras = [task.camera for task in live.cameras if task.section.transport == "usb"]
    needed = sum(camera.buffers * camera.layout.wire_bytes for camera in cameras if camera)
    limit = live.hardware.usb_buffer_bytes() if cameras else None
    # With too little, a camera fails to start and so cannot say how much it needs.
    if limit is not None and (limit < 1.2 * needed or (None in cameras and limit < 500 << 20)):
        remedy = "Run: echo 1000 | sudo tee /sys/module/usbcore/parameters/usbfs_memory_mb"
        yield failure("links", f"The kernel gives USB cameras only {limit >> 20} MB of buffers.", remedy)


def check_calibration(live: LiveRig) -> Iterator[Finding]:
    if not live.cameras:
        return
    if live.calibration is None:
        remedy = "Record a board, run `stereorig calibrate cameras`, and name the result as `calibration`."
        yield warning("calibration", "The rig file names no calibration.", remedy)
        return
    findings = []
    for task in live.cameras:
        camera, entry = live.calibration.cameras.get(task.name), task.entry
        try:
            if camera is None:
                raise InputError(
                    f"The calibration has no camera {task.name}. Calibrate the rig as it is now."
                )
            if entry:
                camera.check_images(
                    task.name, (entry.width, entry.height), entry.serial, (entry.offset_x, entry.offset_y)
                )
        except InputError as error:
            text, _, remedy = str(error).partition(". ")
            findings.append(failure("calibration", f"{text}.", remedy))
    yield from findings or [ok("calibration", "The calibration belongs to these cameras and regions.")]
    for doubt in live.calibration.doubts:
        yield warning("calibration", doubt, "Calibrate again before labelling.")


def check_aim(live: LiveRig) -> Iterator[Finding]:
    """The trigger and its evidence both go by `forward_deg`, so nothing later would show it to be wrong."""
    if live.rig.trigger.mode != "lidar-forward" or not live.cameras:
        return
    name, section = next(iter(live.rig.lidars.items()))
    given_deg, found_deg = section.forward_deg, calibrated_forward_deg(live.rig, name, live.calibration)
    if given_deg is None and found_deg is None:
        text = f"Nothing says which way LiDAR {name} faces, so the cameras fire at its azimuth 0."
        remedy = "Name a calibration that places it, or give `forward_deg`."
        yield warning("calibration", text, remedy)
    if given_deg is None or found_deg is None:
        return
    if abs(math.remainder(given_deg - found_deg, 360)) > GREATEST_AIM_ERROR_DEG:
        text = f"forward_deg of {name} is {given_deg:g}, but the calibration gives {found_deg:.1f}."
        yield warning("calibration", text, "Remove `forward_deg` to follow the calibration.")


def check_roles(live: LiveRig) -> Iterator[Finding]:
    """What the right camera sees lies further left in its image, and the more so the nearer it is."""
    tasks = {task.name.lower(): task for task in live.cameras if task.section.transport != "emulator"}
    pictures = []
    for task in (tasks.get("left"), tasks.get("right")):
        if task is None or not task.recent or task.entry is None:
            return
        grey = to_grey(task.recent[-1][1], task.entry.bayer, task.entry.bits)
        pictures.append(
            cv2.resize(grey, (800, 800 * len(grey) // grey.shape[1] or 1), interpolation=cv2.INTER_AREA)
        )
    if len(pairs := matched_features(*pictures)) >= LEAST_MATCHES and _seem_swapped(pairs):
        remedy = "Swap their serials, unless the cameras are turned inwards or upside down."
        yield warning("roles", "The camera called left seems to be on the right.", remedy)


def _seem_swapped(pairs: Floats) -> bool:
    """A turned camera shifts everything alike, so the nearer, lower half of the image has to agree."""
    across, down = (pairs[:, 0] - pairs[:, 1]).T
    level = np.abs(down - np.median(down)) < 8
    if level.sum() < LEAST_MATCHES:
        return False
    upper, lower = np.array_split(across[level][np.argsort(pairs[level, 0, 1])], 2)
    return bool(np.median(lower) < min(-4, np.median(upper) + 1))
