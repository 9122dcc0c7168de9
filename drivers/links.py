"""UDP sockets and serial ports: where a device's bytes come from, with the host time of their arrival."""

import errno
import socket
import struct
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple, Protocol

import serial

from foundation.errors import DeviceError

# Linux's numbers; the socket module does not name them.
SO_RCVBUFFORCE = 33
SO_TIMESTAMPNS = 35
WANTED_BUFFER_BYTES = 16 << 20  # about four seconds of an HDL-64E
MOST_DATAGRAMS_AT_ONCE = 4096
_TIMESPEC = struct.Struct("@ll")


class Arrivals(NamedTuple):
    payloads: list[bytes]
    host_ns: list[int]  # monotonic


class Link(Protocol):
    def receive(self) -> Arrivals:
        """All that has come since the last call. It never waits."""

    def close(self) -> None: ...


class UdpLink:
    """Datagrams of one sender, stamped by the kernel, so that a busy recorder does not shift their times."""

    def __init__(
        self, device: str, address: str, port: int, sender: str | None = None, sizes: Collection[int] = ()
    ) -> None:
        """With no `sender`, it is whoever first sends a datagram of one of the `sizes`."""
        self.sender, self._sizes = sender, sizes
        self.strangers: set[str] = set()
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED_BUFFER_BYTES)
        with suppress(PermissionError):  # only a privileged process may pass net.core.rmem_max
            self._socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, WANTED_BUFFER_BYTES)
        try:
            self._socket.bind((address, port))
        except OSError as error:
            self._socket.close()
            raise DeviceError(_bind_failure(device, address, port, error)) from error
        self.port: int = self._socket.getsockname()[1]
        self.buffer_bytes = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
        self._wall_ahead_ns = _wall_ahead_ns()

    def receive(self) -> Arrivals:
        payloads, wall_ns = [], []
        receive, space = self._socket.recvmsg, socket.CMSG_SPACE(_TIMESPEC.size)
        started_ns = time.monotonic_ns()
        with suppress(BlockingIOError):
            for _ in range(MOST_DATAGRAMS_AT_ONCE):
                payload, ancillary, _, (sender, _) = receive(2048, space)
                if self.sender is None and len(payload) in self._sizes:
                    self.sender = sender
                if self.sender not in (None, sender):
                    self.strangers.add(sender)
                    continue
                seconds, nanoseconds = _TIMESPEC.unpack(ancillary[0][2])
                payloads.append(payload)
                wall_ns.append(seconds * 1_000_000_000 + nanoseconds)
        host_ns = to_monotonic(wall_ns, self._wall_ahead_ns, ahead_ns := _wall_ahead_ns(), started_ns)
        self._wall_ahead_ns = ahead_ns
        return Arrivals(payloads, host_ns)

    def close(self) -> None:
        self._socket.close()


def to_monotonic(wall_ns: list[int], ahead_before_ns: int, ahead_now_ns: int, now_ns: int) -> list[int]:
    """The kernel stamps with the wall clock. If that has just stepped, each stamp is from one side of the step."""
    if abs(ahead_now_ns - ahead_before_ns) < 1_000_000:
        return [stamp - ahead_now_ns for stamp in wall_ns]
    return [min(t - ahead_before_ns, t - ahead_now_ns, key=lambda host: abs(host - now_ns)) for t in wall_ns]


def _wall_ahead_ns() -> int:
    # A thread switch between the two readings only lowers the difference.
    return max(time.time_ns() - time.monotonic_ns() for _ in range(3))


def _bind_failure(device: str, address: str, port: int, error: OSError) -> str:
    if error.errno == errno.EADDRINUSE:
        return (
            f"{device}: UDP port {port} is already in use. Close the program that has it "
            f"(`ss -ulpn sport = {port}` names it), or change the port."
        )
    return (
        f"{device}: cannot listen on {address}:{port} ({error.strerror}). "
        "Use an address of this computer, or 0.0.0.0 for all of them."
    )


class SerialLink:
    """A serial port at 8N1. Bytes are stamped when read, as the port keeps no times."""

    def __init__(self, device: str, port: str, baud: int) -> None:
        self._name = f"{device}: serial port {port}"
        try:
            self._port = serial.Serial(port, baud, timeout=0, exclusive=True)
        except serial.SerialException as error:
            remedy = {
                errno.ENOENT: "does not exist. Plug the adapter in; /dev/serial/by-id lists the ports",
                errno.EACCES: "may not be opened by you. Join the group that owns it (often dialout)",
                errno.EAGAIN: "is in use by another program. Close that program",
                errno.EBUSY: "is in use by another program. Close that program",
            }.get(error.errno or 0, f"cannot be used as a serial port ({error})")
            raise DeviceError(f"{self._name} {remedy}.") from error

    def receive(self) -> Arrivals:
        pieces: list[bytes] = []
        try:
            while len(pieces) < 64 and (piece := self._port.read(4096)):
                pieces.append(piece)
        except OSError as error:
            if not pieces:
                raise DeviceError(f"{self._name} was unplugged. Plug it in again.") from error
        return Arrivals([b"".join(pieces)], [time.monotonic_ns()]) if pieces else Arrivals([], [])

    def close(self) -> None:
        self._port.close()
