"""`stereorig calibrate`."""

import typer

app = typer.Typer(help="Calibrate sensors from a source.", no_args_is_help=True, rich_markup_mode=None)
