"""The results as one Markdown table. A cell of two figures has the small input's, then the large one's."""

from collections.abc import Callable, Iterable, Mapping

from benchmarks.everything.rows import GROWTH, LONGER, SIZES, Cost, Result

_COLUMNS = (
    *("Row", "Input", "Wall, s", "CPU, s", "Peak, MB", "Growth", "First call, s", "Stall, ms"),
    *("Peer", "Its wall, s", "Its CPU, s", "Lead", "Marks"),
)
HEADER = f"| {' | '.join(_COLUMNS)} |\n{'|---' * len(_COLUMNS)}|"
_NOISE, _LEAST_LEAD, _LONGEST_STALL_S, _MOST_MEMORY_GROWTH = 1.2, 2, 0.1, 1.5


def line(result: Result) -> str:
    ours, peer = _sound(result.ours), _sound(result.peer)
    growth, first_s = _growth(ours, lambda cost: cost.wall_s), next(iter(ours.values()), Cost()).first_s
    cells = (
        f"`{result.name}`",
        result.on,
        _figures(cost.wall_s for cost in ours.values()),
        _figures(cost.cpu_s for cost in ours.values()),
        _figures(cost.peak_mb for cost in ours.values()),
        f"{growth:.1f}" if growth else "",
        _figures([first_s] if first_s else []),
        _figures(1000 * cost.stall_s for cost in ours.values() if cost.stall_s),
        result.peer_name,
        _figures(cost.wall_s for cost in peer.values()),
        _figures(cost.cpu_s for cost in peer.values()),
        _figures(_leads(result)),
        ", ".join(marks(result)),
    )
    return f"| {' | '.join(cell.replace('|', '/') for cell in cells)} |"


def marks(result: Result) -> list[str]:
    ours = _sound(result.ours)
    # Processor time has to agree, since the clock alone also shows the disk and whatever else is running.
    growth = min(_growth(ours, lambda cost: cost.wall_s), _growth(ours, lambda cost: cost.cpu_s))
    most_memory = _MOST_MEMORY_GROWTH if result.on in LONGER else GROWTH
    found = {
        "grows faster than its job": growth > GROWTH * _NOISE,
        "memory grows": _growth(ours, lambda cost: cost.peak_mb) > most_memory,
        "under twice its peer": any(lead < _LEAST_LEAD for lead in _leads(result)),
        "stalls": any((cost.stall_s or 0) > _LONGEST_STALL_S for cost in ours.values()),
    }
    failures = [
        f"**{whose}failed** ({size}: {' '.join(cost.failure.split())[:200]})"
        for whose, costs in (("", result.ours), ("peer ", result.peer))
        for size, cost in costs.items()
        if cost.failure
    ]
    return [*failures, *(mark for mark, applies in found.items() if applies)]


def _sound(costs: Mapping[str, Cost]) -> dict[str, Cost]:
    return {size: cost for size, cost in costs.items() if not cost.failure}


def _growth(costs: Mapping[str, Cost], figure: Callable[[Cost], float]) -> float:
    small, large = (figure(costs.get(size, Cost())) for size in SIZES)
    return large / small if small else 0.0


def _leads(result: Result) -> list[float]:
    peer = _sound(result.peer)
    return [peer[size].wall_s / cost.wall_s for size, cost in _sound(result.ours).items() if size in peer]


def _figures(values: Iterable[float]) -> str:
    return " / ".join(f"{value:.0f}" if value >= 10 else f"{value:.2g}" for value in values)
