import numpy as np
import pytest
import velodyne_decoder as vd

from drivers.velodyne.packets import as_rows
from tests.drivers.velodyne.units import follow, packets


@pytest.fixture(scope="session")
def built_table():
    """The laser table that the built HDL-64E packets carry."""
    return follow(*packets("S3", 1.25))[0].status.laser_table


@pytest.fixture(scope="session")
def real(data):
    """A real capture's data packets, their arrival times and its position packets, read by dpkt."""

    def read(name):
        every = list(vd.util.iter_pcap(data / "velodyne" / name))
        whole = [(time_s, payload) for time_s, payload in every if len(payload) == 1206]
        host_ns = np.array([round(time_s * 1e6) * 1000 for time_s, _ in whole])
        return as_rows([p for _, p in whole]), host_ns, [p for _, p in every if len(p) == 512]

    return read
