"""The report on a calibration of mounts: intervals, left-out residuals, and scans drawn over images."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calibration.cameras import Camera
from calibration.mounting.result import MountResult, Overlay, Residual
from foundation.arrays import Floats, Pixels
from rig.jobs.mounting.verify import Verification
from rig.recordings.recording import Recording
from ui.reports.mounting_wording import quantity, sensor_facts
from ui.reports.page import embedded, literal, render

_WIDTH_PX = 1100
_MOST_OVERLAYS = 4
_MOST_ENLARGEMENT = 6
_SUBPIXEL_BITS = 4


def mounting_report(outcome: MountResult | Verification, recording: Recording) -> str:
    result: MountResult | None
    heading: dict[str, object]
    if isinstance(outcome, MountResult):
        result, stages = outcome, ("Before", "After", "Left out")
        heading = {
            "title": f"Mounting of {', '.join(outcome.sensors)}",
            "verdict": outcome.verdict,
            "sound": outcome.sound,
            "advice": outcome.advice,
            "facts": outcome.facts,
            "sensors": {name: list(sensor_facts(outcome, name)) for name in outcome.sensors},
        }
    else:
        result, stages = outcome.result, ("As given", "At best", "")
        texts = dict.fromkeys(each.text for each in outcome.sensors.values())
        heading = {
            "title": f"Verification of {', '.join(outcome.sensors)}",
            "verdict": outcome.sentence,
            "sound": outcome.holds,
            "advice": (),
            "facts": [text for text in texts if text not in outcome.sentence],
            "sensors": {},
        }
    charted = [each for each in outcome.residuals if each.by_frame]
    return render(
        "mounting.html",
        **heading,
        notes=outcome.notes,
        names=[each.name for each in outcome.residuals],
        columns=_columns(outcome.residuals, stages),
        chart=embedded(_chart(charted)) if charted else None,
        overlays=_overlays(result, recording) if result else [],
    )


def _columns(residuals: Sequence[Residual], stages: Sequence[str]) -> dict[str, list[str]]:
    """Only those that hold something."""
    rows = [[quantity(value, e.unit) for value in (e.before, e.after, e.left_out)] for e in residuals]
    return {stage: cells for stage, *cells in zip(stages, *rows, strict=True) if any(cells)}


def _overlays(result: MountResult, recording: Recording) -> list[tuple[Overlay, list[list[tuple[str, str]]]]]:
    shown = result.overlays[:: max(-(-len(result.overlays) // _MOST_OVERLAYS), 1)]
    return [(each, _pictures(result, recording, each)) for each in shown]


def _chart(residuals: list[Residual]) -> Figure:
    figure = Figure((11, 1.8 * len(residuals) + 0.4), layout="constrained")
    for axes, residual in zip(figure.subplots(len(residuals), squeeze=False)[:, 0], residuals, strict=True):
        axes.plot(list(residual.by_frame), list(residual.by_frame.values()), "o", markersize=4)
        axes.axhline(residual.after, color="grey", linewidth=1)
        which = "" if residual.left_out is None else ", left out of the fit"
        axes.set_title(literal(f"{residual.name}{which} (line: the whole fit)"), fontsize=10)
        axes.set(ylabel=residual.unit, xlabel="frame")
        axes.set_ylim(0, 1.15 * max(residual.after, *residual.by_frame.values()) + 1e-9)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    return figure


def _pictures(result: MountResult, recording: Recording, overlay: Overlay) -> list[list[tuple[str, str]]]:
    """Rows of a caption and a JPEG: the whole image and its enlargement, before and after if those differ."""
    frame_set = recording[int(np.flatnonzero(recording.table.numbers == overlay.frame)[0])]
    grey, camera = frame_set.grey(overlay.camera), result.solved.cameras[overlay.camera]
    windows = [(np.zeros(2), np.array(camera.size_px, float))]
    if overlay.closer_px is not None:
        size = np.maximum(1.7 * np.ptp(overlay.closer_px, axis=0).max() * np.array([1.2, 1]), 32)
        size *= max(_WIDTH_PX / _MOST_ENLARGEMENT / size[0], 1)
        windows.append(((overlay.closer_px.min(axis=0) + overlay.closer_px.max(axis=0) - size) / 2, size))
    if overlay.before is None or np.array_equal(overlay.before, overlay.after):
        drawn = [_jpeg(_drawn(grey, camera, overlay.after, *window)) for window in windows]
        return [list(zip(("The whole image", "Enlarged"), drawn, strict=False))]
    stages = {"Before": overlay.before, "After": overlay.after}
    return [
        [(stage, _jpeg(_drawn(grey, camera, points, *window))) for stage, points in stages.items()]
        for window in windows
    ]


def _drawn(grey: Pixels, camera: Camera, points: Floats, corner_px: Floats, size_px: Floats) -> Pixels:
    """A window of the image, with points from red (near) to blue (far)."""
    scale = _WIDTH_PX / size_px[0]
    size = _WIDTH_PX, max(round(size_px[1] * scale), 1)
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.4 / scale) if scale < 1 else grey
    window = cv2.warpAffine(smooth, np.column_stack([scale * np.eye(2), -scale * corner_px]), size)
    canvas = cv2.cvtColor(window, cv2.COLOR_GRAY2BGR)
    pixels = (camera.project(points) - corner_px) * scale
    inside = ((pixels >= 0) & (pixels < size)).all(axis=1)
    if inside.any():
        nearness = -np.log(np.linalg.norm(points[inside], axis=1))
        low, high = np.percentile(nearness, [2, 98])
        levels = np.interp(nearness, [low, high + 1e-6], [20, 235]).astype(np.uint8)
        colours = cv2.applyColorMap(levels[:, None], cv2.COLORMAP_TURBO)[:, 0]
        radius = np.clip(0.2 * np.sqrt(size[0] * size[1] / inside.sum()), 1, 2.5)
        centres = np.rint(pixels[inside] * 2**_SUBPIXEL_BITS).astype(int)
        for index in np.argsort(nearness):
            centre, colour = centres[index].tolist(), colours[index].tolist()
            cv2.circle(
                canvas, centre, int(radius * 2**_SUBPIXEL_BITS), colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS
            )
    return np.asarray(canvas, np.uint8)


def _jpeg(picture: Pixels) -> str:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"
