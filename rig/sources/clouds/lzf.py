"""LZF decompression, as compressed PCD files need it."""

import numba

from foundation.arrays import Bytes
from foundation.compiled import kernel


@kernel
def unpack_lzf(packed: Bytes, out: Bytes) -> bool:
    """Fill `out`. False if the stream is damaged or is not exactly that long."""
    read = written = 0
    while read < len(packed):
        control = numba.int64(packed[read])
        read += 1
        if control < 32:
            length = control + 1
            if read + length > len(packed) or written + length > len(out):
                return False
            for step in range(length):
                out[written + step] = packed[read + step]
            read += length
        else:
            length = (control >> 5) + 2
            if length == 9 and read < len(packed):
                length += numba.int64(packed[read])
                read += 1
            if read == len(packed):
                return False
            distance = ((control & 31) << 8) + numba.int64(packed[read]) + 1
            read += 1
            if distance > written or written + length > len(out):
                return False
            # Byte by byte, since a match may overlap what it writes.
            for target in range(written, written + length):
                out[target] = out[target - distance]
        written += length
    return written == len(out)
