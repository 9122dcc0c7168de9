"""Whole captures of the simulated lab at a tenth of its size, with each fault: python benchmarks/capture_faults.py

A fault of a projector begins among the textures. The capture is then resumed without it.
"""

import re
import tempfile
from pathlib import Path

import stereorig
from foundation.errors import DeviceError
from rig.settings.rig_file import Rig, parse_rig
from rig.simulation.virtual import DEFAULT_START

EXAMPLE = Path(__file__).parent.parent / "examples/simulated-lab.toml"
TEXTURES, SEEDS = 5, 3
FAULTS = {
    "frozen": ["top", "upper_right"],
    "wrong-screen": ["low"],
    "swapped": ["left_side"],
    "unplugged": ["upper_left"],
}


def small_lab(fault: str = "", seed: int = 0) -> Rig:
    text = re.sub(r"(width|height) = (\d+)", lambda m: f"{m[1]} = {int(m[2]) // 20 * 2}", EXAMPLE.read_text())
    text = text.replace('scene = "lab"', f'scene = "lab"\nseed = {seed}\nfaults = [{fault}]')
    return parse_rig(text.replace("textures = 20", f"textures = {TEXTURES}"), EXAMPLE)


def capture(rig: Rig, out: Path) -> str:
    """With no check after painting, so that a movement has to be seen under other light."""
    try:
        with stereorig.open_capture(rig, out) as session:
            if not session.painted:
                session.shoot_passive("lamp")
                session.begin_painting()
            session.shoot_textures()
            return "complete" if session.complete else " ".join(session.moved)
    except DeviceError as error:
        return str(error).partition(". ")[0]


def textured_times_s(out: Path) -> list[float]:
    recording = stereorig.open_recording(out)
    times_ns = recording.table.times_ns[list(stereorig.scene_shots(recording).textured)]
    return [each / 1e9 - DEFAULT_START.timestamp() for each in times_ns]


with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    for seed in range(SEEDS):
        print(f"seed {seed}:", capture(small_lab(seed=seed), folder / f"sound {seed}"))
        print(
            "  nudged:", capture(small_lab('{kind = "nudged"}', seed), folder / f"nudged {seed}"), flush=True
        )
    start_s = textured_times_s(folder / "sound 0")[2] + 0.05
    for kind, names in FAULTS.items():
        for name in names:
            out = folder / f"{kind} {name}"
            ending = capture(small_lab(f'{{kind = "{kind}", sensor = "{name}", start_s = {start_s}}}'), out)
            print(f"{kind} {name}: {ending}; {len(textured_times_s(out))} textures kept", flush=True)
            if name == "top":
                print("  resumed:", capture(small_lab(), out), flush=True)
