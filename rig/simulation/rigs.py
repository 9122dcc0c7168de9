"""The simulated vehicle's rig file, for when the user names none."""

from pathlib import Path

from rig.settings.editing import RigDraft
from rig.settings.rig_file import Rig, parse_rig, template

FULL_SIZE_PX = 1920, 1200


def simulated_vehicle(
    scene: str = "street", width_px: int = FULL_SIZE_PX[0], seed: int = 0, calibration: Path | None = None
) -> Rig:
    height_px = max(width_px * FULL_SIZE_PX[1] // FULL_SIZE_PX[0] // 2 * 2, 2)
    cameras = "".join(
        f'[sensors.{name}]\nkind = "camera"\ntransport = "gige"\nserial = "{serial}"\n'
        f'pixel_format = "BayerRG8"\nwidth = {width_px}\nheight = {height_px}\n'
        "packet_size = 8192\n\n"
        for name, serial in (("left", 20000001), ("right", 20000002))
    )
    text = (
        (f'calibration = "{calibration.name}"\n\n' if calibration else "")
        + f'[simulation]\nscene = "{scene}"\nseed = {seed}\n\n'
        + '[trigger]\nmode = "lidar-forward"\n\n[exposure]\ntime_us = 1000\n\n'
        + cameras
        + '[sensors.lidar]\nkind = "lidar"\n\n[sensors.imu]\nkind = "imu"\nserial_port = "simulated"\n'
    )
    return parse_rig(text, (calibration.parent if calibration else Path()) / "simulated-vehicle.toml")


def rig_to_try(scene: str) -> Rig:
    """For the window. The board's poses are held long enough to be captured, and smaller images allow more of them."""
    if scene == "lab":
        return _lab_to_try()
    rig = simulated_vehicle(scene, 960 if scene == "board" else FULL_SIZE_PX[0])
    text = (
        rig.text.replace("[simulation]\n", "[simulation]\nhold_s = 1.0\n") if scene == "board" else rig.text
    )
    return parse_rig(text, rig.path)


def _lab_to_try() -> Rig:
    """Small, since every shot is ray-cast while the operator waits."""
    draft = RigDraft(template("lab"))
    draft.set("simulation", value={"scene": "lab", "hold_s": 1.0})
    sizes_px = {"left": (640, 468), "right": (640, 468), "centre": (400, 250)}
    for name, size_px in (sizes_px | dict.fromkeys(draft.sensors("projector"), (320, 180))).items():
        for key, value in zip(("width", "height"), size_px, strict=True):
            draft.set("sensors", name, key, value=value)
    return parse_rig(draft.text, Path("simulated-lab.toml"))
