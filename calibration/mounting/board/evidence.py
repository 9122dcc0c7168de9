"""Gathering what the scans show of the board, ever more tightly, and dropping the poses that disagree."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from calibration.geometry import invert, transform_points
from calibration.least_squares.problem import Belief, NearZero, Observations, Unknowns
from calibration.least_squares.solver import SETTLED, Fit, solve
from calibration.mounting.board.finding.marks import Marks, ScanLines, edge_marks, guess_plate, square_marks
from calibration.mounting.board.finding.matching import LEAST_POSES
from calibration.mounting.board.finding.rays import Rays, Sweep, strike, window_m
from calibration.mounting.board.poses import Print
from calibration.mounting.board.residuals import (
    BoardLines,
    BoardRanges,
    plate_block,
    range_bias_block,
    spread_block,
)
from calibration.solving.adjustment import Adjusted
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats

_MOST_RANGES = 1500  # of a pose: more would average noise that is already below the lasers' own errors
_EDGE_GATES = (0.2, 0.1, 0.06, 0.06)  # in radii of the print, round by round
_LEAST_EDGE_GATE_M = 0.025
_CENTRED_M = 0.005  # most prints are in the middle of their plates
_TIMES_USUAL = 4.0  # a pose that disagrees by this many times the median is dropped
_HARMLESS_M = 0.004
_MOST_DISAGREEMENT_M = 0.05
_BLURS = 0.25, 0.5, 1.0, 2.0, 8.0
_ROUGHLY = 1.0  # a fall in chi-square


@dataclass(frozen=True, eq=False)
class BoardEvidence:
    """All that the board's poses say of one LiDAR. A view is a pose's place in `seen.views`.

    `solve(unknowns, observations(), beliefs)` is the whole problem. The cameras are held unless their
    blocks are added to the unknowns.
    """

    lidar: str
    seen: Adjusted  # the boards, by the cameras alone
    sheet: Print
    unknowns: Unknowns
    ranges: Mapping[int, Rays] = field(default_factory=dict)
    edges: Mapping[int, Marks] = field(default_factory=dict)
    squares: Mapping[int, Marks] = field(default_factory=dict)
    rejected: Mapping[int, str] = field(default_factory=dict)  # with the reason
    least_noises_m: Mapping[str, float] = field(default_factory=dict)  # by kind
    mark_noises: Mapping[str, Mapping[int, Floats]] = field(default_factory=dict)  # by kind and view
    range_bias_m: float = 0.03  # how large it is believed to be
    off_centre_m: float = _CENTRED_M  # the same, of the print on its plate

    @property
    def beliefs(self) -> list[Belief]:
        size_m = self.sheet.radius_m
        return [
            NearZero(range_bias_block(self.lidar), np.array([self.range_bias_m])),
            NearZero(plate_block(self.lidar), np.repeat([size_m, self.off_centre_m], 2)),
            NearZero(spread_block(self.lidar), np.array([0.1 * size_m])),
        ]

    def observations(self) -> list[Observations]:
        return [*self.seen.sightings, *self.by_kind().values()]

    def by_kind(self) -> dict[str, Observations]:
        """The LiDAR's observations: "plane", and "edges" and "squares" if any were seen."""
        kinds: dict[str, Observations] = {"plane": BoardRanges(self.lidar, self.ranges)}
        for kind, block, marks in (
            ("edges", plate_block, self.edges),
            ("squares", spread_block, self.squares),
        ):
            if noises := self.mark_noises.get(kind):
                marks = {view: each.over(noises[view]) for view, each in marks.items()}
            if marks:
                kinds[kind] = BoardLines(self.lidar, block(self.lidar), marks, self.sheet)
        for kind, each in kinds.items():
            each.least_noise = max(each.least_noise, self.least_noises_m.get(kind, 0))
        return kinds

    @property
    def T_rig_lidar(self) -> Floats:
        return self.unknowns.shared[place_block(self.lidar)]

    def fit(self, settled: float = SETTLED) -> Fit:
        return solve(self.unknowns, self.observations(), self.beliefs, settled=settled)

    def solved(self, settled: float = SETTLED) -> BoardEvidence:
        return replace(self, unknowns=self.fit(settled).unknowns)

    def without(self, views: Collection[int]) -> BoardEvidence:
        return replace(
            self,
            ranges=_except(self.ranges, views),
            edges=_except(self.edges, views),
            squares=_except(self.squares, views),
        )

    def as_cameras_see(self) -> Unknowns:
        """With the boards where the cameras alone put them, so that no disagreement is shared out."""
        return Unknowns(self.unknowns.shared, self.seen.fit.unknowns.views)


def gather(
    lidar: str, seen: Adjusted, sheet: Print, scans: Sequence[Sweep], T_rig_lidar: Floats
) -> BoardEvidence:
    """From a first guess. It stops early if fewer than `LEAST_POSES` are left."""
    shared: dict[Hashable, Floats] = {
        place_block(lidar): T_rig_lidar,
        range_bias_block(lidar): np.zeros(1),
        plate_block(lidar): np.zeros(4),
        spread_block(lidar): np.zeros(1),
    }
    evidence = BoardEvidence(lidar, seen, sheet, Unknowns(shared, seen.fit.unknowns.views))
    reach_m = float(np.hypot(*window_m(sheet))) + 0.2
    rays = [
        scan.towards(transform_points(invert(T_rig_lidar) @ T_rig_board, sheet.middle), reach_m)
        for scan, T_rig_board in zip(scans, evidence.unknowns.views, strict=True)
    ]
    for round_, gate in enumerate(_EDGE_GATES):
        evidence = _collected(evidence, rays, max(gate * sheet.radius_m, _LEAST_EDGE_GATE_M), round_)
        while len(evidence.ranges) >= LEAST_POSES:
            evidence = evidence.solved(_ROUGHLY)
            found = disagreements_m(evidence)
            evidence = _reweighed(evidence, found)
            if (trimmed := _without_strays(evidence, found)) is None:
                break
            evidence = trimmed
        else:
            break
    return evidence


def sharpened(evidence: BoardEvidence) -> BoardEvidence:
    """With each mark counting by how well it places its line, under the blur that makes the misses likeliest."""
    T_board_lidar, kinds = invert(evidence.unknowns.views) @ evidence.T_rig_lidar, evidence.by_kind()

    def likeliest(marks: Mapping[int, Marks], lines: Observations) -> dict[int, Floats]:
        misses = np.abs(lines.misses(evidence.unknowns)[0][lines.seen])
        tried = [
            {view: each.noises(T_board_lidar[view], blur) for view, each in marks.items()} for blur in _BLURS
        ]
        noises = np.array([np.concatenate(list(each.values())) for each in tried])
        return tried[np.argmin(np.mean(misses / noises, axis=1) * np.exp(np.log(noises).mean(axis=1)))]

    marked = {"edges": evidence.edges, "squares": evidence.squares}
    noises = {kind: likeliest(marks, kinds[kind]) for kind, marks in marked.items() if marks}
    weighed = replace(evidence, mark_noises=noises).solved(_ROUGHLY)
    return _reweighed(weighed, disagreements_m(weighed))


def disagreements_m(evidence: BoardEvidence) -> dict[str, dict[int, float]]:
    """By kind and view: the RMS of that part of the misses which moving the board would remove."""
    at, found = evidence.as_cameras_see(), {}
    for kind, each in evidence.by_kind().items():
        misses, (rows, _) = each.misses(at)[0], each.derivatives(at, slice(None))
        # A plane shows tilt and depth, and lines show the turn and shifts within it.
        moves = rows[[0, 1, 5] if kind == "plane" else [2, 3, 4], 0]
        found[kind] = {
            int(view): _explained(moves[:, group, seen].T, misses[group, seen])
            for group, (view, seen) in enumerate(zip(each.views, each.seen, strict=True))
        }
    return found


def _explained(moves: Floats, misses: Floats) -> float:
    return float(np.sqrt(np.mean((moves @ np.linalg.lstsq(moves, misses)[0]) ** 2)))


def _collected(evidence: BoardEvidence, scans: list[Rays], gate_m: float, round_: int) -> BoardEvidence:
    """Every pose gets a new hearing in each round. Squares repeat, so they wait for the edges' estimate."""
    sheet, at = evidence.sheet, evidence.as_cameras_see()
    T_board_lidar = invert(at.views) @ evidence.T_rig_lidar
    ranges, ends, squares, rejected = {}, {}, {}, {}
    for view, (rays, T) in enumerate(zip(scans, T_board_lidar, strict=True)):
        if isinstance(struck := strike(rays, T, sheet), str):
            rejected[view] = struck
            continue
        printed, lines = struck.plate[struck.printed], ScanLines(struck)
        ranges[view] = printed[np.linspace(0, len(printed) - 1, min(len(printed), _MOST_RANGES), dtype=int)]
        ends[view] = lines.ends()
        if round_ and (marks := square_marks(lines, T, sheet)):
            squares[view] = marks
    places = {view: each.on_board(T_board_lidar[view], sheet)[0] for view, each in ends.items()}
    plate = guess_plate([np.zeros((0, 2)), *places.values()], sheet)
    edges = {
        view: marks for view in ends if (marks := edge_marks(ends[view], places[view], plate, sheet, gate_m))
    }
    unknowns = Unknowns({**at.shared, plate_block(evidence.lidar): plate}, at.views)
    off_m = float(np.abs(plate[2:]).max())
    evidence = replace(evidence, off_centre_m=off_m if off_m > 4 * _CENTRED_M else _CENTRED_M)
    return replace(
        evidence, unknowns=unknowns, ranges=ranges, edges=edges, squares=squares, rejected=rejected
    )


def _reweighed(evidence: BoardEvidence, found: Mapping[str, Mapping[int, float]]) -> BoardEvidence:
    """A real LiDAR errs alike over a whole board, so a thousand points on it are not worth a thousand.

    Each kind gets the noise that would explain its poses' disagreements, which have three numbers each.
    """
    counts = {
        "plane": {view: len(each) for view, each in evidence.ranges.items()},
        "edges": {view: len(each.rays) for view, each in evidence.edges.items()},
        "squares": {view: len(each.rays) for view, each in evidence.squares.items()},
    }
    noises_m = {
        kind: float(np.median([each * np.sqrt(counts[kind][view] / 3) for view, each in by_view.items()]))
        for kind, by_view in found.items()
    }
    return replace(evidence, least_noises_m=noises_m)


def _without_strays(
    evidence: BoardEvidence, found: Mapping[str, Mapping[int, float]]
) -> BoardEvidence | None:
    """None if all agree. A hand spoils a pose's edges alone; a board that moved spoils all that it shows."""
    excess = {}
    for kind, by_view in found.items():
        limit_m = np.clip(_TIMES_USUAL * np.median(list(by_view.values())), _HARMLESS_M, _MOST_DISAGREEMENT_M)
        excess[kind] = {view: each / limit_m for view, each in by_view.items()}
    worst = max(max(each.values()) for each in excess.values())
    if worst <= 1:
        return None
    # The worst go first, since they may be what makes others look bad.
    stray = {
        kind: {view for view, each in by.items() if each > max(1, worst / 2)} for kind, by in excess.items()
    }
    moved = {view: kind for kind in ("squares", "plane") for view in stray.get(kind, ())}
    reasons = {
        view: f"the scan has the board {1000 * found[kind][view]:.0f} mm from where the cameras see it"
        for view, kind in moved.items()
    }
    edges = _except(evidence.edges, stray.get("edges", ()))
    return replace(evidence, edges=edges, rejected={**evidence.rejected, **reasons}).without(moved)


def _except[Item](items: Mapping[int, Item], views: Collection[int]) -> dict[int, Item]:
    return {view: each for view, each in items.items() if view not in views}
