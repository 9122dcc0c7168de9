import pytest


@pytest.fixture(scope="session")
def kitti(data):
    return data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync"
