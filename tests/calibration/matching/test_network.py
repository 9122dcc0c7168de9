import numpy as np
import pytest
from onnx import TensorProto

from foundation.errors import InputError
from stereorig import StereoNetwork
from tests.calibration.matching.networks import IMAGE, coloured_pair, save_network


def both(shape):
    return {"left": shape, "right": shape}


EXPORTS = {
    "free size": {},
    "RAFT-Stereo": {
        "inputs": {"image1": IMAGE, "image2": IMAGE},
        "outputs": {"flow_lr": "coarse", "flow_up": "negative"},
    },
    "right listed first": {"inputs": {"right_image": IMAGE, "left_image": IMAGE}},
    "every axis free": {"inputs": both(["n", "c", "h", "w"])},
    "six channels": {"inputs": {"input": [1, 6, "h", "w"]}},
    "channels last": {"inputs": both([1, "h", "w", 3]), "channel_axis": 3, "outputs": {"out": "plane"}},
    "half precision": {"kind": TensorProto.FLOAT16},
    "bytes": {"kind": TensorProto.UINT8},
    "flow of two channels": {"outputs": {"flow": "flow"}},
    "iterations": {"outputs": {"early": "quarter", "late": "disparity"}},
    "only a coarse map": {"outputs": {"out": "coarse"}},
}


@pytest.mark.parametrize("export", EXPORTS)
def test_layouts(tmp_path, export):
    found = StereoNetwork(save_network(tmp_path / "n.onnx", **EXPORTS[export])).match(*coloured_pair())
    assert found.disparity.shape == found.confidence.shape == (50, 100)
    assert (found.disparity[:, :48] == 20).all()
    assert (found.disparity[:, 52:] == 40).all()


def test_a_fixed_size_scales_the_values_by_the_width(tmp_path):
    network = StereoNetwork(save_network(tmp_path / "n.onnx", both([1, 3, 32, 50])))
    assert network.match(*coloured_pair()).disparity[49, [0, 99]].tolist() == [40, 80]


def test_a_grey_network_and_an_unbalanced_pair(tmp_path):
    network = StereoNetwork(save_network(tmp_path / "n.onnx", both([1, 1, "h", "w"])))
    found = network.match(np.full((90, 120), 50, np.uint8), np.full((30, 40), 43, np.uint8))
    np.testing.assert_allclose(found.disparity, np.full((90, 120), 21), atol=1e-3)


@pytest.mark.parametrize(
    ("scaling", "value"),
    [
        ("0-1", 20 / 255),
        ("signed", 20 / 127.5),
        ("imagenet", (50 / 255 - 0.485) / 0.229 - (30 / 255 - 0.406) / 0.225),
    ],
)
def test_scalings(tmp_path, scaling, value):
    found = StereoNetwork(save_network(tmp_path / "n.onnx"), scaling).match(*coloured_pair())
    assert found.disparity[0, 0] == pytest.approx(value, abs=1e-5)


def test_confidence_and_range(tmp_path):
    path = save_network(tmp_path / "n.onnx", outputs={"disparity": "disparity", "confidence": "ratio"})
    found = StereoNetwork(path).match(*coloured_pair(), max_disparity=30)
    np.testing.assert_array_equal(found.disparity[0, [0, 99]], [20, np.nan])
    assert found.confidence[0, [0, 99]].tolist() == [0.25, 0]


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="is not a file"):
        StereoNetwork(path := tmp_path / "n.onnx")
    path.write_bytes(b"PK\3\4 a checkpoint")
    with pytest.raises(InputError, match="cannot be loaded as an ONNX model"):
        StereoNetwork(path)
    with pytest.raises(InputError, match="two image inputs"):
        StereoNetwork(save_network(path, {"image": IMAGE}))
    with pytest.raises(InputError, match="disparity output"):
        StereoNetwork(save_network(path, outputs={"loss": "number"})).match(*coloured_pair())
    with pytest.raises(InputError, match="no input scaling"):
        StereoNetwork(path, "percent")
