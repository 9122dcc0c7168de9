"""From frame sets to evidence: match the images, lay the scans on them, and match again until nothing moves."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.result import Change
from calibration.mounting.scene.evidence import Pair, SceneEvidence
from calibration.mounting.scene.matches import DepthMatches, EdgeMatches, Matches
from calibration.mounting.scene.measuring.edges import Jumps, jumps_of, matched_edges
from calibration.mounting.scene.measuring.pairs import LEAST_MATCHES, Look, MeasuredPair, evenly
from calibration.mounting.scene.measuring.shots import Shot, Spread, one_by_one
from calibration.mounting.scene.placing.alignment import PLAUSIBLE, Scans, align, upright_agreement

Kind = TypeVar("Kind", bound=Matches)
_EDGE_REACH_RAD = np.radians(0.5)
_LEAST_EDGES = 8  # in a frame set
_FURTHER_SHOTS = 3  # for each camera beyond the main pair
_HOPELESS = 0.25  # an agreement that exact matching would not raise


def gather_evidence(
    given: Calibration,
    shots: Sequence[Shot],
    pairs: Sequence[Pair],
    lidar: str | None,
    most_rounds: int = 8,
    settled_deg: float = 0.004,
    spread: Spread = one_by_one,
) -> SceneEvidence:
    """Each pair after the first adds one camera, its second. `given` need not have the LiDAR.

    Matches lean a little towards the pose at which they were made, which is why they are made in rounds.
    """
    main = MeasuredPair(given, pairs[0], shots, lidar is not None, spread)
    evidence = SceneEvidence(
        main.straight, lidar, shots, {main.pair: _enough((e.view, e.rows) for e in main.looks)}
    )
    scans = Scans(main, lidar or "", spread)
    if lidar and (alignment := align(main, scans, main.straight, lidar)):
        evidence = replace(evidence, agreement=alignment.agreement, searched=alignment.searched)
        if alignment.agreement >= _HOPELESS:
            start = replace(evidence, near=alignment.calibration)
            settled = _settled(start, main, scans, lidar, most_rounds, settled_deg, spread)
            looks = main.deep_looks
            agreement = upright_agreement(main, looks, scans.of(settled.near, looks), settled.near, lidar)
            evidence = replace(settled if agreement >= PLAUSIBLE else evidence, agreement=agreement)
    for pair in pairs[1:]:
        evidence = _with_further(evidence, given, pair, scans, spread)
    return evidence


def _settled(
    evidence: SceneEvidence,
    main: MeasuredPair,
    scans: Scans,
    lidar: str,
    most_rounds: int,
    settled_deg: float,
    spread: Spread,
) -> SceneEvidence:
    looks, ahead = main.deep_looks, evidence.near.T(lidar, main.pair[0])[:3, 2]
    jumps = list(spread(lambda look: jumps_of(look.shot, ahead, scans.within_rad), looks, "Finding edges"))
    edged = [(look, each) for look, each in zip(looks, jumps, strict=True) if each]
    for count in range(most_rounds):
        at = evidence.near
        evidence = replace(evidence, depths={main.pair: _depths(main, scans, at, lidar, spread)})
        if not evidence.placed_lidar:
            break
        if count:  # one edge looks like the next, so they wait until depth has had its say
            edges = {camera: _edges(edged, at, lidar, camera, spread) for camera in main.pair}
            evidence = replace(evidence, edges=edges)
        evidence = replace(evidence, near=evidence.solve(at).calibration)
        if count and Change.between(at, evidence.near, lidar).angle_deg < settled_deg:
            break
    return evidence


def _with_further(
    evidence: SceneEvidence, given: Calibration, pair: Pair, scans: Scans, spread: Spread
) -> SceneEvidence:
    """The camera starts at its given place beside its partner, wherever that has been turned to."""
    (partner, name), near, lidar = pair, evidence.near, evidence.placed_lidar
    camera = given.cameras[name].changed(None, near.sensors[partner].T_rig_sensor @ given.T(*pair))
    near = replace(near, sensors={**near.sensors, name: camera})
    chosen = evenly([shot for shot in evidence.shots if name in shot.images], _FURTHER_SHOTS)
    few = [shot if shot in chosen else replace(shot, images={}) for shot in evidence.shots]
    measured = MeasuredPair(near, pair, few, lidar is not None, spread, turning=[name])
    near, depths, looks = measured.straight, dict(evidence.depths), measured.deep_looks
    if lidar and looks:
        near = measured.yawed(near, lidar, looks, scans.of(near, looks))
        depths[pair] = _depths(measured, scans, near, lidar, spread)
    rows = {**evidence.rows, pair: _enough((look.view, look.rows) for look in measured.looks)}
    return replace(evidence, near=near, rows=rows, depths=depths)


def _depths(
    measured: MeasuredPair, scans: Scans, at: Calibration, lidar: str, spread: Spread
) -> dict[int, DepthMatches]:
    both = list(zip(measured.deep_looks, scans.of(at, measured.deep_looks), strict=True))
    return _enough(
        spread(lambda each: (each[0].view, measured.depths(at, lidar, *each)), both, "Comparing depths")
    )


def _edges(
    edged: Sequence[tuple[Look, Jumps]], at: Calibration, lidar: str, camera: str, spread: Spread
) -> dict[int, EdgeMatches]:
    def match(each: tuple[Look, Jumps]) -> tuple[int, EdgeMatches]:
        look, jumps = each
        return look.view, matched_edges(at, lidar, camera, look.shot, jumps, _EDGE_REACH_RAD)

    return _enough(spread(match, edged, "Comparing edges"), _LEAST_EDGES)


def _enough(found: Iterable[tuple[int, Kind]], least: int = LEAST_MATCHES) -> dict[int, Kind]:
    return {view: each for view, each in found if len(each) >= least}
