import cv2
import numpy as np
import pytest

from tests.calibration.matching.networks import coloured_pair, save_network
from tests.calibration.matching.shifted import share_found, shifted_pair


def saved(folder, pair):
    paths = folder / "gauche é.png", folder / "droite [1].png"
    for path, image in zip(paths, pair, strict=True):
        path.write_bytes(cv2.imencode(".png", image)[1])
    return paths


def test_match_writes_maps_that_opencv_reads(cli, tmp_path):
    pair, out = saved(tmp_path, shifted_pair(12.5)), tmp_path / "out.pfm"
    extras = "--confidence", tmp_path / "trust.png", "--picture", tmp_path / "picture.png"
    summary = cli("match", *pair, out, *extras, "--json").json
    assert summary["median_px"] == pytest.approx(12.5, abs=0.05)
    assert not summary["notes"]
    found, trust, picture = (cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in (out, *extras[1::2]))
    assert share_found(found, 12.5) > 0.97
    np.testing.assert_array_equal(trust == 0, np.isinf(found))
    assert picture.shape == (100, 300, 3)
    assert "--overwrite" in cli("match", *pair, out, status=2).stderr
    assert "not swapped" in cli("match", *pair[::-1], out, "--overwrite").stdout


def test_one_image_given_twice_is_noted(cli, tmp_path):
    left, _ = saved(tmp_path, shifted_pair(12.5))
    assert "are the same" in cli("match", left, left, tmp_path / "out.pfm", "--json").json["notes"][0]


def test_a_png_never_wraps(cli, tmp_path):
    pair = saved(tmp_path, shifted_pair(270, 40, 700))
    assert "Write .pfm" in cli("match", *pair, tmp_path / "out.png", status=2).stderr
    assert not (tmp_path / "out.png").exists()


def test_a_network_takes_the_matcher_s_place(cli, tmp_path):
    model = save_network(tmp_path / "network.onnx")
    cli("match", *saved(tmp_path, coloured_pair()), tmp_path / "out.npy", "--model", model)
    assert np.load(tmp_path / "out.npy")[0, [0, 99]].tolist() == [20, 40]
