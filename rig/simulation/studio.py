"""The simulated lab during a capture. It runs on a virtual clock, since its pictures take long to render."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from zlib import crc32

from drivers.basler.settings import Layout
from drivers.projector.patterns import Pattern
from foundation.arrays import Bytes, Floats, Floats32, Integers, Pixels
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.capture.steps import Stagehand
from rig.settings.rig_file import Rig
from rig.simulation.devices.projectors import projector_sizes
from rig.simulation.scenario import layouts, settings_of
from rig.simulation.virtual import DEFAULT_START, VirtualHardware
from rig.simulation.world.casting.projection import LitView
from rig.simulation.world.casting.sensor import raw_frame
from rig.simulation.world.lab import LIGHTINGS, Arrangement, make_lab

_LIT = [name for name in LIGHTINGS if name != "dark"]
_OBJECT_RANGE_M = 0.9
_MOST_PIXELS_TWICE = 1_000_000  # a larger frame of an unchanged scene is repeated with the same noise
_Shining = tuple[tuple[str, Pattern], ...]


class Studio(Stagehand):
    """It is the cameras' footage, and does what the operator would."""

    def __init__(self, rig: Rig, not_before_ns: int = 0) -> None:
        settings, shapes = settings_of(rig), layouts(rig)
        if settings.scene != "lab" or len(shapes) < len(rig.cameras):
            raise InputError(
                f'A simulated capture needs scene = "lab" in {rig.path}, and not pylon\'s emulator.'
            )
        start = max(
            settings.start or DEFAULT_START, datetime.fromtimestamp(not_before_ns // SECOND + 60, UTC)
        )
        sizes = {name: (layout.width, layout.height) for name, layout in shapes.items()}
        self.lab = make_lab(sizes, projector_sizes(rig), settings.seed)
        self.hardware = VirtualHardware(
            replace(rig, simulation=settings.model_copy(update={"start": start})), self
        )
        self.arrangement, self._lighting = Arrangement(), "dark"
        self._view = lru_cache(len(sizes))(self._cast)
        self._light = lru_cache(1 if max(w * h for w, h in sizes.values()) > _MOST_PIXELS_TWICE else 8)(
            self._shade
        )
        self._frame = lru_cache(6 * len(sizes))(self._expose)
        self._slide = lru_cache(2 * len(rig.projectors))(self._draw)

    def light(self, lighting: str | None) -> None:
        known = lighting is None or lighting in LIGHTINGS
        self._lighting = (lighting or "dark") if known else _LIT[crc32(str(lighting).encode()) % len(_LIT)]

    def paint(self) -> None:
        self.arrangement = replace(self.arrangement, painted=True)

    def pose_board(self, number: int) -> None:
        self.arrangement = replace(self.arrangement, board_pose=number)

    def photograph(self, camera: str, true_s: float, layout: Layout, brightness: float) -> Pixels:
        true_ns = round(true_s * SECOND)
        shining = tuple(self.hardware.projectors.shining(true_ns).items())
        small = layout.width * layout.height <= _MOST_PIXELS_TWICE
        draw = round(true_s * self.hardware.scenario.rig.trigger.rate_hz) % 2 * small
        return self._frame(
            camera, self._disturbed(true_ns), self._lighting, shining, layout, brightness, draw
        )

    def echoes(self, lidar: Any, true_s: Floats, turns: Floats) -> tuple[Integers, Bytes]:
        raise InputError("The simulated lab has no LiDAR.")

    def _disturbed(self, true_ns: int) -> Arrangement:
        """It is the painter who knocks against things."""
        arrangement, scenario = self.arrangement, self.hardware.scenario
        focal_px = float(next(iter(self.lab.calibration.cameras.values())).K[0, 0])
        if arrangement.painted and (fault := scenario.fault_at(true_ns, None, "nudged")):
            arrangement = replace(arrangement, rig_turn_rad=(0.0, fault.amount_px / focal_px, 0.0))
        if arrangement.painted and (fault := scenario.fault_at(true_ns, None, "object-moved")):
            shift_m = fault.amount_px / focal_px * _OBJECT_RANGE_M
            arrangement = replace(arrangement, object_shift_m=(shift_m, 0.0, 0.0))
        return arrangement

    def _cast(self, camera: str, arrangement: Arrangement) -> LitView:
        return self.lab.view(camera, arrangement)

    def _draw(self, projector: str, pattern: Pattern) -> Bytes:
        return pattern.pixels(self.lab.projectors[projector].size_px)

    def _shade(self, camera: str, arrangement: Arrangement, lighting: str, shining: _Shining) -> Floats32:
        slides = {name: self._slide(name, pattern) for name, pattern in shining}
        return self._view(camera, arrangement).light(LIGHTINGS[lighting], slides)

    def _expose(
        self,
        camera: str,
        arrangement: Arrangement,
        lighting: str,
        shining: _Shining,
        layout: Layout,
        brightness: float,
        draw: int,
    ) -> Pixels:
        seed = (
            self.hardware.scenario.settings.seed,
            crc32(repr((camera, arrangement, lighting, shining)).encode()),
            draw,
        )
        return raw_frame(
            self._light(camera, arrangement, lighting, shining), layout.bayer, layout.bits, brightness, seed
        )
