"""Weights on disk: ONNX for use, and NumPy arrays for checkpoints. Neither can hold code. Imports torch."""

import io
import json
import warnings
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor, nn

from foundation.errors import InputError
from foundation.outputs import new_file

_LARGEST_BYTES = 200_000_000
_UNREADABLE = (
    ValueError,
    TypeError,
    LookupError,
    RuntimeError,
    EOFError,
    MemoryError,
    zipfile.BadZipFile,
    zlib.error,
)


def export_onnx(
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    axes: Mapping[int, str],
    path: Path,
) -> None:
    """The weights keep their names, so that `load_onnx` finds them again."""
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the newer exporter takes ten times as long
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            content,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: dict(axes) for name in inputs},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(content.getvalue())
    numbers: dict[str, str] = {}
    for node in model.graph.node:
        node.name = node.doc_string = ""  # they hold paths of the machine that trained it
        for names in (node.input, node.output):  # those of values between layers are long, and serve nobody
            names[:] = [numbers.setdefault(n, f"/{len(numbers)}") if n.startswith("/") else n for n in names]
    with new_file(path, overwrite=True) as draft:
        draft.write_bytes(model.SerializeToString())


def load_onnx(network: nn.Module, path: Path) -> None:
    """Into a network of the kind that was exported."""
    wanted, refusal = (
        network.state_dict(),
        f"{path} is not a network that `stereorig train` wrote for this job",
    )
    if path.stat().st_size > _LARGEST_BYTES:
        raise InputError(f"{refusal}: it is far too large.")
    try:
        graph = onnx.load(path, "protobuf", load_external_data=False).graph
        found = {
            each.name: onnx.numpy_helper.to_array(each)
            for each in graph.initializer
            if not each.external_data
        }
    except DecodeError, ValueError, TypeError:
        raise InputError(f"{refusal}: it is not ONNX.") from None
    # The exporter stores equal weights once, as it does those that are still zero.
    found |= {
        n.output[0]: found[n.input[0]] for n in graph.node if n.op_type == "Identity" and n.input[0] in found
    }
    for name, weight in wanted.items():
        if name not in found or found[name].shape != weight.shape or found[name].dtype.kind != "f":
            raise InputError(f"{refusal}: it has no weight {name} of shape {tuple(weight.shape)}.")
    network.load_state_dict({name: torch.from_numpy(found[name].copy()) for name in wanted})


def save_checkpoint(
    path: Path, network: nn.Module, optimizer: torch.optim.Optimizer, facts: Mapping[str, Any]
) -> None:
    tensors = {f"weights/{name}": each for name, each in network.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": each for name, each in state.items()}
    arrays: dict[str, Any] = {name: each.detach().cpu().numpy() for name, each in tensors.items()}
    with new_file(path, overwrite=True) as draft:
        np.savez(draft, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)


def load_checkpoint(path: Path, network: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    """Returns the facts."""
    weights: dict[str, Tensor] = {}
    states: dict[int, dict[str, Tensor]] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > _LARGEST_BYTES:
                raise ValueError
        with np.load(path, allow_pickle=False) as arrays:
            facts = dict(json.loads(arrays["facts"].tobytes()))
            for key in arrays:
                kind, *names = key.split("/")
                if kind == "weights":
                    weights[names[0]] = torch.from_numpy(arrays[key])
                elif kind == "optimizer":
                    states.setdefault(int(names[0]), {})[names[1]] = torch.from_numpy(arrays[key])
        network.load_state_dict(weights)
        _check_states(states, list(network.parameters()))
        optimizer.load_state_dict({**optimizer.state_dict(), "state": states})
    except _UNREADABLE:
        raise damaged_checkpoint(path) from None
    return facts


def damaged_checkpoint(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or no checkpoint of this job. Pass --overwrite to start afresh.")


def _check_states(states: Mapping[int, Mapping[str, Tensor]], weights: Sequence[nn.Parameter]) -> None:
    """torch does not, and its fused step would run past the end of a short array."""
    for index, state in states.items():
        shapes = {name: each.shape for name, each in state.items()}
        shape = weights[index].shape
        if shapes not in ({"momentum_buffer": shape}, {"step": (), "exp_avg": shape, "exp_avg_sq": shape}):
            raise ValueError
