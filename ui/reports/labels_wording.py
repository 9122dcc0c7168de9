"""A dataset's labels in words, for the terminal, the report and the window."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

FATES = {
    "kept_by_both": "Kept: the frame's own scan and the guide confirm it",
    "kept_by_geometry": "Kept: the own scan confirms it, where the guide has no opinion",
    "kept_by_guide": "Kept: the guide confirms it, where the own scan has no opinion",
    "hidden": "Rejected: hidden behind a nearer surface",
    "seen_through": "Rejected: the own scan saw through it, so it had moved",
    "at_edge": "Rejected: on the rim of another surface",
    "unconfirmed": "Rejected: nothing confirms it",
    "contradicted": "Rejected: the guide contradicts it",
}
_MOST_REASONS, _LONGEST_LIST = 10, 70


def headline(summary: Mapping[str, Any]) -> str:
    frames, labels, fates = summary["frames"], summary["labels"], Counter(summary["fates"])
    return (
        f"Labelled {frames:,} frame{'s' * (frames != 1)}: {labels / frames:,.0f} labels a frame, "
        f"{labels / max(fates.total(), 1):.1%} of the pixels and {labels / summary['scan_pixels']:.1f} times those "
        f"of one scan. Geometry alone confirms {fates['kept_by_geometry']:,} labels "
        f"({fates['kept_by_geometry'] / max(labels, 1):.1%})."
    )


def remarks(summary: Mapping[str, Any]) -> list[str]:
    beyond = summary["labels_beyond_scale"]
    return summary["notes"] + [
        f"{beyond:,} labels are negative or too large for this layout's 16 bits, and were left out."
    ] * bool(beyond)


def describe_labels(summary: Mapping[str, Any]) -> list[str]:
    lines, skipped = [headline(summary)], summary["skipped"]
    for each in skipped[:_MOST_REASONS]:
        frames = (
            each["frames"] if len(each["frames"]) < _LONGEST_LIST else f"{each['frames'][:_LONGEST_LIST]}..."
        )
        drive = f" of {each['drive']}" * (len(summary["drives"]) > 1)
        lines.append(f"Skipped {each['count']:,}{drive} ({frames}): {each['reason'].rstrip('.')}.")
    lines += ["dataset.json lists the other skipped frames."] * (len(skipped) > _MOST_REASONS)
    return lines + [f"Note: {note}" for note in remarks(summary)]
