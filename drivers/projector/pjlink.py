"""A projector's power and shutter, by PJLink class 1."""

import hashlib
import socket
from dataclasses import dataclass, field

from foundation.errors import DeviceError

PORT = 4352
_LONGEST_LINE = 136
_POWER = {"0": "off", "1": "on", "2": "cooling", "3": "warming"}
_PARTS = "fan", "lamp", "temperature", "cover", "filter", "other"
_ERRORS = {
    "ERR1": "does not know the command {}",
    "ERR2": "does not accept {}",
    "ERR3": "cannot do {} now, as while it warms up or cools down",
    "ERR4": "reports a fault of its own on {}",
}


@dataclass(frozen=True)
class PjLink:
    """Each command has a connection of its own, since projectors close idle ones."""

    name: str
    address: str
    port: int = PORT
    password: str | None = field(default=None, repr=False)
    timeout_s: float = 5.0

    def power(self) -> str:
        """off, on, cooling or warming."""
        answer = self._command("POWR", "?")
        if answer not in _POWER:
            raise self._error(f"gave {answer!r} as its power state. Is it a PJLink projector?")
        return _POWER[answer]

    def switch(self, on: bool) -> None:
        self._command("POWR", str(int(on)))

    def shutter(self, closed: bool) -> None:
        """Some models mute only picture and sound together, and others only the picture."""
        try:
            self._command("AVMT", f"3{closed:d}")
        except _Unaccepted:
            self._command("AVMT", f"1{closed:d}")

    def troubles(self) -> list[str]:
        try:
            levels = zip(_PARTS, self._command("ERST", "?"), strict=False)
        except _Unaccepted:  # its health is no reason to stop a capture
            return []
        return [f"{part} {'warning' if level == '1' else 'error'}" for part, level in levels if level != "0"]

    def _command(self, command: str, parameter: str) -> str:
        try:
            with socket.create_connection((self.address, self.port), self.timeout_s) as link:
                link.sendall(f"{self._proof(_line(link))}%1{command} {parameter}\r".encode())
                reply = _line(link).upper()
        except OSError as error:
            raise self._error(
                f"does not answer PJLink ({error.strerror or error}). Check its address, and that its "
                "standby mode leaves the network on."
            ) from None
        if reply == "PJLINK ERRA":
            raise self._error("refuses the password. Check `pjlink_password_file`.")
        head, _, answer = reply.partition("=")
        if head != f"%1{command}":
            raise self._error(f"answered {command} with {reply!r}. Is it a PJLink projector?")
        if answer in _ERRORS:
            error_text = str(self._error(_ERRORS[answer].format(f"{command} {parameter}") + "."))
            raise _Unaccepted(error_text) if answer in ("ERR1", "ERR2") else DeviceError(error_text)
        return answer

    def _proof(self, greeting: str) -> str:
        match greeting.split():
            case [word, "0"] if word.upper() == "PJLINK":
                return ""
            case [word, "1", challenge] if word.upper() == "PJLINK":
                if self.password is None:
                    raise self._error("wants a password. Give `pjlink_password_file`.")
                return hashlib.md5((challenge + self.password).encode(), usedforsecurity=False).hexdigest()
        raise self._error(f"greeted with {greeting!r}. Is it a PJLink projector?")

    def _error(self, text: str) -> DeviceError:
        return DeviceError(f"Projector {self.name} at {self.address}:{self.port} {text}")


class _Unaccepted(DeviceError):
    pass


def _line(link: socket.socket) -> str:
    line = b""
    while len(line) < _LONGEST_LINE and (byte := link.recv(1)) not in (b"", b"\r"):
        line += byte
    return line.decode("ascii", "replace").strip()
