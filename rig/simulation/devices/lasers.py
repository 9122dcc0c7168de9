"""The simulated HDL-64E's own lasers: their table, the rays that they cast and the status bytes that tell of them."""

import struct
from dataclasses import dataclass

import numpy as np
from velodyne_decoder.hdl64e import crc16

from drivers.velodyne.status import FIXED_TYPES
from foundation.arrays import Bytes, Floats, Integers


@dataclass(frozen=True)
class Lasers:
    """In the units of the table that the unit sends, so that it describes them exactly."""

    elevation_cdeg: Integers
    rotation_cdeg: Integers
    correction_mm: Integers
    height_mm: Integers
    side_mm: Integers

    @staticmethod
    def made_up(random: np.random.Generator) -> Lasers:
        upper, lower = (
            random.permutation(np.linspace(-833, 200, 32)),
            random.permutation(np.linspace(-2433, -883, 32)),
        )
        columns = (
            np.concatenate([upper, lower]) + random.normal(0, 3, 64),
            random.uniform(-500, 500, 64) * np.repeat([1, 1.7], 32),
            random.uniform(1100, 1450, 64),
            np.repeat([205, 130], 32) + random.uniform(-10, 10, 64),
            np.tile([26, -26], 32),
        )
        return Lasers(*(np.rint(column).astype(np.int64) for column in columns))

    def rays(self, head_rad: Floats) -> tuple[Floats, Floats]:
        """Origins and directions, (N, 64, 3), from the head's azimuth as each laser fires, (N, 64)."""
        bearing = head_rad - np.radians(self.rotation_cdeg / 100)
        elevation = np.radians(self.elevation_cdeg / 100)
        sine, cosine, ones = np.sin(bearing), np.cos(bearing), np.ones_like(bearing)
        origins = (
            np.stack([self.side_mm * sine, self.side_mm * cosine, self.height_mm * ones], axis=-1) / 1000
        )
        level = np.cos(elevation)
        return origins, np.stack([level * cosine, -level * sine, np.sin(elevation) * ones], axis=-1)

    def status_cycle(self, dual: bool, rpm: int) -> tuple[Bytes, Bytes]:
        """The type and value of each of the 4160 packets, with the clock's fields left at zero."""
        columns = self.elevation_cdeg, self.rotation_cdeg, self.correction_mm, self.height_mm, self.side_mm
        # The near and focal corrections are zero: they move a point off its ray, and alter its intensity.
        records = [
            struct.pack("<B9hBB", laser, elevation, rotation, correction, 0, 0, height, side, 0, 0, 0, 255)
            for laser, (elevation, rotation, correction, height, side) in enumerate(
                zip(*columns, strict=True)
            )
        ]
        checksum = crc16(b"".join(record[1:] for record in records))
        values = b"UNIT#\x18\x18" + bytes(7).join(records) + bytes([24, 1, 15, 12, 0, 0, 25])
        values += struct.pack("<hHHH8xBxBH", rpm, 0, 36000, 100, 2 * dual, 0xA8, checksum)
        kinds = b"12345\xf7\xf6" + b"W234567".join([b"1234567" * 3] * 64) + b"1234567"
        kinds += b"\xfe\xff\xfc\xfd\xfa\xfb7" + b"1234567" + b"12\xf94\xf867"
        cycle = np.zeros((2, 260, 16), np.uint8)
        cycle[0, :, :9] = list(FIXED_TYPES)
        cycle[1, :, 7:9] = 35, 0x47  # temperature and firmware
        cycle[:, :, 9:] = np.frombuffer(kinds + values, np.uint8).reshape(2, 260, 7)
        return cycle[0].ravel(), cycle[1].ravel()
