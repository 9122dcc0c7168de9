"""Phrases that the terminal and the reports share."""

from collections.abc import Mapping
from typing import Any

from rig.evidence.verdict import Interval

_UNITS = {"camera": "images", "lidar": "scans", "imu": "samples"}


def stream_text(facts: Mapping[str, Any]) -> str:
    parts = [f"{facts['count']:,} {_UNITS[facts['kind']]}"]
    parts += ["{} x {}".format(*facts["size_px"])] if "size_px" in facts else []
    phrases = {"bayer": "Bayer {}", "bits": "{} bits", "serial": "serial {}", "model": "{}"}
    phrases |= {"packets": "{:,} packets", "points": "{:,} points", "lost_packets": "{:,} packets lost"}
    return ", ".join(parts + [phrase.format(facts[key]) for key, phrase in phrases.items() if facts.get(key)])


def interval_text(interval: Interval) -> str:
    frames = (
        f"frames {interval.first}-{interval.last}" if interval.frame_sets > 1 else f"frame {interval.first}"
    )
    verdict = "usable" if interval.usable else f"NOT usable: {'; '.join(interval.problems)}"
    return f"{frames} {verdict}" + (f" ({'; '.join(interval.remarks)})" if interval.remarks else "")
