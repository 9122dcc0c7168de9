"""The times and places of one topic's messages."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from foundation.arrays import Integers
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.sources.bags.containers.container import Channel, Data
from rig.sources.bags.parsing import parse, parse_header
from rig.sources.bags.storage import Bag, Place


def stamp_ns(header: Any) -> int:
    return header.stamp.sec * SECOND + header.stamp.nanosec


class Topic:
    """Takes each message once, in the bag's order. It is then read in the order of the stamps."""

    def __init__(self, bag: Bag, channel: Channel) -> None:
        self.bag = bag
        self.channel = channel
        self.name = channel.topic
        self.kind = channel.kind
        self.frame_id = ""
        self.unstamped = 0
        self._stamps_ns: list[int] = []
        self._places: list[Place] = []

    def __len__(self) -> int:
        return len(self._stamps_ns)

    def take(self, place: Place, data: Data) -> None:
        header = parse_header(self.channel, data)
        self._note(place, header.time_ns, header.frame_id)

    @cached_property
    def times_ns(self) -> Integers:
        return np.array(self._stamps_ns, np.int64)[self._order]

    def read[Item](
        self, index: int, convert: Callable[[Any], Item], parser: Callable[[Channel, Data], Any] = parse
    ) -> Item:
        """An InputError from `convert` gains the names of the bag and the topic."""
        data = self.bag.fetch(self.channel, self._places[self._order[index]])
        try:
            return convert(parser(self.channel, data))
        except InputError as error:
            raise InputError(
                f"{self.bag.path}: message {index} on {self.name} cannot be used. {error}"
            ) from None

    @cached_property
    def _order(self) -> Integers:
        return np.argsort(np.array(self._stamps_ns, np.int64), kind="stable")

    def _note(self, place: Place, time_ns: int, frame_id: str) -> int:
        """Gives the message's time, which is that of arrival only if its header holds none."""
        if time_ns <= 0 < place.log_ns:
            self.unstamped += 1
        self._stamps_ns.append(time_ns if time_ns > 0 else place.log_ns % (1 << 62))
        self._places.append(place)
        self.frame_id = self.frame_id or frame_id.lstrip("/")
        return self._stamps_ns[-1]
