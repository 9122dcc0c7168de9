"""`stereorig board`."""

from pathlib import Path
from typing import Annotated

import typer

from ui.cli.console import AsJson, Overwrite, show


def board(
    text: Annotated[
        str,
        typer.Argument(
            metavar="BOARD",
            help="chessboard:9x6:25mm, charuco:8x11:24mm:18mm:4X4_1000, aprilgrid:6x6:88mm:0.3, "
            "circles:5x6:10mm, acircles:4x11:10mm, or a Kalibr target file.",
        ),
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT.pdf", help="The file to write.")],
    paper: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE",
            help="A4 to A0, letter, tabloid, or fit for a page of the board's own size. "
            "Default: the smallest A size that holds it.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a calibration board to scale, for printing."""
    from calibration.boards.printing import OWN_SIZE, print_board

    result = print_board(text, out, paper, overwrite)
    summary = {
        "output": str(out),
        "board": str(result.board),
        "paper": result.paper,
        "page_mm": result.page_mm,
        "pattern_mm": result.pattern_mm,
    }
    page = "a page of its own size" if result.paper == OWN_SIZE else result.paper
    lines = [
        f"Wrote {result.board} to {out}, on {page} ({result.page_mm[0]:g} x {result.page_mm[1]:g} mm).",
        "Print it at 100 %, not fitted to the page, and fix it to something flat.",
        f"The pattern should measure {result.pattern_mm[0]:g} x {result.pattern_mm[1]:g} mm. "
        "If it does not, calibrate with the size that you measure.",
    ]
    show(as_json, summary, lines)
