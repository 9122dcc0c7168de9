"""The Python calls. Each row's function prepares the arguments, and gives the call."""

import shutil
from functools import partial
from pathlib import Path

import stereorig as sr
from benchmarks.everything import peers
from benchmarks.everything.rows import BOARD, LAB_BOARD, Given, Row, Timed

_ERRORS = "Cancelled", "DamagedItem", "DeviceError", "InputError", "Refusal", "StereorigError"
_RECORDS = (
    *("CategorySettings", "Controls", "Drive", "EvaluationSettings", "Framing", "LabelSettings"),
    *("LabelledDataset", "LabelledFrame", "Scene", "SceneSettings", "TrainingSettings"),
)
WITHOUT_A_ROW = {
    **dict.fromkeys(_ERRORS, "an error"),
    **dict.fromkeys(_RECORDS, "only holds values"),
}


def _recording(given):
    return sr.open_recording(given / "recording")


def _loose(given):
    return sr.open_recording({side: f"{given / side}/*.png" for side in peers.SIDES})


def _rig(given, name="rig.json"):
    return sr.load_calibration(given / name)


def _image(given, name, flags=1):
    import cv2

    return cv2.imread(str(given / f"{name}.png"), flags)


def _colours(given):
    return [_image(given, side) for side in peers.SIDES]


def _map(given):
    return sr.read_disparity(given / "disparity.png")


def _some_frames(given):
    return given.pick("3-5", "3-32")


def _copy(given, name):
    return shutil.copytree(given / name, Path(name))


def _replay(source, **options):
    with sr.open_recording(source, **options) as recording:
        for frame in recording:
            _ = dict(frame.images), frame.scan, frame.pose


def _read_frames(given):
    for frame in sr.open_dataset(given / "set").frames:
        _ = frame.images(), frame.disparity(), frame.depth_m()


def _write_drive(given: Given) -> Timed:
    frame, drives = sr.LabelledFrame(*_colours(given), _map(given)), [sr.Drive("a", _rig(given), range(3))]

    def write():
        writer = sr.start_dataset("out", drives, "kitti2015")
        for number in writer.pending("a"):
            writer.write("a", number, frame)
        writer.finish()

    return write


def _scene(given):
    from calibration.rectification import rectification_of

    return sr.Scene(rectification_of(_rig(given), *peers.SIDES), [_colours(given)], _map(given))


def _shoot(given):
    with sr.open_capture(given / "rig.toml", "out") as capture:
        capture.shoot_passive("ceiling")


def _identify(given):
    with sr.identify_projectors(given / "rig.toml"):
        pass


def _sharpen(given: Given) -> Timed:
    import numpy as np

    return partial(sr.sharpen, np.nan_to_num(_map(given)[::2, ::2] / 2), _image(given, "left"))


def _categories(given: Given) -> Timed:
    settings = sr.CategorySettings(maps=given / "maps", category_ids="ours", subset="training")
    return partial(sr.label_categories, given / "set", settings, "out")


def _place_imu(given: Given) -> Timed:
    return partial(sr.calibrate_imu, _recording(given), _rig(given), trajectory=given / "poses.txt")


def _train(given: Given) -> Timed:
    settings = sr.TrainingSettings(given.pick(1, 10), batch=2, crop_px=(224, 160))
    return partial(sr.train, "out", [given / "set"], settings)


def _on_board(name):
    return lambda g: partial(getattr(sr, name), _image(g, "board", 0), sr.parse_board(BOARD))


ROWS = [
    Row("open_recording()", "log", lambda g: partial(sr.open_recording, g / "recording")),
    Row("replay a recording", "drive", lambda g: partial(_replay, g / "recording"), peers.replaying),
    Row("replay a bag", "bag", lambda g: partial(_replay, g / "recording"), peers.reading_bag),
    Row("replay KITTI", "kitti", lambda g: partial(_replay, peers.kitti_drive(g)), peers.replaying_kitti),
    Row(
        "replay a pcap",
        "pcap",
        lambda g: partial(_replay, g / "lidar.pcap", laser_table=g / "lidar.yaml"),
        peers.replaying_pcap,
    ),
    Row("describe_recording()", "log", lambda g: partial(sr.describe_recording, _recording(g))),
    Row("copy_recording()", "drive", lambda g: partial(sr.copy_recording, g / "recording", "out")),
    Row("repair_recording()", "cut", lambda g: partial(sr.repair_recording, _copy(g, "recording"))),
    Row(
        "export_kitti()",
        "drive",
        lambda g: partial(sr.export_kitti, _recording(g), Path("out"), _some_frames(g)),
    ),
    Row(
        "export_mcap()",
        "drive",
        lambda g: partial(sr.export_mcap, _recording(g), Path("out.mcap"), _some_frames(g)),
    ),
    Row("check_rig()", "vehicle", lambda g: partial(sr.check_rig, g / "rig.toml"), grows=False),
    Row("record()", "vehicle", lambda g: partial(sr.record, g / "rig.toml", "out", frames=13, force=True)),
    Row("open_capture()", "lab", lambda g: partial(_shoot, g)),
    Row("identify_projectors()", "lab", lambda g: partial(_identify, g), grows=False),
    Row("scene_shots()", "lab", lambda g: partial(sr.scene_shots, _recording(g)), grows=False),
    Row("parse_board()", "", lambda g: partial(sr.parse_board, "aprilgrid:7x5:61mm:0.3")),
    Row("print_board()", "", lambda g: partial(sr.print_board, "aprilgrid:7x5:61mm:0.3", "out.pdf")),
    Row("detect_board()", "pair", _on_board("detect_board"), peers.finding),
    Row("detect_boards()", "pair", _on_board("detect_boards")),
    Row(
        "what_is_there()",
        "pair",
        lambda g: partial(sr.what_is_there, _image(g, "board", 0), sr.parse_board("chessboard:7x5:9mm")),
    ),
    Row("load_calibration()", "drive", lambda g: partial(sr.load_calibration, g / "rig.json"), grows=False),
    Row(
        "save_calibration()", "drive", lambda g: partial(sr.save_calibration, _rig(g), "a.json"), grows=False
    ),
    Row(
        "convert_calibration()",
        "drive",
        lambda g: partial(sr.convert_calibration, g / "rig.json", "out", "kitti"),
        grows=False,
    ),
    Row(
        "calibrate_cameras()",
        "board",
        lambda g: partial(sr.calibrate_cameras, _loose(g), BOARD),
        peers.calibrating,
    ),
    Row(
        "calibrate_lidar_with_board()",
        "board",
        lambda g: partial(sr.calibrate_lidar_with_board, _recording(g), BOARD, _rig(g, "cameras.json")),
    ),
    Row(
        "calibrate_lidar_from_scene()",
        "drive",
        lambda g: partial(sr.calibrate_lidar_from_scene, _recording(g), _rig(g, "cameras.json")),
    ),
    Row("calibrate_imu()", "log", _place_imu),
    Row("calibrate_jointly()", "drive", lambda g: partial(sr.calibrate_jointly, _recording(g))),
    Row(
        "calibrate_projectors()",
        "codes",
        lambda g: partial(sr.calibrate_projectors, _recording(g), LAB_BOARD, _rig(g, "cameras.json")),
    ),
    Row("verify_calibration()", "drive", lambda g: partial(sr.verify_calibration, _recording(g))),
    Row("estimate_trajectory()", "drive", lambda g: partial(sr.estimate_trajectory, _recording(g))),
    Row("rectify()", "drive", lambda g: partial(sr.rectify, _loose(g), "out", _rig(g)), peers.rectifying),
    Row("match_stereo()", "pair", lambda g: partial(sr.match_stereo, *peers.greys(g), 128), peers.matching),
    Row("match()", "pair", lambda g: partial(sr.match, *_colours(g))),
    Row(
        "StereoNetwork()", "pair", lambda g: partial(sr.StereoNetwork(g / "network.onnx").match, *_colours(g))
    ),
    Row(
        "GuideNetwork()", "pair", lambda g: partial(sr.GuideNetwork().match, *_colours(g), max_disparity=128)
    ),
    Row("sharpen()", "pair", _sharpen),
    Row("read_disparity()", "pair", lambda g: partial(_map, g), peers.reading_map),
    Row(
        "write_disparity()",
        "pair",
        lambda g: partial(sr.write_disparity, "a.png", _map(g)),
        peers.writing_map,
    ),
    Row("find_datasets()", "testset", lambda g: partial(sr.find_datasets, g / "set")),
    Row("open_dataset()", "testset", lambda g: partial(_read_frames, g), peers.reading_set),
    Row("start_dataset()", "pair", _write_drive),
    Row("write_scene()", "pair", lambda g: partial(sr.write_scene, "out", "cup", _scene(g))),
    Row(
        "label_drive()",
        "drive",
        lambda g: partial(sr.label_drive, _recording(g), "out", frames=_some_frames(g), verify=False),
    ),
    Row("label_scenes()", "lab", lambda g: partial(sr.label_scenes, _recording(g), "out")),
    Row("apply_edits()", "scenes", lambda g: partial(sr.apply_edits, _copy(g, "dataset"), "still")),
    Row(
        "LabelledScene()", "scenes", lambda g: lambda: sr.LabelledScene.open(g / "dataset", "still").labels()
    ),
    Row("export_scenes()", "scenes", lambda g: partial(sr.export_scenes, g / "dataset", "out")),
    Row("label_categories()", "testset", _categories),
    Row("train()", "testset", _train),
    Row("predict()", "testset", lambda g: partial(sr.predict, g / "set", "out", subset="training")),
    Row("evaluate()", "testset", lambda g: partial(sr.evaluate, g / "predictions", g / "set"), peers.scoring),
]
