"""A scene's labels in words, for the terminal, the report and the window."""

from collections.abc import Mapping
from typing import Any


def headline(summary: Mapping[str, Any]) -> str:
    start = f"{summary['scene']}: labelled {summary['labelled']:.1%} of the left view from {summary['pairs']} pairs"
    if summary["disparity_px"] is None or summary["median_sigma_px"] is None:
        return f"{start}."
    lowest, highest = summary["disparity_px"]
    return (
        f"{start}, with disparities of {lowest:.0f} to {highest:.0f} px and a median standard deviation of "
        f"{summary['median_sigma_px']:.3f} px."
    )


def flatness(summary: Mapping[str, Any]) -> str:
    planes = summary["planes"]
    if not (count := planes["count"]):
        return "No flat region was found. Draw one in the editor to get a plane residual."
    before = f", and {planes['mean_unfiltered_px']:.3f} px before the bilateral filter" * summary["smooth"]
    return (
        f"The mean plane residual of {count} {'drawn' if planes['drawn'] else 'flat'} region{'s' * (count != 1)} "
        f"is {planes['mean_residual_px']:.3f} px{before}."
    )


def remarks(summary: Mapping[str, Any]) -> list[str]:
    said = list(summary["notes"])
    if limit_px := summary["edited_max_sigma_px"]:
        said.append(
            f"The editor's limit of {limit_px:.3f} px on the standard deviation holds for this scene."
        )
    if share := summary["removed_by_hand"]:
        said.append(f"Edits remove {share:.2%} of the left view.")
    if summary["materials"][0] == 1:
        said.append("No material is marked, so all counts as opaque. Mark glass and mirrors in the editor.")
    return said


def describe_scene(summary: Mapping[str, Any]) -> list[str]:
    return [headline(summary), flatness(summary), *(f"Note: {each}" for each in remarks(summary))]
