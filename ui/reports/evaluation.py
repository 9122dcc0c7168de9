"""The report on an evaluation: its tables, the ARD curves, the MR radar and the worst frames."""

from collections.abc import Sequence
from heapq import nlargest
from pathlib import Path

import cv2
import numpy as np
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure

from foundation.arrays import Floats32, Pixels
from foundation.errors import InputError
from labeling.datasets.categories import CATEGORIES
from labeling.datasets.dataset import Frame
from labeling.evaluation.job import compared, on_the_road
from labeling.evaluation.results import Evaluation, FrameScore, Scores
from labeling.evaluation.scoring.metrics import ARD_DEPTHS_M, GD_DEPTHS_M
from labeling.evaluation.settings import EvaluationSettings
from rig.recordings.pixels import to_colour
from rig.sources.images.files import read_image
from ui.reports.evaluation_tables import Section, sections
from ui.reports.page import embedded, literal, render

WORST_FRAMES = 3
_PANEL_PX = 560
_ERROR_STEPS_PX = (0, 0.5, 1, 2, 3, 4, 8, 16)
_ERROR_COLOURS = ("#27408b", "#4575b4", "#91bfdb", "#fee090", "#fdae61", "#f46d43", "#d73027", "#ff3df2")
_LINE_STYLES = ("-", "--", ":")


def evaluation_report(evaluation: Evaluation, worst: int = WORST_FRAMES) -> str:
    settings, shown = evaluation.settings, []
    for section in sections(evaluation):
        # A quarter-size section would repeat the full size's pictures.
        pictured = section.scores if section.scores[0].size == "full" and worst else []
        frames = [(each.method, _worst_frames(each, worst, settings)) for each in pictured]
        shown.append((section, _charts(section, settings), frames))
    return render(
        "evaluation.html", title=f"Scores on {evaluation.dataset}", notes=evaluation.notes, sections=shown
    )


def _charts(section: Section, settings: EvaluationSettings) -> list[tuple[str, str]]:
    first, charts = section.scores[0], []
    if first.ard_percent and on_the_road(first.plan, settings):
        charts.append(
            ("ARD: relative error of disparity by true depth", embedded(_ard_curves(section.scores)))
        )
    if first.mr_percent:
        charts.append(("MR: pixels within 10 % of the truth, by category", embedded(_radar(section.scores))))
    return charts


def _ard_curves(group: Sequence[Scores]) -> Figure:
    figure = Figure((9, 3.8), layout="constrained")
    axes, lines = figure.subplots(), []
    marked = [ARD_DEPTHS_M.index(depth_m) for depth_m in GD_DEPTHS_M]
    for index, each in enumerate(group):
        curve = [each.ard_percent.get(depth_m, np.nan) for depth_m in ARD_DEPTHS_M]
        lines += axes.plot(ARD_DEPTHS_M, curve, _style(index), marker="o", markersize=4, markevery=marked)
    axes.set(
        xlabel="depth, m (dots: the depths of GD)", ylabel="ARD, %", xlim=(0, 81), xticks=[0, *GD_DEPTHS_M]
    )
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    labels = [
        each.method + ("" if each.gd_percent is None else f": GD {each.gd_percent:.2f} %") for each in group
    ]
    figure.legend(lines, list(map(_label, labels)), loc="outside right upper")
    return figure


def _radar(group: Sequence[Scores]) -> Figure:
    figure = Figure((7.5, 4.6), layout="constrained")
    axes, lines = figure.add_subplot(projection="polar", theta_offset=np.pi / 2, theta_direction=-1), []
    angles = np.linspace(0, 2 * np.pi, len(CATEGORIES), endpoint=False)
    for index, each in enumerate(group):
        rates = np.array([each.mr_percent.get(name, np.nan) for name in CATEGORIES])
        ring = np.append(present := np.flatnonzero(np.isfinite(rates)), present[0])
        lines += axes.plot(angles[ring], rates[ring], _style(index), marker="o", markersize=4, clip_on=False)
    names = [name if name in group[0].mr_percent else f"{name}\n(no pixels)" for name in CATEGORIES]
    axes.set_xticks(angles, names)
    axes.tick_params(axis="x", pad=16)
    # Good methods differ only in the last few per cent, so the centre is not always 0.
    lowest = min(rate for each in group for rate in each.mr_percent.values())
    axes.set_ylim(max(10 * (lowest // 10) - 10, 0), 100)
    figure.legend(lines, [_label(each.method) for each in group], loc="outside right upper")
    return figure


def _style(index: int) -> str:
    """There are ten colours."""
    return _LINE_STYLES[index // 10 % len(_LINE_STYLES)]


def _label(text: str) -> str:
    shown = text.encode(errors="replace").decode()
    return literal(shown if len(shown) <= 48 else f"...{shown[-45:]}")


def _worst_frames(scores: Scores, count: int, settings: EvaluationSettings) -> list[tuple[str, str]]:
    """By the benchmark's own headline figure."""
    by_d1 = scores.plan.dataset.layout not in ("booster", "middlebury")

    def badness(frame: FrameScore) -> tuple[float, float]:
        return frame.d1_percent if by_d1 else frame.bad_2_percent, frame.epe_px

    return [
        (
            f"{scores.frame_name(frame)}: {'D1' if by_d1 else 'bad-2'} {badness(frame)[0]:.2f} %, "
            f"EPE {frame.epe_px:.2f} px, density {frame.density_percent:.1f} %",
            embedded(_error_map(scores, frame.position, settings)),
        )
        for frame in nlargest(count, scores.frames, badness)
    ]


def _error_map(scores: Scores, position: int, settings: EvaluationSettings) -> Figure:
    truth, prediction = compared(scores, position, settings)
    true = truth.disparity
    height, width = true.shape
    figure = Figure((10.5, min(9.4 * height / width + 0.7, 12)), layout="constrained")
    (picture, predicted), (known, errors) = panels = figure.subplots(2, 2)
    titles = "left image", "prediction (black: holes)", "ground truth", "error, as scored"
    for axes, title in zip(panels.flat, titles, strict=True):
        axes.set(xticks=[], yticks=[], facecolor="black", aspect="equal")
        axes.set_title(title, fontsize=10)
    if (image := _left_image(scores.plan.dataset.frames[position])) is None:
        picture.set_visible(False)
    else:
        picture.imshow(image)
    shown = _thickened(true)
    low, high = np.nanpercentile(shown, [0.5, 99.5])
    predicted.imshow(_reduced(prediction.disparity), "turbo", vmin=low, vmax=high, interpolation="nearest")
    drawn = known.imshow(shown, "turbo", vmin=low, vmax=high, interpolation="nearest")
    figure.colorbar(drawn, ax=predicted, label="disparity, px", fraction=0.04, pad=0.02)
    colours = ListedColormap(_ERROR_COLOURS)
    steps = BoundaryNorm(_ERROR_STEPS_PX, colours.N, extend="max")
    error = _thickened(np.abs(np.nan_to_num(prediction.filled) - true))
    drawn = errors.imshow(error, colours, steps, interpolation="nearest")
    figure.colorbar(
        drawn, ax=errors, label="error, px", fraction=0.04, pad=0.02, format="%g", ticks=_ERROR_STEPS_PX
    )
    return figure


def _left_image(frame: Frame) -> Pixels | None:
    """Scores need no image, so one that is absent or damaged costs only its panel."""
    try:
        image = to_colour(read_image(Path(frame.files["left"])), None, None)
    except KeyError, InputError:
        return None
    return cv2.resize(image, _panel_size(image), interpolation=cv2.INTER_AREA)[..., ::-1]


def _panel_size(values: Pixels) -> tuple[int, int]:
    height, width = values.shape[:2]
    factor = min(_PANEL_PX / width, 1)
    return max(round(width * factor), 1), max(round(height * factor), 1)


def _reduced(values: Pixels) -> Pixels:
    return cv2.resize(values, _panel_size(values), interpolation=cv2.INTER_NEAREST)


def _thickened(values: Floats32) -> Floats32:
    """Sparse points would vanish from a reduced map, so a panel's empty pixel takes a neighbour's value."""
    reach = int(np.ceil(values.shape[1] / _PANEL_PX)) | 1
    spread = _reduced(cv2.dilate(np.nan_to_num(values, nan=-1), np.ones((reach, reach), np.uint8)))
    own = _reduced(values)
    return np.where(np.isnan(own) & (spread >= 0), spread, own)
