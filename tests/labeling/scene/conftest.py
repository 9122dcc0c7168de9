import shutil
from dataclasses import replace

import pytest

from tests.labeling.scene.scenes import label, loose_scene


@pytest.fixture(scope="session")
def patterns(tmp_path_factory):
    return loose_scene(tmp_path_factory.mktemp("pairs") / "square")


@pytest.fixture(scope="session")
def original(patterns, tmp_path_factory):
    return label(patterns, tmp_path_factory.mktemp("out"))


@pytest.fixture
def scene(original, tmp_path):
    return replace(original, out=shutil.copytree(original.out, tmp_path / "copy"))
