"""An evaluation as tables, for the terminal, the report and CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from labeling.datasets.categories import CATEGORIES
from labeling.evaluation.job import on_the_road
from labeling.evaluation.results import Evaluation, FrameScore, Scores
from labeling.evaluation.settings import EvaluationSettings


def _bad(*thresholds: float) -> dict[str, str]:
    return {f"bad_{each:g}_percent": f"bad-{each:g} %" for each in thresholds}


_ROAD = {"epe_px": "EPE px", "d1_percent": "D1 %", **_bad(1, 2, 3)}
_ERRORS = {"mae_px": "MAE px", "rmse_px": "RMSE px"}
_COLUMNS = {
    "booster": _bad(2, 4, 6, 8) | _ERRORS,
    "middlebury": _bad(0.5, 1, 2, 4) | _ERRORS | {"d1_percent": "D1 %"},
    "plain": _ROAD | _bad(4, 6, 8) | {"rmse_px": "RMSE px"},
}
_HOLES = {
    "density_percent": "density %",
    "epe_estimated_px": "EPE px, estimated only",
    "d1_estimated_percent": "D1 %, estimated only",
    "d1_unfilled_percent": "D1 %, holes as 0",
}
_DEPTH = {
    "depth_abs_rel": "abs. rel.",
    **{f"depth_delta_{ratio}_percent": f"within {ratio} x %" for ratio in (1.05, 1.15, 1.25)},
    "depth_mae_m": "MAE m",
    "depth_rmse_m": "RMSE m",
}
_LAYOUT_NAMES = {
    "kitti2012": "KITTI 2012",
    "kitti2015": "KITTI 2015",
    "drivingstereo": "DrivingStereo",
    "middlebury": "Middlebury",
    "booster": "Booster",
    "stereorig": "Drive labels",
    "plain": "Ground truth",
}


class Table(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the others hold numbers


class Section(NamedTuple):
    """The methods on one subset at one size."""

    title: str
    scores: list[Scores]
    tables: list[Table]


def sections(evaluation: Evaluation) -> list[Section]:
    groups = (list(group) for _, group in groupby(evaluation.scores, lambda each: (id(each.plan), each.size)))
    return [Section(_title(group[0]), group, list(_tables(group, evaluation.settings))) for group in groups]


def _title(scores: Scores) -> str:
    dataset, count = scores.plan.dataset, len(scores.frames)
    size = ", at quarter size" * (scores.size == "quarter")
    return f"{_LAYOUT_NAMES[dataset.layout]}, {dataset.subset}{size}: {count:,} frame{'s' * (count != 1)}"


def _tables(group: Sequence[Scores], settings: EvaluationSettings) -> Iterator[Table]:
    plan = group[0].plan
    has_holes = any(each.regions["all"]["density_percent"] < 100 for each in group)
    how = [
        *[f"aligned by {settings.alignment.replace('-', ' and ')}"] * bool(settings.monocular),
        *["holes filled" if settings.fill else "holes as 0"] * has_holes,
        *["mean over frames"] * (settings.average == "frames"),
    ]
    yield _by_region(", ".join(["Disparity", *how]), _COLUMNS.get(plan.dataset.layout, _ROAD), group)
    if settings.monocular:
        yield _by_region("Depth", _DEPTH, group)
    if has_holes:
        rows = [[each.method, *(_number(each.regions["all"].get(key)) for key in _HOLES)] for each in group]
        yield Table("Holes", ["method", *_HOLES.values()], rows)
    if on_the_road(plan, settings) and group[0].gd_percent is not None:
        depths_m = range(8, 81, 8)
        rows = [
            [each.method, _number(each.gd_percent), *(_number(each.ard_percent.get(k), 2) for k in depths_m)]
            for each in group
        ]
        yield Table("GD, and ARD by depth, in %", ["method", "GD", *(f"{k} m" for k in depths_m)], rows)
    if group[0].mr_percent:
        rows = [
            [each.method, *(_number(each.mr_percent.get(name), 2) for name in CATEGORIES)] for each in group
        ]
        yield Table("MR by category, in %", ["method", *CATEGORIES], rows)


def _by_region(caption: str, columns: dict[str, str], group: Sequence[Scores]) -> Table:
    columns = {key: heading for key, heading in columns.items() if key in group[0].regions["all"]}
    rows = [
        [_region_text(region), each.method, f"{each.regions[region]['pixels']:,}"]
        + [_number(each.regions[region].get(key)) for key in columns]
        for region in group[0].regions
        if not region.startswith("non_occluded_material")  # in the JSON and the CSV; no benchmark shows them
        for each in group
    ]
    return Table(caption, ["region", "method", "pixels", *columns.values()], rows, 2)


def _region_text(region: str) -> str:
    special = {"material_other": "materials 0, 1", "material_tom": "materials 2, 3"}
    return special.get(region) or region.replace("non_occluded", "non-occluded").replace("_", " ")


def _number(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def text_lines(evaluation: Evaluation) -> Iterator[str]:
    for section in sections(evaluation):
        yield section.title
        for table in section.tables:
            yield from ("", f"  {table.caption}")
            rows = [table.headings, *table.rows]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            for row in rows:
                cells = (
                    cell.ljust(width) if at < table.text_columns else cell.rjust(width)
                    for at, (cell, width) in enumerate(zip(row, widths, strict=True))
                )
                yield "  " + "  ".join(cells)
        yield ""
    yield from (f"Note: {note}" for note in evaluation.notes)


def scores_csv(evaluation: Evaluation) -> str:
    """A row for each method, subset, size and region. GD, MR and ARD stand in the rows of all pixels."""
    rows = []
    for scores in evaluation.scores:
        overall: dict[str, object] = {"gd_percent": scores.gd_percent}
        overall |= {f"mr_{name}_percent": value for name, value in scores.mr_percent.items()}
        overall |= {f"ard_{depth_m}_m_percent": value for depth_m, value in scores.ard_percent.items()}
        for region, figures in scores.regions.items():
            names = {**_names(scores), "region": region, "frames": len(scores.frames)}
            rows.append({**names, **figures, **(overall if region == "all" else {})})
    return _csv(list(dict.fromkeys(key for row in rows for key in row)), rows)


def frames_csv(evaluation: Evaluation) -> str:
    figures = FrameScore._fields[1:]
    rows = (
        {**_names(scores), "frame": scores.frame_name(frame), **dict(zip(figures, frame[1:], strict=True))}
        for scores in evaluation.scores
        for frame in scores.frames
    )
    return _csv(["method", "subset", "size", "frame", *figures], rows)


def _names(scores: Scores) -> dict[str, object]:
    return {"method": scores.method, "subset": scores.plan.dataset.subset, "size": scores.size}


def _csv(columns: Sequence[str], rows: Iterable[dict[str, object]]) -> str:
    writer = csv.DictWriter(text := io.StringIO(), columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run a name that begins as a formula does."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )
