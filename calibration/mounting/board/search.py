"""From scans and the cameras' views of a board to evidence that agrees, or to a refusal with advice."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from calibration.mounting.board.evidence import BoardEvidence, gather
from calibration.mounting.board.finding.matching import LEAST_POSES, centres_and_normals, first_guesses
from calibration.mounting.board.finding.patches import MOST_APART_M, find_patches
from calibration.mounting.board.finding.rays import OUT_OF_VIEW, Sweep
from calibration.mounting.board.poses import Print
from calibration.solving.adjustment import Adjusted
from foundation.arrays import Floats
from foundation.errors import Refusal
from foundation.progress import Progress, no_progress

HOW_TO_POSE = (
    "Hold the board still in 8 or more poses: near and far, left and right, and turned 20 to 40° each way "
    "about both of its axes."
)
_SCANS_AT_A_TIME = 10
_GUESSES_TRIED = 3
_LEAST_TURN_DEG = 10.0
_LEAST_SHARE = 0.4  # of the poses in the LiDAR's view. Fewer could agree by chance.


def board_evidence(
    lidar: str,
    seen: Adjusted,
    sheet: Print,
    scans: Sequence[Sweep],
    T_rig_hint: Floats | None = None,
    progress: Progress = no_progress,
) -> BoardEvidence:
    """`scans` go with `seen.views`. The hint is tried only if the search finds nothing."""
    T_rig_board = seen.fit.unknowns.views
    _check_poses(T_rig_board, sheet, "The cameras see")
    tried: list[BoardEvidence] = []
    for guesses in _guesses(T_rig_board, sheet, scans, T_rig_hint, progress):
        for guess in guesses:
            tried.append(gather(lidar, seen, sheet, scans, guess))
            if len(tried[-1].ranges) > max(len(scans) / 2, LEAST_POSES):
                break
        if convincing := [each for each in tried if _convinces(each)]:
            best = max(convincing, key=lambda each: len(each.ranges) + len(each.edges) + len(each.squares))
            _check_poses(T_rig_board[list(best.ranges)], sheet, f"The cameras and '{lidar}' agree on")
            return best
    raise Refusal(_not_found(lidar, len(scans), tried))


def _guesses(
    T_rig_board: Floats, sheet: Print, scans: Sequence[Sweep], T_rig_hint: Floats | None, progress: Progress
) -> Iterator[list[Floats]]:
    """A few scans are usually enough, so the others are searched only when asked for."""
    distances_m = np.linalg.norm(centres_and_normals(T_rig_board, sheet)[0], axis=1)
    batches = -(-len(scans) // _SCANS_AT_A_TIME)
    for first in range(batches):
        views, patches = np.arange(first, len(scans), batches), []
        for done, view in enumerate(views.tolist()):
            progress("Searching the scans", done, len(views))
            patches.append(find_patches(scans[view].points.astype(float), sheet.radius_m, distances_m[view]))
        progress("Searching the scans", len(views), len(views))
        yield first_guesses(T_rig_board[views], patches, sheet)[:_GUESSES_TRIED]
    if T_rig_hint is not None:
        yield [T_rig_hint]


def _convinces(evidence: BoardEvidence) -> bool:
    """Any three planes can be made to meet any three others, so the board's outline or squares must fit too."""
    used = len(evidence.ranges)
    in_view = used + sum(reason != OUT_OF_VIEW for reason in evidence.rejected.values())
    marked = evidence.edges.keys() | evidence.squares.keys()
    return used >= max(LEAST_POSES, _LEAST_SHARE * in_view) and len(marked) >= max(LEAST_POSES, used / 3)


def _check_poses(T_rig_board: Floats, sheet: Print, who: str) -> None:
    if len(T_rig_board) < LEAST_POSES:
        raise Refusal(
            f"{who} the board in {len(T_rig_board)} different poses that have a scan, and placing a LiDAR "
            f"needs {LEAST_POSES}. {HOW_TO_POSE}"
        )
    normals = centres_and_normals(T_rig_board, sheet)[1]
    turn_deg = np.degrees(np.arccos(min((normals @ normals.T).min(), 1)))
    if turn_deg < _LEAST_TURN_DEG:
        raise Refusal(
            f"{who} {len(normals)} poses in which the board faces the same way, to within {turn_deg:.0f}°. "
            f"{HOW_TO_POSE}"
        )


def _not_found(lidar: str, poses: int, tried: list[BoardEvidence]) -> str:
    best = max(tried, key=lambda each: len(each.ranges), default=None)
    unseen = Counter(best.rejected.values())[OUT_OF_VIEW] if best else 0
    found = (
        f"At best {len(best.ranges)} fit, and {unseen} were out of its view. "
        if best and len(best.ranges) >= LEAST_POSES
        else ""
    )
    return (
        f"The board was not found in the scans of '{lidar}' where the cameras see it in {poses} poses. {found}"
        "Check that images and scans are paired, that the clouds are in metres, and the square's size in "
        "--board. Hold the board still, 30 cm clear of walls and people, and near enough for four scan lines "
        f"to cross it. The LiDAR must be within {MOST_APART_M:g} m of the cameras."
    )
