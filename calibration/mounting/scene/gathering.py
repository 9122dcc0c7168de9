"""From frame sets to evidence: match the images, lay the scans on them, and match again until nothing moves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.result import Change
from calibration.mounting.scene.evidence import Pair, SceneEvidence
from calibration.mounting.scene.matches import DepthMatches, EdgeMatches, Matches
from calibration.mounting.scene.measuring.edges import Jumps, jumps_of, matched_edges
from calibration.mounting.scene.measuring.pairs import LEAST_MATCHES, Look, MeasuredPair, evenly
from calibration.mounting.scene.measuring.shots import Shot
from calibration.mounting.scene.measuring.surfaces import Surfaces
from calibration.mounting.scene.measuring.traffic import Traffic
from calibration.mounting.scene.placing.alignment import PLAUSIBLE, Scans, align, upright_agreement
from foundation.cores import each_with_progress
from foundation.progress import Progress

_EDGE_REACH_RAD = np.radians(0.5)
_LEAST_EDGES = 6  # of a kind, in a frame set
_FURTHER_SHOTS = 3  # for each camera beyond the main pair
_HOPELESS = 0.25  # an agreement that exact matching would not raise


class Rounds(NamedTuple):
    """Matches lean a little towards the pose at which they were made, so they are made again."""

    most: int
    settled_deg: float
    guesses: int  # tried at most, where the start is of no use


THOROUGH, QUICK = Rounds(8, 0.004, 8), Rounds(4, 0.03, 1)


def gather_evidence(
    given: Calibration,
    shots: Sequence[Shot],
    pairs: Sequence[Pair],
    lidar: str | None,
    rounds: Rounds,
    progress: Progress,
) -> SceneEvidence:
    """Each pair after the first adds one camera, its second. `given` need not have the LiDAR."""
    main = MeasuredPair(given, pairs[0], shots, lidar is not None, progress)
    evidence = SceneEvidence(
        main.straight,
        lidar,
        shots,
        main.working.focal_px,
        {main.pair: _enough((e.view, e.rows) for e in main.looks)},
    )
    scans = Scans(main, lidar or "", progress)
    stills: dict[int, _Still] = {}
    if lidar and (alignment := align(main, scans, main.straight, lidar, rounds.guesses)):
        evidence = replace(evidence, agreement=alignment.agreement, searched=alignment.searched)
        if alignment.agreement >= _HOPELESS:
            start = replace(evidence, near=alignment.calibration)
            stills = _stills(main, scans, start.near, lidar, progress)
            settled = _settled(start, main, stills, rounds, progress)
            looks = main.deep_looks
            agreement = upright_agreement(main, looks, scans.of(settled.near, looks), settled.near, lidar)
            evidence = replace(settled if agreement >= PLAUSIBLE else evidence, agreement=agreement)
    for pair in pairs[1:]:
        evidence = _with_further(evidence, given, pair, stills, progress)
    return evidence


@dataclass(frozen=True, eq=False)
class _Still:
    """What stood still in one frame set's scan."""

    surfaces: Surfaces
    jumps: Jumps | None


def _stills(
    main: MeasuredPair, scans: Scans, at: Calibration, lidar: str, progress: Progress
) -> dict[int, _Still]:
    looks, ahead = main.deep_looks, at.T(lidar, main.pair[0])[:3, 2]

    def still(each: tuple[Look, Surfaces]) -> tuple[int, _Still]:
        look, surfaces = each
        traffic = Traffic(look.shot, at, lidar)
        jumps = jumps_of(look.shot, ahead, scans.within_rad, traffic)
        return look.view, _Still(surfaces[~traffic.moved(surfaces.centres)], jumps)

    return dict(
        each_with_progress(
            still, list(zip(looks, scans.of(at, looks), strict=True)), "Setting traffic aside", progress
        )
    )


def _settled(
    evidence: SceneEvidence,
    main: MeasuredPair,
    stills: Mapping[int, _Still],
    rounds: Rounds,
    progress: Progress,
) -> SceneEvidence:
    lidar = evidence.lidar or ""
    for count in range(rounds.most):
        at = evidence.near
        evidence = replace(evidence, depths={main.pair: _depths(main, stills, at, lidar, progress)})
        if not evidence.placed_lidar:
            break
        if count:  # one edge looks like the next, so they wait until depth has had its say
            evidence = replace(evidence, edges=_edges(main, stills, at, lidar, progress))
        evidence = replace(evidence, near=evidence.solve(at).calibration)
        if count and Change.between(at, evidence.near, lidar).angle_deg < rounds.settled_deg:
            break
    return evidence


def _with_further(
    evidence: SceneEvidence, given: Calibration, pair: Pair, stills: Mapping[int, _Still], progress: Progress
) -> SceneEvidence:
    """The camera starts at its given place beside its partner, wherever that has been turned to."""
    (partner, name), near, lidar = pair, evidence.near, evidence.placed_lidar
    camera = given.cameras[name].changed(None, near.sensors[partner].T_rig_sensor @ given.T(*pair))
    near = replace(near, sensors={**near.sensors, name: camera})
    chosen = evenly([view for view in evidence.views if name in evidence.shots[view].images], _FURTHER_SHOTS)
    few = [shot if view in chosen else replace(shot, images={}) for view, shot in enumerate(evidence.shots)]
    measured = MeasuredPair(near, pair, few, lidar is not None, progress, turning=[name])
    near, depths, looks = measured.straight, dict(evidence.depths), measured.deep_looks
    if lidar and looks:
        near = measured.yawed(near, lidar, looks, [stills[look.view].surfaces for look in looks])
        depths[pair] = _depths(measured, stills, near, lidar, progress)
    rows = {**evidence.rows, pair: _enough((look.view, look.rows) for look in measured.looks)}
    return replace(evidence, near=near, rows=rows, depths=depths if rows[pair] else evidence.depths)


def _depths(
    measured: MeasuredPair, stills: Mapping[int, _Still], at: Calibration, lidar: str, progress: Progress
) -> dict[int, DepthMatches]:
    def match(look: Look) -> tuple[int, DepthMatches]:
        return look.view, measured.depths(at, lidar, look, stills[look.view].surfaces)

    return _enough(each_with_progress(match, measured.deep_looks, "Comparing depths", progress))


def _edges(
    main: MeasuredPair, stills: Mapping[int, _Still], at: Calibration, lidar: str, progress: Progress
) -> dict[tuple[str, bool], dict[int, EdgeMatches]]:
    def match(each: tuple[Look, Jumps]) -> tuple[int, dict[str, EdgeMatches]]:
        look, jumps = each
        return look.view, {
            name: matched_edges(at, lidar, name, look.shot, jumps, _EDGE_REACH_RAD) for name in main.pair
        }

    edged = [(look, jumps) for look in main.deep_looks if (jumps := stills[look.view].jumps)]
    found = list(each_with_progress(match, edged, "Comparing edges", progress))
    return {
        (name, outline): _enough(
            ((view, each[name].only(each[name].swelling.any(axis=1) == outline)) for view, each in found),
            _LEAST_EDGES,
        )
        for name in main.pair
        for outline in (True, False)
    }


def _enough[Kind: Matches](found: Iterable[tuple[int, Kind]], least: int = LEAST_MATCHES) -> dict[int, Kind]:
    return {view: each for view, each in found if len(each) >= least}
