"""Constructed segmentation models, and the simulator's street as their input."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from rig.simulation.world.scenery.solids import Category

# Of road, vegetation, building, car, person and sky: one class for each category, in the categories' order.
TRAIN_IDS, LABEL_IDS = np.array([0, 8, 2, 13, 11, 10]), np.array([7, 21, 11, 26, 24, 23])
RGB = np.uint8([(128, 64, 128), (107, 142, 35), (70, 70, 70), (0, 0, 142), (220, 20, 60), (70, 130, 180)])
IMAGENET = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_PARTS_OF_A_VEHICLE = 10


def painted(categories):
    """As BGR."""
    return np.ascontiguousarray(RGB[categories][..., ::-1])


def save_segmenter(
    path,
    shape=(1, 3, "height", "width"),
    outputs=None,
    ids=TRAIN_IDS,
    classes=19,
    stride=1,
    scaling=IMAGENET,
    kind=TensorProto.FLOAT,
    bgr=False,
):
    """It gives each pixel the class of the nearest colour, so any mistake in feeding it shows."""
    colours = ((RGB - np.array(scaling[0])) / scaling[1])[:, :: -1 if bgr else 1]
    weights, biases = np.zeros((classes, 3, 1, 1), np.float32), np.full(classes, -1e9, np.float32)
    weights[ids, :, 0, 0], biases[ids] = 2 * colours, -(colours**2).sum(axis=1)
    outputs, node = outputs or {"logits": "scores"}, helper.make_node
    nodes = [
        node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2] if shape[3] == 3 else [0, 1, 2, 3]),
        node("Conv", ["planes", "weights", "biases"], ["fine"]),
        node("AveragePool", ["fine"], ["the scores"], kernel_shape=[stride] * 2, strides=[stride] * 2),
        node("Neg", ["the scores"], ["the nonsense"]),
        node("Sqrt", ["the scores"], ["the overflow"]),
        node("Transpose", ["the scores"], ["the scores last"], perm=[0, 2, 3, 1]),
        node("ArgMax", ["the scores"], ["the ids"], axis=1, keepdims=0),
        node("ArgMax", ["the scores"], ["kept"], axis=1),
        node("Cast", ["kept"], ["the float ids"], to=TensorProto.FLOAT),
        node("ReduceMax", ["the scores"], ["the best"], axes=[1]),
        node("GlobalAveragePool", ["the scores"], ["the verdict"]),
        *(node("Identity", [f"the {value}"], [name]) for name, value in outputs.items()),
    ]
    types = {
        name: TensorProto.INT64 if value == "ids" else TensorProto.FLOAT for name, value in outputs.items()
    }
    graph = helper.make_graph(
        nodes,
        "segmenter",
        [helper.make_tensor_value_info("image", kind, shape)],
        [helper.make_tensor_value_info(name, types[name], None) for name in outputs],
        [numpy_helper.from_array(weights, "weights"), numpy_helper.from_array(biases, "biases")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def vehicles_in(film, turn):
    """A mask for each vehicle in view."""
    scenery = film.journey.scenery
    solids = [solid for group in (scenery.fixed, *scenery.movers.bodies) for solid in group]
    is_part = np.array([solid.category == Category.VEHICLE for solid in solids] + [False])
    numbers = np.where(is_part, (is_part.cumsum() - 1) // _PARTS_OF_A_VEHICLE, -1)[film.solids(turn)]
    return [numbers == number for number in np.unique(numbers[numbers >= 0])]


def box_round(mask):
    rows, columns = np.nonzero(mask)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def kitti_line(name, edges, score="", occluded=0):
    box = " ".join(f"{edge:.2f}" for edge in edges)
    return f"{name} 0.00 {occluded} -1.58 {box} 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59 {score}".strip() + "\n"
