"""All that some frame sets of an ordinary scene say of a rig, ready for the least-squares core."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from calibration.calibration import Calibration
from calibration.geometry import invert, make_transform
from calibration.least_squares.solver import Fit
from calibration.mounting.scene.fitting import MOVES, TURNS, fit_sensors
from calibration.mounting.scene.matches import DepthMatches, EdgeMatches, Matches, RowMatches
from calibration.mounting.scene.measuring.shots import Shot
from calibration.mounting.scene.observations import (
    DepthAgreement,
    EdgeAgreement,
    RowAgreement,
    SceneObservations,
)

Pair = tuple[str, str]
_STRIPS = 6
_AHEAD = np.array([[10.0, 0, 0]])
_CRAWL_MPS = 0.5  # of a point 10 m away


@dataclass(frozen=True, eq=False)
class SceneFit:
    calibration: Calibration
    fit: Fit
    observations: Sequence[SceneObservations]
    anchor: str  # the camera that was held
    repeats: float  # how many of its frame sets tell as much as one that is independent
    frame_sets: int
    focal_px: float  # of the working images


@dataclass(frozen=True, eq=False)
class SceneEvidence:
    """Matches are by their sensors and then by view, which is a place in `shots`. The first pair is the main one."""

    near: Calibration  # close to what the evidence says: a start for any fit
    lidar: str | None
    shots: Sequence[Shot]
    focal_px: float  # of the main pair's working images
    rows: Mapping[Pair, Mapping[int, RowMatches]]
    depths: Mapping[Pair, Mapping[int, DepthMatches]] = field(default_factory=dict)
    # By camera, and by whether they are outlines or paint, which differ in noise.
    edges: Mapping[tuple[str, bool], Mapping[int, EdgeMatches]] = field(default_factory=dict)
    agreement: float | None = None  # the share of upright surfaces at which the two depths agree
    searched: bool = False  # the LiDAR's pose owes nothing to the start

    @property
    def pair(self) -> Pair:
        return next(iter(self.rows))

    @property
    def cameras(self) -> list[str]:
        """Those of which it says something."""
        return list(dict.fromkeys(name for pair, found in self.rows.items() if found for name in pair))

    @property
    def views(self) -> list[int]:
        return sorted(self.rows[self.pair])

    @property
    def placed_lidar(self) -> str | None:
        """The LiDAR, if it says something of it."""
        return self.lidar if any(self.depths.values()) else None

    @property
    def timed(self) -> str | None:
        """The LiDAR, if the rig moved so that its time offset shows."""
        lidar = self.placed_lidar
        speeds = [np.linalg.norm(shot.drift(self.near, lidar, _AHEAD)) for shot in self.shots if lidar]
        return lidar if max(speeds, default=0) > _CRAWL_MPS else None

    @property
    def may_be_skewed(self) -> bool:
        """Whether the scans were taken as they are, for want of times or of the rig's motion."""
        return not any(shot.motion and shot.delays_s.any() and np.ptp(shot.delays_s) for shot in self.shots)

    def observations(
        self, held: Calibration | None = None, first_view: int = 0, views: Collection[int] | None = None
    ) -> list[SceneObservations]:
        """Whatever is not an unknown is taken from `held`, by default `near`. Views count from `first_view`."""
        lidar = self.lidar or ""
        kinds: list[tuple[type[SceneObservations], tuple[str, ...], Mapping[int, Matches]]] = [
            *((RowAgreement, pair, found) for pair, found in self.rows.items()),
            *((DepthAgreement, (*pair, lidar), found) for pair, found in self.depths.items()),
            *((EdgeAgreement, (camera, lidar), found) for (camera, _), found in self.edges.items()),
        ]
        return [
            kind(held or self.near, sensors, some)
            for kind, sensors, found in kinds
            if (
                some := {
                    first_view + view: each for view, each in found.items() if views is None or view in views
                }
            )
        ]

    def solve(
        self,
        given: Calibration,
        anchor: str | None = None,
        views: Collection[int] | None = None,
        timed: bool = True,
    ) -> SceneFit:
        """The anchor stays as `given` has it, as do all cameras' centres. Unless `timed`, so does the clock."""
        anchor = anchor or self.pair[0]
        start = self._anchored(given, anchor, timed)
        free = {name: TURNS for name in self.cameras if name != anchor}
        free |= {self.placed_lidar: MOVES} if self.placed_lidar else {}
        count = len(self.views if views is None else views)
        few, stood = count < _STRIPS, not self.timed and all(shot.motion for shot in self.shots)
        repeats = max(count / 2, 1) if stood else 1  # only the noise is new in each
        observations = (self._in_strips(views) if few else self).observations(
            start, views=None if few else views
        )
        return SceneFit(
            *fit_sensors(start, observations, free, self.timed if timed else None),
            observations,
            anchor,
            repeats,
            count,
            self.focal_px,
        )

    def _in_strips(self, views: Collection[int] | None) -> SceneEvidence:
        """The core finds its intervals by leaving out views, so of a few each is cut into several."""

        def cut[Key, Kind: Matches](
            by_sensors: Mapping[Key, Mapping[int, Kind]],
        ) -> dict[Key, dict[int, Kind]]:
            return {
                sensors: {
                    _STRIPS * view + place: strip
                    for view, each in found.items()
                    for place, strip in enumerate(each.strips(_STRIPS))
                    if views is None or view in views
                }
                for sensors, found in by_sensors.items()
            }

        return replace(self, rows=cut(self.rows), depths=cut(self.depths), edges=cut(self.edges))

    def _anchored(self, given: Calibration, anchor: str, timed: bool) -> Calibration:
        T_given_near = given.sensors[anchor].T_rig_sensor @ invert(self.near.sensors[anchor].T_rig_sensor)
        sensors = dict(given.sensors)
        for name in self.cameras:
            R, camera = (T_given_near @ self.near.sensors[name].T_rig_sensor)[:3, :3], given.cameras[name]
            if name != anchor:
                sensors[name] = camera.changed(None, make_transform(R, camera.T_rig_sensor[:3, 3]))
        if lidar := self.placed_lidar:
            mount = self.near.mounts[lidar]
            offset_s = (self.near if timed else given).time_offset_s(lidar)
            sensors[lidar] = replace(
                mount, T_rig_sensor=T_given_near @ mount.T_rig_sensor, time_offset_s=offset_s
            )
        return replace(given, sensors=sensors)
