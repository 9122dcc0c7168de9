"""UTC, GPS and TAI. An instant is integer nanoseconds of Unix UTC."""

from datetime import UTC, datetime

MICROSECOND = 1_000
MILLISECOND = 1_000_000
SECOND = 1_000_000_000
MINUTE = 60 * SECOND
HOUR = 3600 * SECOND

GPS_EPOCH_NS = 315_964_800 * SECOND
TAI_MINUS_GPS_S = 19

# (first Unix second, GPS - UTC from then on), newest first. A device's own figure wins over this table.
_LEAPS = [
    (1_483_228_800, 18),
    (1_435_708_800, 17),
    (1_341_100_800, 16),
    (1_230_768_000, 15),
    (1_136_073_600, 14),
]


def gps_minus_utc_s(gps_ns: int) -> int:
    """Leap seconds in force at a GPS time, counted from 1980-01-06."""
    seconds = (gps_ns + GPS_EPOCH_NS) // SECOND
    return next((leaps for start, leaps in _LEAPS if seconds - leaps >= start), 13)


def format_instant(time_ns: int) -> str:
    """An instant as people read it, to the millisecond."""
    seconds, fraction = divmod(time_ns, SECOND)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}.{fraction // MILLISECOND:03d} UTC"
