"""Compact images: lossless, and quick because the chunk's entropy coder is left a quarter of the bytes.

Each pixel is predicted from those above and to its left. The errors are cut into tiles of 4 x 8, and each tile
keeps as many bits as its largest needs. Only the top two of those are worth coding; the rest are noise, and
are stored as they are. `docs/recording-format.md` gives the layout.
"""

import numpy as np

from foundation.arrays import Bytes, Pixels, Table
from foundation.compiled import kernel

ROWS, COLUMNS = 8, 4  # of a tile; a row of it is one 32-bit word, so that whole strips are handled as vectors
LOW_PLANES = 6
_ONE, _THREE = np.uint32(0x01010101), np.uint32(0x03030303)


class Compactor:
    """Keeps its buffers from frame to frame, as fresh memory would cost as much as the work."""

    def __init__(self) -> None:
        self._buffer = np.empty(0, np.uint32)

    def __call__(self, pixels: Pixels, mosaic: bool) -> list[memoryview]:
        """The widths, the top bits and the noise. They hold until the next call."""
        tiles = _tiles(pixels.shape, pixels.itemsize)
        if len(self._buffer) < 9 * tiles:
            self._buffer = np.empty(9 * tiles, np.uint32)
        widths = self._buffer.view(np.uint8)[: tiles + -tiles % 4]
        tops, lows = self._buffer[tiles : 3 * tiles], self._buffer[3 * tiles :]
        widths[tiles:] = 0
        source = np.ascontiguousarray(pixels).view()
        source.flags.writeable = False  # one compiled version serves both
        errors = np.zeros((3, pixels.shape[1] + 1), f"i{pixels.itemsize}")  # two rows in turn, and zeros
        top_words, low_words = _compact(source, mosaic, errors, widths, tops, lows)
        return [part.view(np.uint8).data for part in (widths, tops[:top_words], lows[:low_words])]


def restored(data: Bytes, shape: tuple[int, int], itemsize: int, mosaic: bool) -> Pixels:
    """Raises ValueError if the data does not fit the shape."""
    tiles = _tiles(shape, itemsize)
    widths, words = data[:tiles].copy(), data[tiles + -tiles % 4 :]
    counts = np.bincount(widths, minlength=9)
    top_words, low_words = 2 * int(counts[1:].sum()), int(counts[2:9] @ np.arange(7))
    if len(widths) < tiles or len(counts) > 9 or len(words) != 4 * (top_words + low_words):
        raise ValueError("the compact image does not fit its size")
    padded = np.concatenate([words, np.zeros(4 * ROWS, np.uint8)]).view(np.uint32)
    pixels, errors = np.empty(shape, f"u{itemsize}"), np.zeros(shape[1] + 1, f"i{itemsize}")
    _restore(widths, padded, padded[top_words:], mosaic, errors, pixels)
    return pixels


def _tiles(shape: tuple[int, ...], itemsize: int) -> int:
    return -(-shape[0] // ROWS) * -(-shape[1] // COLUMNS) * itemsize


@kernel
def _compact(
    pixels: Pixels, mosaic: bool, errors: Table, widths: Bytes, tops: Table, lows: Table
) -> tuple[int, int]:
    height, width = pixels.shape
    across, step = -(-width // COLUMNS), 2 if mosaic else 1
    strip = np.zeros((ROWS, pixels.itemsize * across * COLUMNS), np.uint8)
    work = np.empty((3 + LOW_PLANES, pixels.itemsize * across), np.uint32)
    folded, black = np.empty(width, pixels.dtype), np.zeros(width, pixels.dtype)
    tile = top_words = low_words = 0
    for y in range(height):
        here, above = errors[y % 2], errors[1 - y % 2]
        if y < step:
            _predict(pixels[y], black, step, here[1:])
        else:
            _predict(pixels[y], pixels[y - step], step, here[1:])
        _fold(here[1:], here if mosaic else errors[2], above[1:] if mosaic else errors[2], folded)
        _split(folded, strip[y % ROWS])
        if y % ROWS == ROWS - 1 or y == height - 1:
            strip[y % ROWS + 1 :] = 0
            _slice_bits(strip.view(np.uint32), work)
            added = _gather(work, widths[tile:], tops[top_words:], lows[low_words:])
            tile, top_words, low_words = tile + work.shape[1], top_words + added[0], low_words + added[1]
    return top_words, low_words


@kernel
def _predict(row: Pixels, above: Pixels, step: int, errors: Table) -> None:
    """Each pixel less the mean of the nearest two of its colour."""
    for x in range(min(step, len(row))):
        errors[x] = row[x] - above[x]
    own, up, later = row[step:], above[step:], errors[step:]
    for x in range(len(own)):
        later[x] = own[x] - ((row[x] + up[x] + 1) >> 1)


@kernel
def _fold(errors: Table, left: Table, above: Table, folded: Pixels) -> None:
    """An edge shows in the other colours' errors too. What remains goes 0, -1, 1, -2 to 0, 1, 2, 3."""
    signed, narrow = folded.view(errors.dtype), errors.dtype.type
    for x in range(len(folded)):
        # (left + above + 2) >> 2 is taken in steps that never outgrow the type, which keeps the vectors full.
        mean = narrow(narrow(left[x] & above[x]) + (narrow(left[x] ^ above[x]) >> 1))
        rest = narrow(errors[x] - narrow(mean - (mean >> 1)))
        signed[x] = narrow(rest + rest) ^ -narrow(rest < 0)


@kernel
def _split(folded: Pixels, row: Bytes) -> None:
    """The high bytes of 16-bit pixels make tiles of their own."""
    for x in range(len(folded)):
        row[x] = folded[x]
    if folded.itemsize == 2:
        high = row[len(row) // 2 :]
        for x in range(len(folded)):
            high[x] = folded[x] >> 8


@kernel
def _slice_bits(words: Table, work: Table) -> None:
    """Into the rows of `work`: each tile's width in bits, its two words of top bits, and its low bit planes."""
    widths, tiles = work[0], words.shape[1]
    for tile in range(tiles):
        used = np.uint32(0)
        for row in range(ROWS):
            used |= words[row, tile]
        byte = np.uint32((used | used >> 8 | used >> 16 | used >> 24) & 255)
        width = np.uint32(0)
        for bit in range(8):
            width += np.uint32(byte >= 1 << bit)
        widths[tile] = width
    for half in range(2):
        rows, out = words[4 * half :], work[1 + half]
        for tile in range(tiles):
            low_bits, word = (max(widths[tile], np.uint32(2)) - np.uint32(2)) & np.uint32(7), np.uint32(0)
            for row in range(4):
                word |= np.uint32((rows[row, tile] >> low_bits & _THREE) << np.uint32(2 * row))
            out[tile] = word
    for plane in range(LOW_PLANES):
        out, shift = work[3 + plane], np.uint32(plane & 7)
        for tile in range(tiles):
            word = np.uint32(0)
            for row in range(ROWS):
                word |= np.uint32((words[row, tile] >> shift & _ONE) << np.uint32(row))
            out[tile] = word


@kernel
def _gather(work: Table, widths: Bytes, tops: Table, lows: Table) -> tuple[int, int]:
    """Every word is stored and the unwanted ones are overwritten, which is far quicker than branching."""
    top = low = np.uint64(0)
    for tile in range(work.shape[1]):
        widths[tile] = width = work[0, tile]
        tops[top], tops[top + np.uint64(1)] = work[1, tile], work[2, tile]
        for plane in range(LOW_PLANES):
            lows[low + np.uint64(plane)] = work[3 + plane, tile]
        top += np.uint64(2 * (width > 0))
        low += np.uint64(max(width - 2, 0))
    return int(np.int64(top)), int(np.int64(low))


@kernel
def _restore(widths: Bytes, tops: Table, lows: Table, mosaic: bool, errors: Table, pixels: Pixels) -> None:
    height, width = pixels.shape
    across, step = -(-width // COLUMNS), 2 if mosaic else 1
    words = np.empty((ROWS, pixels.itemsize * across), np.uint32)
    work = np.empty((3 + LOW_PLANES, words.shape[1]), np.uint32)
    black = np.zeros(width, pixels.dtype)
    tile = top = low = 0
    for y in range(height):
        if y % ROWS == 0:
            used = _scatter(widths[tile:], tops[top:], lows[low:], work)
            tile, top, low = tile + words.shape[1], top + used[0], low + used[1]
            _join_bits(work, words)
        above = pixels[y - step] if y >= step else black
        _unpredict(words[y % ROWS].view(np.uint8), above, mosaic, errors, pixels[y])


@kernel
def _scatter(widths: Bytes, tops: Table, lows: Table, work: Table) -> tuple[int, int]:
    top = low = 0
    for tile in range(work.shape[1]):
        filled, low_bits = widths[tile] > 0, max(widths[tile] - 2, 0)
        work[0, tile], work[1, tile], work[2, tile] = low_bits, tops[top] * filled, tops[top + 1] * filled
        for plane in range(LOW_PLANES):
            work[3 + plane, tile] = lows[low + plane] * (plane < low_bits)
        top, low = top + 2 * filled, low + low_bits
    return top, low


@kernel
def _join_bits(work: Table, words: Table) -> None:
    for row in range(ROWS):
        tops, out = work[1 + row // 4], words[row]
        top_at, low_at = np.uint32(row % 4 * 2), np.uint32(row & 7)
        for tile in range(len(out)):
            word = np.uint32((tops[tile] >> top_at & _THREE) << (work[0, tile] & np.uint32(7)))
            for plane in range(LOW_PLANES):
                word |= np.uint32((work[3 + plane, tile] >> low_at & _ONE) << np.uint32(plane))
            out[tile] = word


@kernel
def _unpredict(folded: Bytes, above: Pixels, mosaic: bool, errors: Table, row: Pixels) -> None:
    """`errors` holds those of the row above, and is left holding this row's."""
    high = folded[len(folded) // 2 :]
    error = left = second_left = 0
    for x in range(len(row)):
        value = np.int64(folded[x]) | (np.int64(high[x]) << 8 if row.itemsize == 2 else 0)
        errors[x] = ((value >> 1) ^ -(value & 1)) + ((error + errors[x] + 2) >> 2 if mosaic else 0)
        error, beside = errors[x], second_left if mosaic else left
        row[x] = error + (above[x] if x < 1 + mosaic else (beside + above[x] + 1) >> 1)
        left, second_left = row[x], left
