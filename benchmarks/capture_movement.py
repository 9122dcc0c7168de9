"""How small a movement a capture notices in the simulated lab, and that it notices none where there is none.

python benchmarks/capture_movement.py [WIDTH]
"""

import sys
from dataclasses import replace

from drivers.projector.patterns import WHITE
from foundation.arrays import Pixels
from rig.capture.judging.movement import movement_between
from rig.recordings.pixels import to_grey
from rig.simulation.world.casting.projection import LitView
from rig.simulation.world.casting.sensor import raw_frame
from rig.simulation.world.lab import LIGHTINGS, Arrangement, make_lab

width = int(sys.argv[1]) if sys.argv[1:] else 1028
lab = make_lab({"left": (width, width * 3 // 8 * 2)}, {f"p{place}": (640, 360) for place in range(6)})
focal_px = lab.calibration.cameras["left"].K[0, 0]
painted = Arrangement(painted=True)
CASES = {
    "nothing": painted,
    "rig turned by 0.5 px": replace(painted, rig_turn_rad=(0, 0.5 / focal_px, 0)),
    "rig rolled by 0.5 px at the sides": replace(painted, rig_turn_rad=(0, 0, 1 / width)),
    "rig slid by 0.5 px at 0.9 m": replace(painted, rig_shift_m=(0, 0.45 / focal_px, 0)),
    "rig turned by 40 px": replace(painted, rig_turn_rad=(40 / focal_px, 0, 0)),
    "box slid by 0.5 px at 0.9 m": replace(painted, object_shift_m=(0.45 / focal_px, 0, 0)),
    "box slid by 2 px at 0.9 m": replace(painted, object_shift_m=(1.8 / focal_px, 0, 0)),
    "box slid by 8 px at 0.9 m": replace(painted, object_shift_m=(7.2 / focal_px, 0, 0)),
}


def grey(view: LitView, lighting: str, seed: int) -> Pixels:
    whites = {name: WHITE.pixels((640, 360)) for name in lab.projectors if lighting == "dark"}
    return to_grey(raw_frame(view.light(LIGHTINGS[lighting], whites), "rggb", 8, 1.0, [seed]), "rggb", 8)


passive = grey(lab.view("left", Arrangement()), "lamp", 0)
for case, arrangement in CASES.items():
    view = lab.view("left", arrangement)
    for lighting, title in (("lamp", "same lamp"), ("window", "other lamp"), ("dark", "projectors")):
        found = movement_between(passive, grey(view, lighting, 1), lighting == "lamp")
        verdict = "RIG" if found.rig_moved else "OBJECT" if found.moved.any() else "still"
        print(
            f"{case:34} {title:11} {verdict:7} rig {found.rig_px or 0:.3f} px (doubt {found.rig_doubt_px:.2f}), "
            f"object {found.object_px:.2f} px in {found.moved.sum()} of {found.followed.sum()} tiles",
            flush=True,
        )
