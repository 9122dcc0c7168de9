"""The networks that come with stereorig, and whether they can be trained here."""

from importlib.util import find_spec
from pathlib import Path

from foundation.errors import InputError
from foundation.installation import install_command

GUIDENET = Path(__file__).parent / "weights" / "guidenet.onnx"
SHARPENER = GUIDENET.with_name("sharpener.onnx")
GUIDENET_RANGE_PX = 192
GUIDENET_LARGEST_PX = GUIDENET_RANGE_PX - 4  # its last candidate
HOW_TO_INSTALL = f"`{install_command('torch', 'onnx')}`"


def can_train() -> bool:
    return all(map(find_spec, ("torch", "onnx")))


def check_can_train() -> None:
    if not can_train():
        raise InputError(f"Training needs torch and onnx. Run {HOW_TO_INSTALL}.")
