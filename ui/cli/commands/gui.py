"""`stereorig gui`, which is also what `stereorig` alone does."""

from typing import Annotated

import typer


def gui(
    source: Annotated[
        list[str] | None, typer.Argument(metavar="[RIG.toml | SOURCE...]", help="What to open.")
    ] = None,
) -> None:
    """Open the window. `stereorig` alone does the same."""
    from ui.desktop.start_up import run_window

    run_window(source or [])


def window_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        gui()
