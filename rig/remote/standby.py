"""The recorder that a window starts: it keeps the rig live, and records when told to.

    python -m rig.remote.standby RIG.toml FOLDER

It ends by itself once no window is attached, but never during a recording.
"""

import signal
import sys
import time
from pathlib import Path

from foundation.errors import StereorigError
from foundation.timescales import MILLISECOND
from rig.live import hardware_for
from rig.recorder.checks.disk import minutes_of_room
from rig.recorder.checks.go_no_go import CheckResult, check_live, check_sensors
from rig.recorder.controls import Controls
from rig.recorder.hardware import Hardware
from rig.recorder.live_rig import LiveRig
from rig.recorder.session import check_request, record_live
from rig.remote.state import Phase
from rig.remote.station import Station
from rig.settings.rig_file import Rig, load_rig

POLL_NS = 50 * MILLISECOND
POLLS_A_CHECK = 10
FIRST_PATIENCE_S, PATIENCE_S = 20.0, 0.5


class Standby:
    def __init__(self, rig: Rig, folder: Path) -> None:
        self._rig, self._folder = rig, folder
        self._station = Station(rig, Controls(), headless=False)
        self._leave_at_s = time.monotonic() + FIRST_PATIENCE_S
        self._terminated = False

    def terminate(self, *_: object) -> None:
        self._terminated = True
        self._station.controls.stop()

    def run(self) -> None:
        station = self._station
        with (
            station.listening(),
            hardware_for(self._rig, lambda stage, *_: station.update(activity=stage)) as hardware,
        ):
            while not self._deserted():
                self._one_round(hardware)

    def _deserted(self) -> bool:
        if self._station.windows:
            self._leave_at_s = time.monotonic() + PATIENCE_S
        return self._terminated or time.monotonic() > self._leave_at_s

    def _one_round(self, hardware: Hardware) -> None:
        """The devices are opened afresh for each recording, so that each starts with a clean count."""
        station, out = self._station, None
        with LiveRig(self._rig, hardware, previewing=True) as live:
            station.on_live(live)
            check = check_live(live, self._folder, hurried=self._deserted)
            if order := self._wait_for_order(live, check):
                self._folder = Path(order["folder"])
                out = self._record(live, self._folder / order["name"]) if order["do"] == "record" else None
            station.update(phase=Phase.FINISHING if out else Phase.STARTING)
        if out:
            failure = live.storage.failure
            station.update(
                outcome=f"The recording stopped: {failure}." if failure else "", failed=bool(failure)
            )
        station.update(phase=Phase.STARTING, activity="Opening the devices")
        station.controls.stopping.clear()

    def _wait_for_order(self, live: LiveRig, check: CheckResult) -> dict[str, str] | None:
        station, polls = self._station, 0
        while not station.orders:
            if self._deserted():
                return None
            if polls % POLLS_A_CHECK == 0:
                station.on_check(CheckResult((*check_sensors(live), *check.surroundings)))
                station.update(phase=Phase.READY, minutes_left=minutes_of_room(live, self._folder))
            live.hardware.wait(POLL_NS)
            polls += 1
        order = station.orders.pop()
        station.orders.clear()
        return order

    def _record(self, live: LiveRig, out: Path) -> Path | None:
        station = self._station
        station.update(phase=Phase.RECORDING, out=str(out), outcome="", failed=False)
        station.update(elapsed_s=0.0, frame_sets=0, lost={}, events=[])
        try:
            check_request(self._rig, out, None, None, overwrite=False)
            record_live(live, CheckResult(tuple(station.state.findings)), out, None, None, station.controls)
        except (StereorigError, OSError) as error:
            station.update(out="", outcome=f"Nothing was recorded: {error}", failed=True)
            return None
        return out


def main() -> None:
    try:
        standby = Standby(load_rig(sys.argv[1]), Path(sys.argv[2]))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, standby.terminate)
        standby.run()
    except StereorigError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
