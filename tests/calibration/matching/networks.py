"""Small ONNX models with the inputs and outputs of stereo networks."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

IMAGE = [1, 3, "height", "width"]


def save_network(path, inputs=None, outputs=None, kind=TensorProto.FLOAT, channel_axis=1):
    """Its disparity is the left image's red minus the right one's blue, so that any mix-up shows.

    `inputs` has shapes by name, and `outputs` names one of the graph's values for each.
    """
    inputs, outputs = inputs or {"left": IMAGE, "right": IMAGE}, outputs or {"disparity": "disparity"}
    left, right = (sorted(inputs) * 2)[:2]
    channels = inputs[left][channel_axis]
    constants = {
        "first": np.array([0]),
        "last": np.array([channels - 1 if isinstance(channels, int) else 2]),
        "batch": np.array([0, channel_axis]),
        "lead": np.array([0, 1]),
        "quarter": np.float32(0.25),
    }
    node = helper.make_node
    nodes = [
        node("Cast", [left], ["l"], to=TensorProto.FLOAT),
        node("Cast", [right], ["r"], to=TensorProto.FLOAT),
        node("Gather", ["l", "first"], ["red"], axis=channel_axis),
        node("Gather", ["r", "last"], ["blue"], axis=channel_axis),
        node("Sub", ["red", "blue"], ["as given"]),
        node("Squeeze", ["as given", "batch"], ["the plane"]),
        node("Unsqueeze", ["the plane", "lead"], ["the disparity"]),
        node("Neg", ["the disparity"], ["the negative"]),
        node("Mul", ["the disparity", "quarter"], ["the quarter"]),
        node("Concat", ["the negative", "the quarter"], ["the flow"], axis=1),
        node("AveragePool", ["the quarter"], ["the coarse"], kernel_shape=[4, 4], strides=[4, 4]),
        node("Div", ["the quarter", "the disparity"], ["the ratio"]),
        node("ReduceMean", ["the plane"], ["the number"], keepdims=0),
        *(node("Identity", [f"the {value}"], [name]) for name, value in outputs.items()),
    ]
    graph = helper.make_graph(
        nodes,
        "stereo",
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def coloured_pair(height=50, width=100):
    """BGR images for which that network gives 20 in the left half and 40 in the right."""
    left, right = (np.full((height, width, 3), colour, np.uint8) for colour in ((7, 99, 50), (30, 3, 200)))
    left[:, width // 2 :, 2] = 70
    return left, right
