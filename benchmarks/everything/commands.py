"""The commands. In their words `@` is the input's folder, and `A|B` is A on the small input and B on the large."""

import shutil
import sys
from pathlib import Path

from benchmarks.everything import peers
from benchmarks.everything.rows import BOARD, LAB_BOARD, Given, Row

ROOT = Path(__file__).parents[2]
_UNTIL_PAINTED = """
import os, launch
from ui.desktop.pages.start import StartPage
StartPage.paintEvent = lambda *_: os._exit(0)
launch.main()
"""
_LOOSE = "left=@left/*.png right=@right/*.png"

ROWS = [
    Row("--help", "", ""),
    Row("gui", "", ""),
    Row("demo", "", "out"),
    Row("examples", "", "out"),
    Row("init", "", "vehicle rig.toml"),
    Row("board", "", "charuco:11x7:33mm:24mm:5X5_250 board.pdf"),
    Row("convert", "drive", "@rig.json out --format kitti", grows=False),
    Row("simulate", "drive", "out --width 214 --seed 93 --seconds 0.1|1"),
    Row("check", "vehicle", "@rig.toml", grows=False),
    Row("record", "vehicle", "@rig.toml out --frames 13 --force"),
    Row("projectors", "lab", "@rig.toml --seconds 0.1", grows=False),
    Row("capture", "lab", "@rig.toml out --yes"),
    Row("info", "log", "@recording"),
    Row("info --report", "log", "@recording --report out.html"),
    Row("info --verify", "drive", "@recording --verify", peers.checking),
    Row("info (a bag)", "bag", "@recording"),
    Row("info (a pcap)", "pcap", "@lidar.pcap --laser-table @lidar.yaml"),
    Row("info (KITTI)", "kitti", "@raw/2025_06_02"),
    Row("copy", "drive", "@recording ."),
    Row("repair", "cut", "copy-of-recording"),
    Row("export (KITTI)", "drive", "@recording out --format kitti"),
    Row("export (MCAP)", "drive", "@recording out.mcap --format mcap"),
    Row("calibrate cameras", "board", f"{_LOOSE} --board {BOARD} -o out.json", peers.calibrating),
    Row("calibrate cameras --report", "board", f"@recording --board {BOARD} -o out.json --report out.html"),
    Row(
        "calibrate lidar --board",
        "board",
        f"@recording --board {BOARD} --calibration @cameras.json -o out.json",
    ),
    Row("calibrate lidar", "drive", "@recording --calibration @cameras.json -o out.json"),
    Row("calibrate imu", "log", "@recording --calibration @rig.json --trajectory @poses.txt -o out.json"),
    Row("calibrate joint", "drive", "@recording -o out.json"),
    Row(
        "calibrate projector",
        "codes",
        f"@recording --board {LAB_BOARD} --calibration @cameras.json -o out.json",
    ),
    Row("verify", "drive", "@recording"),
    Row("rectify", "drive", f"{_LOOSE} out --calibration @stereo.yml", peers.rectifying),
    Row("match", "pair", "@left.png @right.png out.png --max-disparity 128", peers.matching_files),
    Row("match --model net", "pair", "@left.png @right.png out.png --max-disparity 128 --model net"),
    Row("label drive", "drive", "@recording out"),
    Row("label scene", "lab", "@recording out"),
    Row("label apply-edits", "scenes", "copy-of-dataset"),
    Row("label export", "scenes", "@dataset out"),
    Row("label categories", "testset", "@set --maps @maps --category-ids ours --subset training -o out"),
    Row("train", "testset", "out --dataset @set --steps 1|10 --batch 2 --crop 224x160"),
    Row("predict", "testset", "@set out --subset training"),
    Row("evaluate", "testset", "@predictions @set", peers.scoring),
    Row("evaluate --report", "testset", "@predictions @set --report out.html"),
]


def command_of(row: Row) -> str:
    return row.name.partition(" (")[0].partition(" --")[0]


def command_line(row: Row, given: Given, scratch: Path) -> list[str]:
    """A command that works in place is given a copy."""
    words = command_of(row).split()
    for word in row.job.split():
        if word.startswith("copy-of-"):
            shutil.copytree(given / word.removeprefix("copy-of-"), scratch / word)
        small, _, large = word.partition("|")
        words.append(given.pick(small, large or small).replace("@", f"{given / ''}/"))
    start = ["-c", _UNTIL_PAINTED] if row.name == "gui" else [str(ROOT / "launch.py")]
    return [sys.executable, *start, *words]
