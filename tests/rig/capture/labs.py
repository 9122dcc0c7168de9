"""Small simulated labs."""

from functools import cache

from typer.testing import CliRunner

import stereorig
from rig.settings.rig_file import load_rig
from rig.simulation.devices.projectors import projector_sizes
from rig.simulation.world.lab import make_lab
from ui.cli.app import app


def command(*arguments, status=0):
    """What it prints. In this process, since a new one would load the ray caster again."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def lab_rig(folder, faults=(), projectors=2, keys=None, width=160, textures=4, top=""):
    """`keys` has more lines for the tables of some projectors, which are p1, p2 and so on."""
    text = top + f'[simulation]\nscene = "lab"\nfaults = [{", ".join(faults)}]\n[exposure]\ntime_us = 16667\n'
    text += f'[capture]\nlightings = ["ceiling", "lamp"]\ntextures = {textures}\n'
    for serial, name in enumerate(("left", "right"), start=20000001):
        text += f'[sensors.{name}]\nkind = "camera"\ntransport = "usb"\nserial = "{serial}"\n'
        text += f"width = {width}\nheight = {width * 3 // 4}\n"
    for number in range(1, projectors + 1):
        lines = {"screen": number, "width": 256, "height": 160} | (keys or {}).get(f"p{number}", {})
        text += f'[sensors.p{number}]\nkind = "projector"\n' + "".join(
            f"{k} = {v!r}\n" for k, v in lines.items()
        )
    (folder / "lab.toml").write_text(text.replace("True", "true"))
    return load_rig(folder / "lab.toml")


def fault(kind, sensor=None, **numbers):
    keys = {"kind": kind, **({"sensor": sensor} if sensor else {}), **numbers}
    return "{" + ", ".join(f"{key} = {value!r}" for key, value in keys.items()) + "}"


@cache
def coded_board(session_folder):
    """A folder with four poses of `codes` and the true `cameras.json`, the truth, and the capture's findings."""
    (folder := session_folder / "coded").mkdir()
    rig = lab_rig(folder, width=400, projectors=1)
    lab = make_lab({"left": (400, 300), "right": (400, 300)}, projector_sizes(rig))
    stereorig.save_calibration(lab.calibration, folder / "cameras.json")
    with stereorig.open_capture(rig, folder / "codes", "codes") as capture:
        findings = [each for _ in range(4) for each in capture.shoot_codes().findings]
        assert capture.poses == 4
    return folder, lab, findings
