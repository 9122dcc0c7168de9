"""The recorder's end of the socket. Windows ask and it answers, so one that hangs holds up nothing."""

import os
import socket
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from foundation.errors import StereorigError
from rig.recorder.checks.go_no_go import CheckResult
from rig.recorder.controls import Controls, Status
from rig.recorder.live_rig import LiveRig
from rig.remote import wire
from rig.remote.health import HealthWatch
from rig.remote.previews import describe_rig, pack_preview
from rig.remote.state import Phase, State
from rig.settings.rig_file import Rig

KEPT_EVENTS = 30


class Station:
    """Follows a session through `controls`, and passes a window's orders on to it."""

    def __init__(self, rig: Rig, controls: Controls, headless: bool, out: Path | None = None) -> None:
        self.state = State(str(rig.path.resolve()), headless, rig.simulation is not None, Phase.STARTING)
        self.orders: deque[dict[str, Any]] = deque()  # those for `rig.remote.standby`
        self.windows: set[socket.socket] = set()
        self.exposure_changes: dict[str, Any] = {}
        self.controls = replace(
            controls, on_live=self.on_live, on_check=self.on_check, on_status=self.on_status
        )
        self._theirs = controls
        self._watch: HealthWatch | None = None
        self._lock = threading.Lock()
        self.update(out=str(out.resolve()) if out else "")

    def update(self, **changes: Any) -> None:
        """From the session's thread alone."""
        self.state = replace(self.state, **changes)

    def on_live(self, live: LiveRig) -> None:
        self._watch = HealthWatch(live)
        if self.exposure_changes:
            live.change_exposure(self.exposure_changes)
        self.update(phase=Phase.CHECKING, activity="Checking the rig", findings=[])
        self._theirs.on_live(live)

    def on_check(self, check: CheckResult) -> None:
        self.update(findings=list(check.findings), activity="")
        self._theirs.on_check(check)

    def on_status(self, status: Status) -> None:
        lost = {"sets dropped": status.dropped_frame_sets, "sets incomplete": status.incomplete_frame_sets}
        lost["triggers skipped"] = status.skipped_triggers
        lost |= {f"{name} lost": count for name, count in status.lost.items()}
        self.update(
            phase=Phase.RECORDING,
            started_ns=next((e.time_ns for e in status.events if e.kind == "started"), self.state.started_ns),
            elapsed_s=status.elapsed_s,
            frame_sets=status.frame_sets,
            lost={what: count for what, count in lost.items() if count > 0},
            minutes_left=status.minutes_left,
            events=[*self.state.events, *status.events][-KEPT_EVENTS:],
            event_count=self.state.event_count + len(status.events),
        )
        self._theirs.on_status(status)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """A recording goes ahead even if no window could ever reach it."""
        path = None
        with socket.socket(socket.AF_UNIX) as server:
            with suppress(OSError, StereorigError):
                (path := wire.socket_path(os.getpid())).unlink(missing_ok=True)
                server.bind(str(path))
                server.listen()
                threading.Thread(target=self._accept, args=[server], name="windows", daemon=True).start()
            try:
                yield
            finally:
                for link in (server, *self.windows):
                    with suppress(OSError):
                        link.shutdown(socket.SHUT_RDWR)
                if path:
                    path.unlink(missing_ok=True)

    def _accept(self, server: socket.socket) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._serve, args=[server.accept()[0]], name="window", daemon=True
                ).start()

    def _serve(self, link: socket.socket) -> None:
        self.windows.add(link)
        try:
            with link, suppress(OSError, ValueError):
                while True:
                    wire.send(link, *self._answer(wire.receive(link)[0]))
        finally:
            self.windows.discard(link)

    def _answer(self, request: dict[str, Any]) -> wire.Message:
        state, watch = self.state, self._watch
        live = watch.live if watch and state.phase is not Phase.STARTING else None
        for order in request.get("orders", ()):
            self._obey(order, live)
        values: dict[str, Any] = {"version": wire.VERSION}
        arrays: dict[str, Any] = {}
        if watch and live:
            with self._lock:
                state = replace(state, health=watch.look(state.minutes_left), exposure=live.exposure.summary)
            values["rig"] = describe_rig(live, request.get("rig_key"))
            if "after_ns" in request:
                values["preview"], arrays = pack_preview(live, request["after_ns"])
        if state.phase is Phase.RECORDING and self.controls.stopping.is_set():
            state = replace(state, phase=Phase.FINISHING)
        return values | {"state": asdict(state)}, arrays

    def _obey(self, order: dict[str, Any], live: LiveRig | None) -> None:
        if order["do"] == "mark" and self.state.recording:
            self.controls.mark(order["text"])
        elif order["do"] == "stop" and (self.state.recording or self.state.headless):
            self.controls.stop()
        elif order["do"] == "expose" and live:
            live.change_exposure(order["settings"])
            self.exposure_changes |= order["settings"]
        elif order["do"] in ("record", "check") and not self.state.recording and not self.state.headless:
            self.orders.append(order)
