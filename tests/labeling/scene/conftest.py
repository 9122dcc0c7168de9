import pytest

from tests.labeling.scene.scenes import label, loose_scene


@pytest.fixture(scope="session")
def patterns(tmp_path_factory):
    return loose_scene(tmp_path_factory.mktemp("pairs") / "square")


@pytest.fixture
def scene(patterns, tmp_path):
    return label(patterns, tmp_path / "out")
