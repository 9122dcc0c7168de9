"""One camera, as a CameraInfo message describes it."""

from typing import Any

import numpy as np

from calibration.formats.tools.camera_info import CameraInfo
from foundation.arrays import Floats
from rig.sources.bags.containers.container import Channel, Data
from rig.sources.bags.parsing import parse
from rig.sources.bags.storage import Bag, Place
from rig.sources.bags.topics import Topic, stamp_ns

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"


class InfoTopic(Topic):
    """Keeps the first message that holds a calibration."""

    def __init__(self, bag: Bag, channel: Channel) -> None:
        super().__init__(bag, channel)
        self.info: Any = None

    def take(self, place: Place, data: Data) -> None:
        if self.info is None:
            info = parse(self.channel, data)
            if _numbers(info, "k").any():
                self.info = info
                self._note(place, stamp_ns(info.header), info.header.frame_id)


def info_of(message: Any) -> CameraInfo:
    roi = message.roi
    K, R, P = (_numbers(message, name).reshape(3, -1) for name in "krp")
    return CameraInfo(
        (message.width, message.height),
        message.distortion_model,
        _numbers(message, "d"),
        K,
        R,
        P,
        binning=(message.binning_x, message.binning_y),
        roi=(roi.x_offset, roi.y_offset, roi.width, roi.height),
    )


def _numbers(info: Any, name: str) -> Floats:
    return np.array(getattr(info, name if hasattr(info, name) else name.upper()), float)  # upper in ROS 1
