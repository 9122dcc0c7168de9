"""Sensors' places as ROS keeps them: a launch file that publishes static transforms."""

from xml.etree import ElementTree

from calibration.calibration import Calibration
from foundation.names import ros_frames

LAUNCH_FILE = "transforms.launch"
_ARGUMENTS = "x", "y", "z", "qx", "qy", "qz", "qw"


def launch_text(calibration: Calibration) -> str:
    """For ROS 2. Every sensor hangs from the first camera, whose frame is its optical one."""
    from scipy.spatial.transform import Rotation  # a quarter of a second, which no reader should pay

    frames, root = ros_frames(calibration.sensors), next(iter(calibration.cameras))
    launch = ElementTree.Element("launch")
    for name in (each for each in calibration.sensors if each not in (root, *calibration.unplaced)):
        T = calibration.T(root, name)
        values = *T[:3, 3], *Rotation.from_matrix(T[:3, :3]).as_quat()
        pose = " ".join(f"--{key} {value:.12f}" for key, value in zip(_ARGUMENTS, values, strict=True))
        node = {"pkg": "tf2_ros", "exec": "static_transform_publisher", "name": f"place_{frames[name]}"}
        arguments = f"{pose} --frame-id {frames[root]} --child-frame-id {frames[name]}"
        ElementTree.SubElement(launch, "node", node, args=arguments)
    ElementTree.indent(launch)
    return ElementTree.tostring(launch, "unicode") + "\n"
