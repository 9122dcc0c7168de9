"""The report on a labelled scene: its labels, their uncertainty, and how flat its planes come out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from foundation.arrays import Floats32, Pixels
from foundation.outputs import new_file
from labeling.scene.editing.shades import LEAST_SIGMA_PX, MOST_SIGMA_PX
from labeling.scene.store import LabelledScene
from ui.reports.page import embedded, render
from ui.reports.scene_wording import flatness, headline, remarks

_WIDTH_PX = 1100


def write_scene_report(scene: LabelledScene) -> Path:
    summary = scene.summary
    step = -(-scene.pair.left.size_px[0] // _WIDTH_PX)
    shown = np.s_[::step, ::step]
    labels, regions = scene.labels()[shown], summary["planes"]["regions"]
    sigmas = np.where(np.isnan(labels), np.nan, np.sqrt(scene.estimate().variance[shown]))
    span = np.nanpercentile(labels, [0.1, 99.9]) if np.isfinite(labels).any() else (0, 1)
    page = render(
        "scene.html",
        title=f"Labels of {scene.name}",
        headline=headline(summary),
        flatness=flatness(summary),
        remarks=remarks(summary),
        summary=summary,
        disparity=embedded(_map(labels, Normalize(*span), "Disparity (px)")),
        sigma=embedded(
            _map(
                sigmas.clip(LEAST_SIGMA_PX), LogNorm(LEAST_SIGMA_PX, MOST_SIGMA_PX), "Standard deviation (px)"
            )
        ),
        planes=embedded(_regions(scene.picture()[shown], regions, step)),
        regions=regions,
    )
    with new_file(scene.report, overwrite=True) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return scene.report


def _figure(image: Pixels) -> Figure:
    return Figure((10, min(9 * image.shape[0] / image.shape[1], 12) + 0.1), layout="constrained")


def _map(values: Floats32, scale: Normalize, name: str) -> Figure:
    figure = _figure(values)
    axes = figure.subplots(subplot_kw={"facecolor": "black", "xticks": [], "yticks": []})
    figure.colorbar(
        axes.imshow(values, "turbo", scale, interpolation="nearest"), label=name, format="%g", aspect=40
    )
    return figure


def _regions(picture: Pixels, regions: Sequence[Mapping[str, Any]], step: int) -> Figure:
    figure = _figure(picture)
    axes = figure.subplots(subplot_kw={"xticks": [], "yticks": []})
    axes.imshow((picture[..., ::-1] / max(np.percentile(picture, 99), 1)).clip(0, 1) ** 0.7)
    axes.autoscale(False)
    for number, region in enumerate(regions, 1):
        outlines = [np.array(each) / step for each in region["outlines"]]
        colour, (x, y) = "cyan" if region["drawn"] else "yellow", outlines[0][0] + 4
        for outline in outlines:
            axes.fill(*outline.T, fill=False, edgecolor=colour, linewidth=1.2)
        axes.text(x, y, str(number), color=colour, va="top", bbox={"color": "black", "pad": 1})
    return figure
