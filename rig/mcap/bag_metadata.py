"""The metadata.yaml that makes a folder of MCAP files a ROS 2 bag."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import yaml

from rig.mcap.writer import McapWriter

METADATA_FILE = "metadata.yaml"
_LARGEST_BYTES = 16 << 20


class BagFile(NamedTuple):
    name: str
    span_ns: tuple[int, int] | None
    counts: dict[tuple[str, str, str], int]  # by topic, type and QoS

    @staticmethod
    def of(name: str, writer: McapWriter) -> BagFile:
        channels = enumerate(writer.channels, start=1)
        counts = {
            (topic, schema.name, qos): writer.counts[number] for number, (topic, schema, qos) in channels
        }
        return BagFile(name, writer.span_ns, counts)


def bag_metadata(files: Sequence[BagFile]) -> str:
    """Version 5, which Humble and every later release read."""
    spans = [file.span_ns for file in files if file.span_ns] or [(0, 0)]
    first_ns, last_ns = min(span[0] for span in spans), max(span[1] for span in spans)
    totals: Counter[tuple[str, str, str]] = Counter()
    for file in files:
        totals.update(file.counts)
    topics = [
        {
            "topic_metadata": {
                "name": topic,
                "type": kind,
                "serialization_format": "cdr",
                "offered_qos_profiles": qos,
            },
            "message_count": count,
        }
        for (topic, kind, qos), count in totals.items()
    ]
    listed = [
        {"path": file.name, **_extent(*(file.span_ns or (last_ns, last_ns)), sum(file.counts.values()))}
        for file in files
    ]
    information = {
        "version": 5,
        "storage_identifier": "mcap",
        **_extent(first_ns, last_ns, totals.total()),
        "topics_with_message_count": topics,
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file.name for file in files],
        "files": listed,
    }
    return yaml.dump({"rosbag2_bagfile_information": information}, Dumper=yaml.CSafeDumper, sort_keys=False)


def listed_files(metadata: Path) -> list[str]:
    """The names of a bag's files. Empty, if its metadata is absent or spoilt."""
    try:
        with metadata.open("rb") as file:
            document = yaml.load(file.read(_LARGEST_BYTES), yaml.CSafeLoader)
        return [
            PurePath(name).name for name in document["rosbag2_bagfile_information"]["relative_file_paths"]
        ]
    except OSError, yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError:
        return []


def _extent(first_ns: int, last_ns: int, messages: int) -> dict[str, object]:
    return {
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "duration": {"nanoseconds": last_ns - first_ns},
        "message_count": messages,
    }
