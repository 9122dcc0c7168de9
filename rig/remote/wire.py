"""Where recorders listen, and how messages cross the socket: JSON, then the bytes of the arrays that it names."""

import json
import socket
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from foundation.folders import private_folder

VERSION = 1
LARGEST_TEXT_BYTES = 4 << 20
Message = tuple[dict[str, Any], dict[str, np.ndarray]]


def socket_path(pid: int) -> Path:
    return private_folder() / f"{pid}.socket"


def send(
    link: socket.socket, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray] | None = None
) -> None:
    arrays = arrays or {}
    text = json.dumps([values, {name: (a.dtype.str, a.shape) for name, a in arrays.items()}]).encode()
    link.sendall(struct.pack("<I", len(text)) + text)
    for array in arrays.values():
        link.sendall(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def receive(link: socket.socket) -> Message:
    """Raises OSError when the other end has gone."""
    (size,) = _read(link, np.empty(1, "<u4"))
    if size > LARGEST_TEXT_BYTES:
        raise ConnectionError("the message is too long")
    values, shapes = json.loads(_read(link, np.empty(size, np.uint8)).tobytes())
    return values, {name: _read(link, np.empty(shape, kind)) for name, (kind, shape) in shapes.items()}


def _read(link: socket.socket, into: np.ndarray) -> np.ndarray:
    rest = into.reshape(-1).view(np.uint8).data
    while rest:
        if not (count := link.recv_into(rest)):
            raise ConnectionError("the other end has gone")
        rest = rest[count:]
    return into
