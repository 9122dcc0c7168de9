"""What PCD and PLY share: a text header, then rows of numbers as text or as bytes."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foundation.arrays import Floats, Table
from foundation.errors import InputError

LARGEST_CLOUD_BYTES = 2**31
MOST_POINTS = 50_000_000
LONGEST_HEADER = 65_536
LONGEST_ROW = 65_536


@dataclass(frozen=True)
class Field:
    name: str
    type: str  # NumPy's code, such as "<f4"
    count: int = 1

    @property
    def size(self) -> int:
        return np.dtype(self.type).itemsize * self.count


def split_header(content: bytes, last_keyword: str) -> tuple[list[list[str]], memoryview]:
    """The words of each header line, up to the one that starts with the keyword, and what follows it."""
    lines, length = [], 0
    for line in content[:LONGEST_HEADER].splitlines(keepends=True):
        length += len(line)
        if words := line.decode("utf-8-sig", errors="replace").split():
            lines.append(words)
            if words[0].lower() == last_keyword.lower():
                return lines, memoryview(content)[length:]
    raise InputError(f"It has no header that ends in {last_keyword}, so it is of another format or cut off.")


def header_count(word: str, what: str, limit: int) -> int:
    if not (word.isascii() and word.isdigit()):
        raise InputError(f"Its header gives {what} as {word[:30]!r}, which is not a count.")
    if len(word) > 20 or int(word) > limit:
        raise InputError(f"Its header gives {what} as {word[:30]}, and the limit is {limit:,}.")
    return int(word)


def row_type(fields: Sequence[Field]) -> np.dtype[np.void]:
    """One row's layout. Arrays, padding and repeated names take their room and are not read."""
    layout: dict[str, tuple[str, int]] = {}
    offset = 0
    for field in fields:
        if field.count == 1:
            layout.setdefault(field.name, (field.type, offset))
        offset += field.size
    if not 0 < offset <= LONGEST_ROW:
        raise InputError(f"Its header gives a point {offset:,} bytes; 1 to {LONGEST_ROW:,} can be read.")
    formats, offsets = [kind for kind, _ in layout.values()], [start for _, start in layout.values()]
    return np.dtype({"names": list(layout), "formats": formats, "offsets": offsets, "itemsize": offset})


def binary_rows(body: memoryview, fields: Sequence[Field], count: int) -> Table:
    row = row_type(fields)
    _check_count(len(body) // row.itemsize, count)
    return np.frombuffer(body, row, count)


def text_numbers(body: memoryview, columns: int, most_rows: int, skip_rows: int = 0) -> Floats:
    # A number takes two bytes at least. The bound keeps a false count from reserving memory.
    most_rows = min(most_rows, len(body) // (2 * columns) + 1)
    lines = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8-sig", errors="replace")
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about blank lines
            numbers = np.loadtxt(lines, ndmin=2, skiprows=skip_rows, max_rows=most_rows)
    except ValueError as error:
        reason = str(error).split(";")[0].rstrip(".")
        raise InputError(f"Its points are not rows of {columns} numbers: {reason}.") from None
    if len(numbers) and numbers.shape[1] != columns:
        raise InputError(f"Its rows should hold {columns} numbers, and they hold {numbers.shape[1]}.")
    return numbers.reshape(-1, columns)


def text_rows(body: memoryview, fields: Sequence[Field], count: int, skip_rows: int = 0) -> Table:
    row = row_type(fields)
    numbers = text_numbers(body, sum(field.count for field in fields), count, skip_rows)
    _check_count(len(numbers), count)
    table = np.zeros(count, row)
    starts = np.cumsum([0, *(field.count for field in fields)])
    with np.errstate(over="ignore", invalid="ignore"):
        for field, start in reversed(list(zip(fields, starts, strict=False))):
            if field.count == 1:
                table[field.name] = numbers[:, start]
    return table


def _check_count(found: int, promised: int) -> None:
    if found < promised:
        raise InputError(f"Its header promises {promised:,} points and it holds {found:,}, so it is cut off.")
