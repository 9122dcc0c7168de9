"""One line on how each part of a live rig is doing. Unlike the check, it forgets what has come right."""

from collections import deque
from collections.abc import Iterator

from drivers.oxts import layout
from drivers.oxts.ncom import latest_position_mode
from drivers.velodyne.status import GpsState
from foundation.timescales import MINUTE, SECOND
from rig.recorder.live_rig import LiveRig
from rig.recorder.sensors.camera import CameraTask
from rig.recorder.sensors.imu import ImuTask
from rig.recorder.sensors.lidar import LidarTask
from rig.remote.state import Health, Level
from rig.sync.states import ClockState, Reference, TriggerSource, spoken

REMEMBERED_NS = 4 * SECOND
FEW_MINUTES, LAST_MINUTES = 10, 2


class HealthWatch:
    def __init__(self, live: LiveRig) -> None:
        self.live = live
        self._losses: deque[tuple[int, dict[str, int]]] = deque()

    def look(self, minutes_left: float | None) -> list[Health]:
        live, lost = self.live, self._recent_losses()
        tiles = [_camera(live, task, lost[task.name]) for task in live.cameras]
        tiles += [_lidar(task, lost[task.name]) for task in live.lidars]
        tiles += [_imu(task, lost[task.name]) for task in live.imus]
        return [*tiles, _clocks(live), *_trigger(live), *_disk(minutes_left, lost[""])]

    def _recent_losses(self) -> dict[str, int]:
        live, now_ns = self.live, self.live.clock.now()
        totals = {
            task.name: task.failed if isinstance(task, CameraTask) else task.lost for task in live.sensors
        }
        self._losses.append((now_ns, totals | {"": live.intake.dropped_sets}))
        while now_ns - self._losses[0][0] > REMEMBERED_NS:
            self._losses.popleft()
        return {name: total - self._losses[0][1][name] for name, total in self._losses[-1][1].items()}


def _camera(live: LiveRig, task: CameraTask, failed: int) -> Health:
    if task.problem:
        return Health(task.name, "failure", "Not connected", task.problem)
    starts_ns = [start_ns for start_ns, _ in task.recent.copy()]
    if not starts_ns or live.clock.now() - starts_ns[-1] > SECOND + 2 * live.rig.trigger.period_ns:
        return Health(task.name, "failure", "No frames", "Check its cable and its trigger.")
    if failed:
        return Health(task.name, "failure", f"{failed} incomplete", "Check its cable and packet size.")
    state = task.time.clock.verdict.state
    rate = f"{SECOND * (len(starts_ns) - 1) / max(starts_ns[-1] - starts_ns[0], 1):.0f} Hz"
    if live.rig.trigger.needs_ptp and state is not ClockState.LOCKED:
        return Health(task.name, "warning", "No PTP", f"Its clock is: {spoken(state)}.")
    return Health(
        task.name, "ok", rate + ", PTP" * (state is ClockState.LOCKED), f"Serial {task.section.serial}"
    )


def _lidar(task: LidarTask, lost: int) -> Health:
    stream, gps = task.stream.format, task.stream.status.gps
    if task.problem or task.silent or stream is None:
        return Health(task.name, "failure", "No packets", task.problem or "Check its power and its cable.")
    if lost > 0:
        return Health(
            task.name,
            "failure",
            f"Lost {lost}",
            "Packets are being lost. Check its cable and its network port.",
        )
    speed, locked = f"{MINUTE / (task.head.turn_ns or stream.turn_ns):.0f} rpm", gps is GpsState.LOCKED
    detail = f"{stream.model.name}, with {gps}"
    return Health(task.name, "ok" if locked else "warning", speed if locked else "No GPS time", detail)


def _imu(task: ImuTask, lost: int) -> Health:
    packets = task.recent
    if task.problem or task.silent or not len(packets):
        return Health(task.name, "failure", "No data", task.problem or "Check its power and its cable.")
    if lost > 0:
        return Health(task.name, "warning", f"Lost {lost}", "Check its cable.")
    status = next((s for s in packets["status"][::-1].tolist() if s in layout.STATUS_NAMES), 0)
    if status != layout.LOCKED:
        return Health(task.name, "warning", layout.STATUS_NAMES[status].capitalize(), "Drive straight ahead.")
    fix = layout.POSITION_MODE_NAMES.get(latest_position_mode(packets))
    return Health(task.name, "ok" if fix else "warning", fix or "No satellites", "Navigation is locked.")


def _clocks(live: LiveRig) -> Health:
    reference, sensors = live.clock.reference, live.clock.sensors
    detail = ", ".join(f"{name}: {spoken(clock.verdict.state)}" for name, clock in sensors.items())
    expected = reference is Reference.GPS or not (live.imus or live.lidars or reference is Reference.HOLDOVER)
    text = {Reference.HOLDOVER: "GPS time lost", Reference.HOST: "Host time"}.get(
        reference, f"{reference.name} time"
    )
    return Health("clock", "ok" if expected else "warning", text, detail)


def _trigger(live: LiveRig) -> Iterator[Health]:
    if live.cameras:
        mode, source = live.rig.trigger.mode, getattr(live.trigger, "source", None)
        texts = {TriggerSource.NO_LIDAR: "No LiDAR", TriggerSource.NO_PTP: "No PTP"}
        if source is None or spoken(source) == mode:
            yield Health("trigger", "ok", mode)
        else:
            yield Health("trigger", "warning", texts.get(source, "Came late"), f"It is set to {mode}.")


def _disk(minutes_left: float | None, dropped: int) -> Iterator[Health]:
    if dropped:
        yield Health(
            "disk", "failure", "Too slow", "Frame sets are being dropped. Stop whatever else uses it."
        )
    elif minutes_left is not None:
        level: Level = (
            "ok" if minutes_left > FEW_MINUTES else "warning" if minutes_left > LAST_MINUTES else "failure"
        )
        yield Health(
            "disk", level, f"{min(minutes_left, 99_999):,.0f} min left", "Free some space." * (level != "ok")
        )
