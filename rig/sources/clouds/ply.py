"""The vertices of PLY files: ascii, and binary in either byte order."""

from dataclasses import dataclass, field

from foundation.arrays import Table
from foundation.errors import InputError
from rig.sources.clouds import tables
from rig.sources.clouds.tables import Field

_BYTE_ORDERS = {"ascii": "<", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    name: code
    for code, names in {
        "i1": ("char", "int8"),
        "u1": ("uchar", "uint8"),
        "i2": ("short", "int16"),
        "u2": ("ushort", "uint16"),
        "i4": ("int", "int32"),
        "u4": ("uint", "uint32"),
        "i8": ("int64",),
        "u8": ("uint64",),
        "f4": ("float", "float32"),
        "f8": ("double", "float64"),
    }.items()
    for name in names
}


@dataclass
class _Element:
    name: str
    count: int
    fields: list[Field] = field(default_factory=list)
    has_lists: bool = False  # its rows then differ in length


def parse_ply(content: bytes) -> Table:
    lines, body = tables.split_header(content, "end_header")
    encoding = next((words[1] for words in lines if words[0] == "format" and len(words) > 1), "")
    if encoding not in _BYTE_ORDERS:
        raise InputError(f"Its format is {encoding[:30]!r}, not one of {', '.join(_BYTE_ORDERS)}.")
    *earlier, vertices = _elements_up_to_vertices(lines, _BYTE_ORDERS[encoding])
    if vertices.has_lists:
        raise InputError("Its vertices hold lists, where only plain numbers can be read.")
    if encoding == "ascii":
        return tables.text_rows(body, vertices.fields, vertices.count, sum(each.count for each in earlier))
    if any(each.has_lists and each.count for each in earlier):
        raise InputError("Its faces come before its vertices, which can be read only in an ascii file.")
    start = sum(each.count * column.size for each in earlier for column in each.fields)
    return tables.binary_rows(body[start:], vertices.fields, vertices.count)


def _elements_up_to_vertices(lines: list[list[str]], byte_order: str) -> list[_Element]:
    elements: list[_Element] = []
    for words in lines:
        match words:
            case ["element" | "end_header", *_] if elements and elements[-1].name == "vertex":
                return elements
            case ["element", name, count]:
                elements.append(_Element(name, tables.header_count(count, name, tables.MOST_POINTS)))
            case ["property", "list", *_] if elements:
                elements[-1].has_lists = True
            case ["property", kind, name, *_] if elements and kind in _TYPES:
                elements[-1].fields.append(Field(name, byte_order + _TYPES[kind]))
            case ["property" | "element", *_]:
                raise InputError(f"Its header line {' '.join(words)[:60]!r} is not valid PLY.")
    raise InputError("Its header has no vertex element.")
