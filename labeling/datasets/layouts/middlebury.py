"""Middlebury 2014, in the evaluation's packaging and the scenes' own. A root is one scene's folder."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from foundation.errors import InputError
from labeling.datasets.dataset import Dataset, Frame, Geometry
from labeling.datasets.disparity_files import encode_disparity
from labeling.datasets.folders import Entries, entries, named
from labeling.datasets.writing.labels import Files, Scene, Split
from rig.sources.contents import parsing_text
from rig.sources.images.png import encode_png

NAME = "middlebury"
_VARIANT = re.compile(r"(.+)-(perfect|imperfect)")
_LARGEST_CALIBRATION_BYTES = 2**16
_OCCLUDED, _VISIBLE = 128, 255


def is_root(folder: Path, listed: Entries) -> bool:
    return "disp0gt.pfm" in listed or (
        "calib.txt" in listed and bool({"disp0.pfm", "im0.png"} & listed.keys())
    )


def read(root: Path) -> Iterator[Dataset]:
    # In the evaluation's packaging, disp0.pfm is what its scripts call a method's result.
    evaluated = re.fullmatch("(training|test)[qhf]", root.parent.name.lower())
    files = named(
        entries(root),
        left=("im0.png",),
        right=("im1.png",),
        disparity=("disp0gt.pfm",) if evaluated else ("disp0gt.pfm", "disp0.pfm"),
        right_disparity=("disp1gt.pfm",) if evaluated else ("disp1gt.pfm", "disp1.pfm"),
        non_occluded=("mask0nocc.png",),
        calibration=("calib.txt",),
    )
    scene, subset = (
        found.groups() if (found := _VARIANT.fullmatch(root.name)) else (root.name, root.parent.name)
    )
    notes = [
        f"Errors are in {size}-size pixels. Middlebury's own tables use full-size ones: their bad-2 is {ours}."
        for letter, size, ours in (("q", "quarter", "bad-0.5"), ("h", "half", "bad-1"))
        if evaluated and evaluated[0].endswith(letter)
    ]
    yield Dataset(
        NAME, subset, root.parent, [Frame(scene, "", files, read_geometry=_geometry)], notes=tuple(notes)
    )


def _geometry(path: Path) -> Geometry:
    with parsing_text(path, "Middlebury's calibration", _LARGEST_CALIBRATION_BYTES) as text:
        lines = [line.partition("=") for line in text.splitlines()]

        def numbers(key: str, count: int) -> list[float]:
            given = {value.strip() for name, _, value in lines if name.strip().lower() == key}
            if len(given) != 1:
                raise InputError(f"It gives {key} twice." if given else f"It has no line {key}=.")
            try:
                values = [float(word) for word in re.sub(r"[\[\];]", " ", min(given)).split()]
            except ValueError:
                values = []
            if len(values) != count or not all(map(math.isfinite, values)):
                raise InputError(f"It gives {key} as {min(given)[:60]!r}, which is not {count} number(s).")
            return values

        (baseline_mm,), (offset_px,), (width,) = (numbers(key, 1) for key in ("baseline", "doffs", "width"))
        return Geometry(numbers("cam0", 9)[0], baseline_mm / 1000, offset_px, round(width))


def scene_folder(name: str, scene: Scene, split: Split | None) -> str:
    return f"{'test' if split == 'test' else 'training'}F/{name}"


def scene_files(scene: Scene) -> Files:
    """The layout has room for one lighting, which is the first."""
    if scene.pair.is_unbalanced:
        raise InputError("Middlebury's layout has no unbalanced pairs. Write Booster's.")
    left, right = next(iter(scene.images))
    views = (
        (left, scene.disparity, scene.non_occluded),
        (right, scene.right_disparity, scene.right_non_occluded),
    )
    for number, (image, disparity, non_occluded) in enumerate(views):
        yield f"im{number}.png", encode_png(image)
        if disparity is not None:
            yield f"disp{number}GT.pfm", encode_disparity(disparity, ".pfm")
        if disparity is not None and non_occluded is not None:
            mask = np.where(non_occluded, _VISIBLE, _OCCLUDED) * np.isfinite(disparity)
            yield f"mask{number}nocc.png", encode_png(mask.astype(np.uint8))
    yield "calib.txt", _calibration_text(scene).encode()


def _calibration_text(scene: Scene) -> str:
    pair = scene.pair
    width, height = pair.left.size_px
    known = np.empty(0) if scene.disparity is None else scene.disparity[np.isfinite(scene.disparity)]
    least, most = (math.floor(known.min()), math.ceil(known.max())) if known.size else (0, width - 1)
    cam0, cam1 = (
        "; ".join(" ".join(f"{value:.10g}" for value in row) for row in view.K) for view in pair.views
    )
    # In the published order, as the evaluation kit reads by position.
    return (
        f"cam0=[{cam0}]\ncam1=[{cam1}]\ndoffs={pair.disparity_offset_px:.10g}\n"
        f"baseline={pair.baseline_m * 1000:.10g}\nwidth={width}\nheight={height}\nndisp={most + 1}\n"
        f"isint=0\nvmin={least}\nvmax={most}\ndyavg=0\ndymax=0\n"
    )
