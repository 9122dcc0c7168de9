"""The report on a calibration of cameras: coverage, residuals, uncertainty, the rig and a rectified pair."""

import base64

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calibration.cameras import Camera
from calibration.geometry import transform_points
from calibration.rectification import Warp
from calibration.solving.adjustment import Adjusted, rms
from calibration.solving.trust.pairs import MATCHING_ERROR_PX
from calibration.solving.trust.projection import UncertaintyMap, outline
from calibration.solving.views import seen_by
from foundation.arrays import Floats
from rig.jobs.calibrate_cameras import CalibratedCameras
from rig.recordings.recording import Recording
from ui.reports.calibration_wording import camera_facts, pair_text, rig_facts, shown_pairs
from ui.reports.page import embedded, literal, render

BLUE, RED, GREY = "#2b6cb0", "#c0392b", "#8a94a0"
_LEVELS_PX = [0, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]
_CELLS = 16  # across the image, in which misses are averaged
_MOST_POINTS = 6000
_PICTURE_HEIGHT_PX = 600
_LINES = 12


def calibration_report(result: CalibratedCameras, recording: Recording) -> str:
    cameras = [
        {
            "name": name,
            "facts": list(camera_facts(result, name)),
            "image": embedded(_camera_figure(result, name)),
            "models": list(evidence.left_out_by_model_px.items()),
            "rejected": evidence.rejected_corners,
        }
        for name, evidence in result.cameras.items()
    ]
    return render(
        "calibration.html",
        title=f"Calibration of {', '.join(result.cameras)}",
        verdict=result.verdict,
        sound=result.sound,
        notes=result.notes,
        board=result.summary["board"],
        widening=result.summary["widening"],
        rig_facts=list(rig_facts(result)),
        cameras=cameras,
        rig=embedded(_rig_figure(result.solution.joint)),
        pairs=[(pair, pair_text(pair)) for pair in shown_pairs(result)],
        matching_px=MATCHING_ERROR_PX,
        length=lambda metres: f"{metres * 1000:.1f} mm" if metres < 1 else f"{metres:.2f} m",
        rectified=_rectified_pair(result, recording),
    )


def _camera_figure(result: CalibratedCameras, name: str) -> Figure:
    joint, evidence = result.solution.joint, result.cameras[name]
    width, height = joint.cameras[name].size_px
    seen = [view[name].pixels for view in seen_by(joint.views, name).values()]
    pixels, misses = np.concatenate(seen), np.concatenate(list(joint.misses_px[name].values()))
    # Placed by hand, since matplotlib's own layout takes longer than all the drawing.
    figure = Figure((12, 6.2))
    coverage, field, chart = (figure.add_axes((0.01 + 0.305 * i, 0.47, 0.295, 0.47)) for i in range(3))
    scatter, by_radius, by_frame = (
        figure.add_axes((left, 0.09, span, 0.3)) for left, span in ((0.07, 0.16), (0.3, 0.29), (0.66, 0.33))
    )
    for axes in (coverage, field, chart):
        axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], aspect="equal")

    few = slice(None, None, len(pixels) // _MOST_POINTS + 1)
    outlines = [_closed(outline(each)) for each in seen]
    coverage.add_collection(LineCollection(outlines, colors=GREY, linewidths=0.4))
    coverage.plot(*pixels[few].T, ".", markersize=1.5, color=BLUE)
    coverage.plot(*np.reshape([each.pixel for each in evidence.rejected_corners], (-1, 2)).T, "x", color=RED)
    coverage.set_title("Corners used (red: rejected)", fontsize=10)
    _draw_field(field, pixels, misses, width / _CELLS, joint.rms_px(name))
    if name in result.solution.maps:
        _draw_map(chart, figure.add_axes((0.925, 0.5, 0.012, 0.41)), result.solution.maps[name])
        chart.plot(*_closed(outline(pixels)).T, color="white", linewidth=1)
    else:
        chart.set_title("The lens was held, so its uncertainty is not known", fontsize=10)
    if evidence.next_view:
        chart.plot(*_closed(np.array(evidence.next_view.outline_px)).T, "--", color=RED, linewidth=1.5)

    distances = np.linalg.norm(misses, axis=1)
    reach = 1.2 * float(np.percentile(distances, 99.5)) + 1e-6
    scatter.plot(*misses[few].T, ".", markersize=1.5, color=BLUE)
    scatter.set(xlim=(-reach, reach), ylim=(reach, -reach), xlabel="miss in x (px)", ylabel="miss in y (px)")
    radii = np.linalg.norm(pixels - joint.cameras[name].K[:2, 2], axis=1)
    by_radius.plot(radii[few], distances[few], ".", markersize=1.5, color=BLUE)
    by_radius.set(xlim=(0, np.hypot(width, height) / 2), ylim=(0, reach))
    by_radius.set(xlabel="distance from the centre (px)", ylabel="miss (px)")
    errors = [(shot.frame, rms(each)) for shot, each in joint.misses_px[name].items()]
    by_frame.plot(*np.transpose(errors), "o", markersize=4, color=BLUE)
    by_frame.plot(
        evidence.rejected_frames, [0] * len(evidence.rejected_frames), "x", color=RED, clip_on=False
    )
    by_frame.set(
        ylim=(0, 1.1 * max(error for _, error in errors) + 1e-6),
        xlabel="frame (red: left out)",
        ylabel="RMS (px)",
    )
    for axes in (scatter, by_radius, by_frame):
        axes.locator_params(nbins=4)
        axes.grid(alpha=0.3)
    by_frame.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def _draw_field(axes: Axes, pixels: Floats, misses: Floats, cell_px: float, rms_px: float) -> None:
    """Noise averages out within a cell, so what remains is what the model fails to follow."""
    cells, members, counts = np.unique(pixels // cell_px, axis=0, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(members.ravel(), each) / counts for each in misses.T])
    enough = counts >= min(3, int(counts.max()))
    x, y = (cells[enough].T + 0.5) * cell_px
    scale = max(rms_px, 1e-6) / cell_px
    axes.quiver(x, y, *means[:, enough], angles="xy", scale_units="xy", scale=scale, color=BLUE, width=0.004)
    axes.set_title(f"Mean miss, enlarged {1 / scale:,.0f} times", fontsize=10)


def _draw_map(axes: Axes, legend: Axes, chart: UncertaintyMap) -> None:
    x, y = chart.pixels.transpose(2, 0, 1)
    norm = BoundaryNorm(_LEVELS_PX, 256, extend="max")
    bands = axes.contourf(x, y, chart.std_px, _LEVELS_PX, norm=norm, cmap="viridis", extend="max")
    axes.figure.colorbar(bands, legend, format="%g", ticks=_LEVELS_PX, label="px")
    axes.set_title("Projection uncertainty (dashed: best next view)", fontsize=10)


def _rig_figure(joint: Adjusted) -> Figure:
    figure = Figure((12, 4.4))
    close, wide, board = (figure.add_axes((left, 0.12, 0.26, 0.8)) for left in (0.07, 0.4, 0.69))
    places = np.array([camera.T_rig_sensor[:3, 3] for camera in joint.cameras.values()])
    corners = joint.shape.nominal.T
    edge = np.pad(_closed(outline(corners[:, :2])), [(0, 0), (0, 1)])
    boards = np.array([transform_points(T, edge)[:, [0, 2]] for T in joint.T_rig_board.values()])
    wide.add_collection(LineCollection(list(boards), colors=GREY, linewidths=0.5))
    reach_m = float(np.abs(boards).max())
    span_m = max(float(np.ptp(places, axis=0).max()), reach_m / 50)
    for index, (name, camera) in enumerate(joint.cameras.items()):
        for axes, length_m in ((close, 0.3 * span_m), (wide, 0.12 * reach_m)):
            axes.fill(*_wedge(camera, length_m).T, color=f"C{index % 10}", alpha=0.6)
        place = tuple(places[index, [0, 2]])
        label = literal(name[:24]) if name.isascii() else f"camera {index + 1}"  # the font has few scripts
        close.annotate(label, place, (0, -12), textcoords="offset points", ha="center")
    for axes, title in ((close, "The cameras from above"), (wide, "With the boards")):
        axes.set(xlabel="right (m)", ylabel="forward (m)")
        axes.set_title(title, fontsize=10)
        axes.set_aspect("equal", "datalim")
        axes.margins(0.15)
        axes.locator_params(nbins=5)
        axes.grid(alpha=0.3)

    sheet, amounts = next(iter(joint.shape.amounts_m.items()))
    towards_mm = -1000 * joint.facing * joint.shape.offsets(amounts)[2]
    most = float(np.abs(towards_mm).max()) + 1e-6
    bands = board.tricontourf(
        corners[:, 0], corners[:, 1], towards_mm, np.linspace(-most, most, 12), cmap="RdBu_r"
    )
    board.set(xticks=[], yticks=[], aspect="equal")
    board.yaxis.set_inverted(joint.facing > 0)
    which = f" (sheet {sheet})" if len(joint.shape.amounts_m) > 1 else ""
    board.set_title(f"The board's height{which}", fontsize=10)
    figure.colorbar(bands, ax=board, label="mm towards the cameras", ticks=MaxNLocator(5), shrink=0.7)
    return figure


def _wedge(camera: Camera, length_m: float) -> Floats:
    """The camera's field of view from above: right and forward in the rig."""
    width, height = camera.size_px
    rays = np.nan_to_num(
        camera.unproject([(0, height / 2), (width - 1, height / 2), (width / 2, 0), (width / 2, height - 1)])
    )
    points = transform_points(camera.T_rig_sensor, np.vstack([np.zeros(3), rays * length_m]))
    return outline(points[:, [0, 2]])


def _rectified_pair(result: CalibratedCameras, recording: Recording) -> str | None:
    """As a JPEG for an image's `src`, from the view in which the two cameras saw most of the board."""
    for rectification in result.calibration.rectifications:
        views = seen_by(result.solution.joint.views, *rectification.pair)
        if not views:
            continue
        shot = max(
            views, key=lambda shot: min(np.ptp(found.pixels, axis=0).prod() for found in views[shot].values())
        )
        frame_set = recording[int(np.flatnonzero(recording.table.numbers == shot.frame)[0])]
        pictures = []
        for view in rectification.views:
            width, height = view.size_px
            shown = view.resized((max(round(width * _PICTURE_HEIGHT_PX / height), 1), _PICTURE_HEIGHT_PX))
            pictures.append(Warp(result.calibration, shown)(frame_set.colour(view.camera)))
        both = np.hstack(pictures)
        both[_PICTURE_HEIGHT_PX // _LINES // 2 :: _PICTURE_HEIGHT_PX // _LINES] = 60, 255, 60
        return f"data:image/jpeg;base64,{base64.b64encode(cv2.imencode('.jpg', both)[1].tobytes()).decode()}"
    return None


def _closed(polygon: Floats) -> Floats:
    return np.vstack([polygon, polygon[:1]])
