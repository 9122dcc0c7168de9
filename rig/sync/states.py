"""The states that a recording notes for each frame. Their numbers are stored, so they never change."""

from enum import IntEnum


class Reference(IntEnum):
    """What the rig's time comes from."""

    GPS = 0
    HOLDOVER = 1  # the host's clock, carried on from the last fit to GPS or PTP
    PTP = 2  # a grandmaster, with no GPS receiver in the rig to confirm it
    HOST = 3  # the host's wall clock as it stood at the start


class ClockState(IntEnum):
    """How a sensor's own clock is turned into the rig's time."""

    LOCKED = 0  # it keeps that time itself
    CORRECTED = 1  # so it does, but for an error of whole seconds, which is taken out
    FITTED = 2  # it runs free, and is fitted through the host's clock
    OWN_MASTER = 3  # fitted; a camera of the rig is the PTP master
    COUNTED = 4  # it has no clock, so each frame takes the time of its trigger


class TriggerSource(IntEnum):
    LIDAR_FORWARD = 0
    GPS_CLOCK = 1
    LINE = 2
    SOFTWARE = 3
    NO_LIDAR = 4  # scheduled on the clock, as the LiDAR's head could not be followed
    NO_PTP = 5  # an immediate action command, as the cameras shared no clock
    LATE = 6  # the command reached the camera after its time, and fired at once


def spoken(state: IntEnum) -> str:
    return state.name.lower().replace("_", "-")
