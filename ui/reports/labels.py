"""The report on a labelled dataset: density, what was rejected and skipped, and overlays."""

import base64
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

from foundation.errors import InputError
from foundation.outputs import new_file
from labeling.drive.dataset.overlay import overlay
from labeling.drive.dataset.summary import RANGES_M, LabelledDataset, Receipt
from ui.reports.labels_wording import FATES, headline, remarks
from ui.reports.page import embedded, render

_EVENLY_SPACED = 3
_COLOUR = "#2b6cb0"


def write_labels_report(dataset: LabelledDataset) -> Path:
    summary = dataset.summary
    if not (counts := [receipt["labels"] for receipt in dataset.receipts()]):
        raise InputError(f"{dataset.folder} lists no labelled frame, so there is nothing to report.")
    captions = dict.fromkeys(np.linspace(0, len(counts) - 1, _EVENLY_SPACED).astype(int).tolist(), "")
    captions[int(np.argmin(counts))] = ", the fewest of all" * (len(counts) > 1)
    fates = {text: summary["fates"].get(fate, 0) for fate, text in FATES.items()}
    points = max(sum(fates.values()), 1)
    page = render(
        "labels.html",
        title=f"Labels of {', '.join(drive['name'] for drive in summary['drives'])}",
        headline=headline(summary),
        remarks=remarks(summary),
        density=embedded(_density(summary, counts)),
        fates=[(text, f"{count:,}", f"{count / points:.1%}") for text, count in fates.items()],
        skipped=summary["skipped"],
        overlays=[
            (f"{receipt['name']}: {receipt['labels']:,} labels{captions[at]}", _picture(dataset, receipt))
            for at, receipt in enumerate(dataset.receipts())
            if at in captions
        ],
    )
    with new_file(path := dataset.folder / "report.html", overwrite=True) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return path


def _density(summary: Mapping[str, Any], counts: Sequence[int]) -> Figure:
    figure = Figure((10, 3.2), layout="constrained")
    by_range, by_frame = figure.subplots(1, 2)
    names = [*(f"{near}–{far}" for near, far in pairwise(RANGES_M)), f"{RANGES_M[-1]}+"]
    bars = by_range.bar(names, np.divide(summary["by_range"], summary["frames"]), color=_COLOUR)
    by_range.bar_label(bars, fmt="{:,.0f}", fontsize=8)
    by_range.set(xlabel="Depth (m)", ylabel="Labels a frame")
    by_range.tick_params(labelsize=9)
    by_frame.plot(counts, ".-" if len(counts) < 200 else "-", color=_COLOUR, linewidth=1)
    by_frame.set(xlabel="Labelled frames, in order", ylabel="Labels", ylim=(0, 1.1 * max(counts) + 1))
    by_frame.locator_params("x", integer=True)
    return figure


def _picture(dataset: LabelledDataset, receipt: Receipt) -> str:
    jpeg = cv2.imencode(".jpg", overlay(*dataset.pictures(receipt)), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
