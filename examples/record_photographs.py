"""Record photographs through pylon's camera emulator and the Basler driver, as if a pair had taken them.

python examples/record_photographs.py 'left*.jpg' 'right*.jpg' photographs
stereorig calibrate cameras photographs --board chessboard:9x6:25mm -o cal.json
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

import stereorig

CAMERA = """
[sensors.{name}]
kind = "camera"
transport = "emulator"
serial = "0815-000{number}"
pixel_format = "Mono8"
width = {width}
height = {height}
images = "{name}"
"""


def main(left: str, right: str, out: str) -> None:
    photographs = stereorig.open_recording({"left": left, "right": right})
    pairs = [frame_set for frame_set in photographs if frame_set.complete]
    with TemporaryDirectory() as folder:
        rig = '[trigger]\nmode = "software"\n'
        for number, name in enumerate(photographs.cameras):
            # The emulator plays a folder in the order of its names, and gives PNG files back exactly.
            Path(folder, name).mkdir()
            for place, pair in enumerate(pairs):
                cv2.imwrite(f"{folder}/{name}/{place:06d}.png", pair.grey(name))
            height, width = pairs[0].grey(name).shape
            rig += CAMERA.format(name=name, number=number, width=width, height=height)
        Path(folder, "rig.toml").write_text(rig)
        result = stereorig.record(Path(folder, "rig.toml"), out, frames=len(pairs))
    print(f"Recorded {result.status.frame_sets} frame sets to {out}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
