"""The Point Cloud Library's PCD files: ascii, binary and binary_compressed."""

import struct
from collections.abc import Sequence

import numpy as np

from foundation.arrays import Table
from foundation.errors import InputError
from rig.sources.clouds import tables
from rig.sources.clouds.tables import Field

_TYPES = {"f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"}
# LZF's longest match turns 3 bytes into 264.
_BEST_LZF_RATIO = 88
_MOST_UNPACKED_BYTES = 2**31


def parse_pcd(content: bytes) -> Table:
    lines, body = tables.split_header(content, "DATA")
    header = {words[0].upper(): words[1:] for words in lines}
    fields, count = _fields(header), _point_count(header)
    match " ".join(header["DATA"]).lower():
        case "ascii":
            return tables.text_rows(body, fields, count)
        case "binary":
            return tables.binary_rows(body, fields, count)
        case "binary_compressed":
            return _compressed_rows(body, fields, count)
        case other:
            raise InputError(f"Its DATA is {other[:30]!r}, not ascii, binary or binary_compressed.")


def _fields(header: dict[str, list[str]]) -> list[Field]:
    names = header.get("FIELDS") or header.get("COLUMNS")
    if not names:
        raise InputError("Its header has no FIELDS line.")
    defaults = {"TYPE": "F", "SIZE": "4", "COUNT": "1"}  # PCL's, for files before version 0.7
    lists = [header.get(key, [default] * len(names)) for key, default in defaults.items()]
    if any(len(entries) != len(names) for entries in lists):
        raise InputError(f"Its header has {len(names)} FIELDS, but not as many of TYPE, SIZE and COUNT.")
    fields = []
    for name, kind, size, count in zip(names, *lists, strict=True):
        if kind.lower() + size not in _TYPES:
            raise InputError(f"Its field {name} has TYPE {kind} and SIZE {size}, which PCD does not define.")
        fields.append(Field(name, f"<{kind.lower()}{size}", tables.header_count(count, "COUNT", 65_536)))
    return fields


def _point_count(header: dict[str, list[str]]) -> int:
    counts = {
        key: tables.header_count(" ".join(header[key]), key, tables.MOST_POINTS)
        for key in ("POINTS", "WIDTH", "HEIGHT")
        if key in header
    }
    if "POINTS" in counts:
        return counts["POINTS"]
    if "WIDTH" not in counts:
        raise InputError("Its header gives neither POINTS nor WIDTH.")
    return tables.header_count(str(counts["WIDTH"] * counts.get("HEIGHT", 1)), "points", tables.MOST_POINTS)


def _compressed_rows(body: memoryview, fields: Sequence[Field], count: int) -> Table:
    """Two sizes, then LZF of one field's values after another's."""
    if not count:
        return np.zeros(0, tables.row_type(fields))
    packed_size, size = struct.unpack_from("<II", body) if len(body) >= 8 else (len(body), 0)
    if 8 + packed_size > len(body):
        raise InputError("Its compressed points are cut off.")
    if size != count * tables.row_type(fields).itemsize:
        fields = [field for field in fields if field.name != "_"]  # PCL stores no padding here
    row = tables.row_type(fields)
    if size != count * row.itemsize or size > min(_BEST_LZF_RATIO * packed_size, _MOST_UNPACKED_BYTES):
        raise InputError(
            f"Its {packed_size:,} compressed bytes cannot hold the {count:,} points it promises."
        )

    from rig.sources.clouds.lzf import unpack_lzf  # numba takes half a second to import

    planes = np.empty(size, np.uint8)
    if not unpack_lzf(np.frombuffer(body, np.uint8, packed_size, 8), planes):
        raise InputError("Its compressed points are damaged.")
    table = np.zeros(count, row)
    for name, (kind, offset, *_) in (row.fields or {}).items():
        table[name] = np.frombuffer(planes, kind, count, offset * count)
    return table
