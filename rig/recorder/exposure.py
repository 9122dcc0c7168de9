"""One exposure and white balance for all cameras, which changes for all of them between the same two frames."""

import math
import threading
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from drivers.basler.camera import BaslerCamera
from drivers.basler.settings import Exposure
from foundation.arrays import Pixels
from foundation.timescales import MICROSECOND, MILLISECOND
from rig.settings.sections import CameraSection, ExposureSection

DEAD_BAND = 0.08  # of the brightness, within which the exposure is left alone
DAMPING = 0.7
MOST_CLIPPED = 0.05  # the share of white pixels above which the exposure is not raised
NOTICE_NS = 60 * MILLISECOND  # for every camera's task, and the trigger, to learn of a change
METERED_PIXELS = 10_000


class Plan(NamedTuple):
    before: Exposure
    after: Exposure
    change_ns: int  # between two exposures


class SharedExposure:
    def __init__(self, settings: ExposureSection, period_ns: int) -> None:
        time_us = (
            min(settings.time_us or math.inf, settings.longest_us) if settings.auto else settings.time_us
        )
        first = Exposure(time_us, settings.gain_db, settings.white_balance)
        self.plan = Plan(first, first, 0)
        self._settings, self._period_ns = settings, period_ns
        self._shortest_us, self._longest_us, self._camera_gain_db = 1.0, 0.8 * period_ns / MICROSECOND, 60.0
        self._levels: dict[str, tuple[float, float]] = {}  # each camera's mean, and its share of white pixels
        self._lock = threading.Lock()

    def at(self, time_ns: int, section: CameraSection | None = None) -> Exposure:
        plan = self.plan
        if section is not None and section.has_own_exposure:
            start = self._settings
            time_us = section.exposure_us or start.time_us or plan.after.time_us
            gain_db = start.gain_db if section.gain_db is None else section.gain_db
            return Exposure(time_us, gain_db, plan.after.white_balance)
        return plan.after if time_ns >= plan.change_ns else plan.before

    def join(self, camera: BaslerCamera) -> None:
        """What the rig file leaves open is taken from the first camera, and holds for all."""
        with self._lock:
            known, found = self.plan.after, camera.exposure
            gain_db = found.gain_db if known.gain_db is None else known.gain_db
            full = Exposure(
                known.time_us or found.time_us, gain_db, known.white_balance or found.white_balance
            )
            if full != known:
                self.plan = Plan(full, full, 0)
            self._shortest_us = max(self._shortest_us, camera.shortest_exposure_us)
            self._camera_gain_db = min(self._camera_gain_db, camera.highest_gain_db)

    @property
    def summary(self) -> dict[str, Any]:
        """The [exposure] table's keys as they now stand, and the values that the cameras can take."""
        limits = {"times_us": (self._shortest_us, self._longest_us), "gains_db": (0, self._camera_gain_db)}
        return self._settings.model_dump() | asdict(self.plan.after) | limits

    def change(self, changes: Mapping[str, Any], last_start_ns: int, now_ns: int) -> None:
        """A value out of a camera's range would cost its connection, so each is held within it."""
        with self._lock:
            current = self.at(now_ns)
            settings = self._settings.model_dump() | asdict(self.plan.after) | dict(changes)
            for key in filter(settings.get, ("time_us", "longest_us")):
                settings[key] = max(self._shortest_us, min(settings[key], self._longest_us))
            settings["gain_db"] = min(settings["gain_db"] or 0.0, self._camera_gain_db)
            self._settings = new = ExposureSection(**settings)
            wanted = Exposure(new.time_us, new.gain_db, new.white_balance)
            self.plan = Plan(current, wanted, self._next_pause(last_start_ns, now_ns + NOTICE_NS))

    def meter(self, camera: str, pixels: Pixels, bits: int, start_ns: int, now_ns: int) -> None:
        if not self._settings.auto or start_ns < self.plan.change_ns:
            return
        stride = math.isqrt(pixels.size // METERED_PIXELS) | 1  # odd, to meet every colour of a mosaic
        sample, white = pixels[::stride, ::stride], 2**bits - 1
        level = float(sample.mean()) / white, np.count_nonzero(sample >= 0.98 * white) / sample.size
        with self._lock:
            if start_ns < self.plan.change_ns:
                return
            self._levels[camera] = level
            wanted = self._wanted()
            if wanted != self.plan.after:
                self._levels.clear()
                self.plan = Plan(self.plan.after, wanted, self._next_pause(start_ns, now_ns + NOTICE_NS))

    def _wanted(self) -> Exposure:
        current = self.plan.after
        assert current.time_us is not None and current.gain_db is not None
        # The brightest camera decides, so that a covered lens does not burn out the others.
        mean, clipped = max(self._levels.values())
        factor = self._settings.brightness / max(mean, 1e-3)
        if abs(factor - 1) < DEAD_BAND or (factor > 1 and clipped > MOST_CLIPPED):
            return current
        light_us = current.time_us * 10 ** (current.gain_db / 20) * min(factor, 8) ** DAMPING
        time_us = round(max(self._shortest_us, min(light_us, self._settings.longest_us)))
        gain_db = round(
            max(
                0.0,
                min(
                    20 * math.log10(light_us / time_us), self._settings.highest_gain_db, self._camera_gain_db
                ),
            ),
            1,
        )
        return replace(current, time_us=float(time_us), gain_db=gain_db)

    def _next_pause(self, start_ns: int, earliest_ns: int) -> int:
        """A third of the way from the end of one exposure to the start of the next."""
        exposure_ns = round((self.plan.after.time_us or 0) * MICROSECOND)
        pause_ns = start_ns + exposure_ns + (self._period_ns - exposure_ns) // 3
        return pause_ns + max(0, -((pause_ns - earliest_ns) // self._period_ns)) * self._period_ns
