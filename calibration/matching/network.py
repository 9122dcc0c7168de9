"""A user's own networks, from ONNX files: feeding them images, and a stereo one in the matcher's place."""

import os
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np

from calibration.matching.pairs import Match, at_one_size, check_range, eight_bits
from foundation.arrays import Floats32, Pixels
from foundation.errors import InputError

Size = tuple[int, int]
"""Height and width."""
SCALINGS = {
    "0-255": (0.0, 1.0),
    "0-1": (0.0, 255.0),
    "signed": (127.5, 127.5),
    "imagenet": (255 * np.array([0.485, 0.456, 0.406]), 255 * np.array([0.229, 0.224, 0.225])),
}
"""What to subtract from RGB values of 0 to 255, and what to divide them by. A file does not tell."""
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
_PROVIDERS = "CUDAExecutionProvider", "CPUExecutionProvider"
_GREY = np.array([[0.299, 0.587, 0.114]], np.float32)
STRIDE = 32  # of the coarsest features in RAFT-Stereo and its descendants
_SLACK_PX = 1  # a network gives the sky as slightly below zero


class ImageNetwork:
    """What networks that take one image, or a pair, have in common: how the images get into them."""

    _IMAGES: ClassVar[int]
    _WANTED_INPUTS: ClassVar[str]

    def __init__(self, path: str | PathLike[str], scaling: str, threads: int | None = None) -> None:
        if scaling not in SCALINGS:
            raise InputError(f"There is no input scaling {scaling!r}. Choose from {', '.join(SCALINGS)}.")
        self.path, self._scaling = Path(path), scaling
        self._session = open_session(self.path, threads)
        # Some exports list the right image first.
        self._inputs = sorted(self._session.get_inputs(), key=lambda given: _is_right(given.name))
        self._channels_first, self._channels, self._fixed_size = self._layout()

    def _infer(self, images: Sequence[Pixels], size: Size) -> tuple[dict[str, Any], Size, Size]:
        """The outputs by name, the size that the images were given, and that size with their padding.

        They are brought to `size` along the axes that the network leaves free.
        """
        sides = list(zip(self._fixed_size, size, strict=True))
        height, width = (fixed or own for fixed, own in sides)
        padding = [0 if fixed else -own % STRIDE for fixed, own in sides]
        outputs = self._run([self._tensor(image, height, width, padding) for image in images])
        return outputs, (height, width), (height + padding[0], width + padding[1])

    def _layout(self) -> tuple[bool, int, list[int]]:
        """Whether channels come first, how many an image has, and the height and width, or 0 where free."""
        inputs = self._inputs
        shapes = [[side if isinstance(side, int) and side > 0 else 0 for side in i.shape] for i in inputs]
        usable = (
            len(inputs) in (1, self._IMAGES)
            and shapes[0] == shapes[-1]
            and len(shapes[0]) == 4
            and shapes[0][0] <= 1
        )
        if usable and all(given.type in _TYPES for given in inputs):
            _, *sides = shapes[0]
            images = self._IMAGES // len(inputs)
            if sides[0] in (images, 3 * images):
                return True, sides[0] // images, sides[1:]
            if sides[2] in (images, 3 * images):
                return False, sides[2] // images, sides[:2]
            if not sides[0]:  # every axis was left free
                return True, 3, sides[1:]
        raise InputError(
            f"{self.path} takes {'; '.join(f'{i.name}, {i.type} {i.shape}' for i in inputs) or 'nothing'}. "
            f"Export it with {self._WANTED_INPUTS}."
        )

    def _tensor(self, image: Pixels, height: int, width: int, padding: list[int]) -> Floats32:
        image = eight_bits(image)
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.shape[2:] > (1,) else cv2.COLOR_GRAY2RGB)
        shrinks = width * height < rgb.shape[0] * rgb.shape[1]
        rgb = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
        rgb = cv2.copyMakeBorder(rgb, 0, padding[0], 0, padding[1], cv2.BORDER_REPLICATE)
        offset, divisor = SCALINGS["0-255" if self._inputs[0].type == "tensor(uint8)" else self._scaling]
        values = np.array(cv2.split(rgb), np.float32)  # in planes, as arithmetic across channels is slow
        values -= np.reshape(offset, (-1, 1, 1)).astype(np.float32)
        values /= np.reshape(divisor, (-1, 1, 1)).astype(np.float32)
        if self._channels == 1:
            values = np.tensordot(_GREY, values, 1)
        return (values if self._channels_first else values.transpose(1, 2, 0))[None]

    def _run(self, tensors: list[Floats32]) -> dict[str, Any]:
        if len(self._inputs) == 1:
            tensors = [np.concatenate(tensors, 1 if self._channels_first else 3)]
        feed = {
            given.name: np.ascontiguousarray(tensor, _TYPES[given.type])
            for given, tensor in zip(self._inputs, tensors, strict=True)
        }
        names = [output.name for output in self._session.get_outputs()]
        try:
            return dict(zip(names, self._session.run(names, feed), strict=True))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(
                f"{self.path} failed on an input of shape {tensors[0].shape}: {_first_line(error)} "
                "Export it for a fixed size, and images will be resized to that."
            ) from None


class StereoNetwork(ImageNetwork):
    """Load once, and `match` from any number of threads."""

    _IMAGES = 2
    _WANTED_INPUTS = "two image inputs of 1 x 3 x height x width, or with one of six channels"

    def __init__(self, path: str | PathLike[str], scaling: str = "0-255", threads: int | None = None) -> None:
        super().__init__(path, scaling, threads)

    def match(
        self, left: Pixels, right: Pixels, max_disparity: float | None = None, min_disparity: float = 0
    ) -> Match:
        """As `stereo.match`. The range cannot steer a network: what falls outside it is unknown."""
        pair = at_one_size(left, right)
        check_range(min_disparity, max_disparity, left.shape[1])
        outputs, (height, width), padded = self._infer(pair, (pair[0].shape[0], pair[0].shape[1]))
        disparity, confidence = self._maps(outputs, padded)
        found = Match(disparity[:height, :width], confidence[:height, :width]).enlarged(left.shape)
        highest = left.shape[1] if max_disparity is None else max_disparity
        known = (found.disparity >= min_disparity - _SLACK_PX) & (found.disparity <= highest + _SLACK_PX)
        return Match(
            np.where(known, found.disparity.clip(min_disparity, highest), np.float32(np.nan)),
            np.fmin(np.fmax(found.confidence, 0), 1) * known,
        )

    def _maps(self, outputs: dict[str, Any], size: Size) -> tuple[Floats32, Floats32]:
        """Disparity and confidence at the input's size."""
        maps = {name: plane for name, output in outputs.items() if (plane := _plane(output)) is not None}
        trust = next((plane for name, plane in maps.items() if "conf" in name.lower()), None)
        planes = [plane for name, plane in maps.items() if not re.search("conf|occ|mask", name.lower())]
        if not planes:
            raise InputError(
                f"{self.path} gives {'; '.join(f'{n} of shape {np.shape(o)}' for n, o in outputs.items())}. "
                "Export it with a disparity output of 1 x 1 x height x width."
            )
        # Iterative networks list their best guess last, and may list a coarse one too.
        disparity = max(reversed(planes), key=np.size)
        if (disparity < 0).sum() > (disparity > 0).sum():  # RAFT-Stereo gives flow, which points left
            disparity = -disparity
        trust = np.ones(size, np.float32) if trust is None else trust
        trust = np.asarray(cv2.resize(trust, disparity.shape[::-1]), np.float32)
        found = Match(disparity, trust).enlarged(size)
        return found.disparity, found.confidence


def open_session(path: Path, threads: int | None) -> Any:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a network saved as ONNX.")
    # The official builds report their use to Microsoft unless this is set before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or 0, 4
    providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
    try:
        return onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:
        raise InputError(
            f"{path} cannot be loaded as an ONNX model: {_first_line(error)} "
            "Export it with torch.onnx.export, and keep any file of weights beside it."
        ) from None


def _is_right(name: str) -> bool:
    return "right" in name.lower() or re.search(r"(^|_)r$|[a-z_]R$", name) is not None


def _plane(output: Any) -> Floats32 | None:
    """An output as one map. Of a flow's two channels the first is horizontal."""
    if not isinstance(output, np.ndarray) or output.dtype.kind != "f":
        return None
    values = output.squeeze()
    if values.ndim == 3 and 2 in (values.shape[0], values.shape[2]):
        values = values[0] if values.shape[0] == 2 else values[..., 0]
    return np.ascontiguousarray(values, np.float32) if values.ndim == 2 and values.size else None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][-300:].rstrip(". ") + "."
