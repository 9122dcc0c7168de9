"""The `stereorig` command and its subcommands."""

from typing import NoReturn

import typer

from ui.cli.commands import (
    board,
    calibrate,
    calibrate_imu,
    calibrate_joint,
    calibrate_lidar,
    calibrate_projector,
    capture,
    convert,
    evaluate,
    export,
    gui,
    info,
    label,
    label_categories,
    label_scene,
    match,
    record,
    rectify,
    simulate,
    train,
    verify,
)
from ui.cli.help import use_plain_help
from ui.cli.running import run_as_process

# Plain help spares importing rich, which would double the time to answer.
app = typer.Typer(
    help="Record, calibrate, replay and label with a stereo rig, LiDAR and GPS/IMU.",
    callback=gui.window_by_default,
    invoke_without_command=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(gui.gui)
app.command()(simulate.demo)
app.command()(simulate.examples)
app.command()(record.init)
app.command()(record.check)
app.command()(record.record)
app.command()(capture.projectors)
app.command()(capture.capture)
app.command()(simulate.simulate)
app.command()(info.info)
app.command()(info.copy)
app.command()(info.repair)
app.command()(export.export)
app.command()(board.board)
calibrate.app.command("lidar")(calibrate_lidar.calibrate_lidar)
calibrate.app.command("imu")(calibrate_imu.calibrate_imu)
calibrate.app.command("joint")(calibrate_joint.calibrate_joint)
calibrate.app.command("projector")(calibrate_projector.calibrate_projector)
app.add_typer(calibrate.app, name="calibrate")
app.command()(verify.verify)
app.command()(convert.convert)
app.command()(rectify.rectify)
app.command()(match.match)
label.app.command("scene")(label_scene.label_scene)
label.app.command("apply-edits")(label_scene.apply_edits)
label.app.command("export")(label_scene.export_scenes)
label.app.command("categories")(label_categories.label_categories)
app.add_typer(label.app, name="label")
app.command()(train.train)
app.command()(evaluate.predict)
app.command()(evaluate.evaluate)
use_plain_help(app)


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit with its status."""
    run_as_process(app)
