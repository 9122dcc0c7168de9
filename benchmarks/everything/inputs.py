"""Makes the inputs that WORK lacks: python -m benchmarks.everything.inputs WORK SIZE NAME

Seeds and sizes are those of no test and no other benchmark.
"""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import launch  # noqa: F401  # first, for the settings that the command makes

# isort: split
import cv2
import dpkt
import numpy as np
from rosbags.highlevel import AnyReader

import stereorig
from benchmarks.everything.rows import Given
from calibration.calibration import Calibration
from foundation.outputs import new_folder
from labeling.scene.editing.edits import Edits, save_edits
from rig.recorder.session import record_with
from rig.settings.rig_file import Rig, parse_rig
from rig.simulation.films import Film, board_film, street_journey
from rig.simulation.footage import LoopedFootage
from rig.simulation.live.loops import render_loop
from rig.simulation.rigs import simulated_vehicle
from rig.simulation.scenario import rig_truth
from rig.simulation.simulate import simulate_recording
from rig.simulation.virtual import VirtualHardware
from rig.simulation.world.route import vehicle_motion
from tests.calibration.matching.networks import save_network

SEED, WIDTH_PX = 4171, 708
SIDES = "left", "right"


def made(given: Given, name: str) -> Path:
    if not (folder := given.work / given.size / name).exists():
        with new_folder(folder) as draft:
            MAKERS[name](given, draft)
    return folder


def _simulated(scene: str, seconds: float, folder: Path) -> None:
    truth = rig_truth(simulated_vehicle(scene, WIDTH_PX, SEED))
    stereorig.save_calibration(truth, folder / "rig.json")
    stereorig.save_calibration(Calibration(truth.cameras), folder / "cameras.json")
    rig = simulated_vehicle(scene, WIDTH_PX, SEED, folder / "rig.json")
    simulate_recording(rig, folder / "recording", seconds)
    with stereorig.open_recording(folder / "recording") as recording:
        for side in SIDES:
            (folder / side).mkdir()
            for frame in recording:
                cv2.imwrite(str(folder / side / f"{frame.number:04}.png"), frame.colour(side))
    stereorig.convert_calibration(Calibration(truth.cameras), folder / "stereo.yml", "opencv")


def drive(given: Given, folder: Path) -> None:
    _simulated("street", given.pick(1.3, 13), folder)


def board(given: Given, folder: Path) -> None:
    _simulated("board", given.pick(1.1, 11), folder)


def kitti(given: Given, folder: Path) -> None:
    stereorig.export_kitti(stereorig.open_recording(made(given, "drive") / "recording"), folder / "raw")


def bag(given: Given, folder: Path) -> None:
    stereorig.export_mcap(stereorig.open_recording(made(given, "drive") / "recording"), folder / "recording")


def pcap(given: Given, folder: Path) -> None:
    source = made(given, "drive") / "recording"
    (folder / "lidar.yaml").write_bytes(stereorig.open_recording(source).journal.files["lidar.yaml"])
    with AnyReader([source]) as reader, (folder / "lidar.pcap").open("wb") as file:
        writer = dpkt.pcap.Writer(file)
        for topic, _, data in reader.messages([c for c in reader.connections if c.topic.endswith("packets")]):
            for packet in getattr(reader.deserialize(data, topic.msgtype), "packets", ()):
                udp = dpkt.udp.UDP(sport=2368, dport=2368, ulen=8 + len(packet.data), data=bytes(packet.data))
                frame = dpkt.ethernet.Ethernet(data=dpkt.ip.IP(p=dpkt.ip.IP_PROTO_UDP, data=udp))
                writer.writepkt(frame, packet.stamp.sec + packet.stamp.nanosec / 1e9)


def cut(given: Given, folder: Path) -> None:
    shutil.copytree(made(given, "drive") / "recording", folder / "recording")
    last = max(folder.glob("recording/*.mcap"))
    os.truncate(last, last.stat().st_size * 9 // 10)


def log(given: Given, folder: Path) -> None:
    """Tiny images and the GPS/IMU, with the LiDAR's poses in place of its scans."""
    vehicle = simulated_vehicle(width_px=32, seed=SEED)
    text = vehicle.text.replace('[sensors.lidar]\nkind = "lidar"\n', "").replace("lidar-forward", "gps-clock")
    rig, grey = parse_rig(text, vehicle.path), np.full((1, 20, 32), 80, np.uint8)
    hardware = VirtualHardware(rig, LoopedFootage(dict.fromkeys(SIDES, grey)))
    record_with(hardware, rig, folder / "recording", given.pick(67, 670), force=True)
    times_ns = stereorig.open_recording(folder / "recording").table.times_ns
    path = vehicle_motion("street", (times_ns - hardware.scenario.start_utc_ns) / 1e9).T_world_vehicle
    truth = rig_truth(vehicle)
    np.savetxt(folder / "poses.txt", (path @ truth.T("imu", "lidar"))[:, :3].reshape(-1, 12))
    stereorig.save_calibration(Calibration({"lidar": truth.mounts["lidar"]}), folder / "rig.json")


def pair(given: Given, folder: Path) -> None:
    size_px = given.pick((614, 382), (1942, 1208))
    film, turn = Film(street_journey(8.5, SEED), size_px), 37
    stereorig.rectify(film.recording([turn]), folder / "rectified")
    for side in SIDES:
        next(folder.glob(f"rectified/{side}/*.png")).rename(folder / f"{side}.png")
    stereorig.write_disparity(folder / "disparity.png", film.disparity(turn)[0])
    stereorig.save_calibration(stereorig.load_calibration(folder / "rectified"), folder / "rig.json")
    shutil.rmtree(folder / "rectified")
    cv2.imwrite(str(folder / "categories.png"), film.categories(turn))
    cv2.imwrite(str(folder / "board.png"), board_film(size_px, SEED).recording([3])[0].grey("left"))
    save_network(folder / "network.onnx")


def testset(given: Given, folder: Path) -> None:
    """KITTI 2015's layout, in which every frame is a link to the small pair."""
    source, random = made(replace(given, size="small"), "pair"), np.random.default_rng(SEED)
    truth = stereorig.read_disparity(source / "disparity.png")
    images = [cv2.imread(str(source / f"{side}.png")) for side in SIDES]
    drives = [stereorig.Drive("drive", stereorig.load_calibration(source / "rig.json"), [0])]
    writer = stereorig.start_dataset(folder / "one", drives, "kitti2015")
    sparse = np.where(random.random(truth.shape) < 0.15, truth, np.nan)
    writer.write("drive", 0, stereorig.LabelledFrame(*images, sparse))
    writer.finish()
    stereorig.write_disparity(folder / "prediction.png", stereorig.match_stereo(*images))
    firsts = {path: folder / "set" / path.relative_to(folder / "one") for path in folder.glob("one/*/*/0*")}
    firsts[folder / "prediction.png"] = folder / "predictions/000000_10.png"
    firsts[source / "categories.png"] = folder / "maps/000000_10.png"
    for path, first in firsts.items():
        first.parent.mkdir(parents=True, exist_ok=True)
        for number in range(given.pick(37, 370)):
            first.with_name(f"{number:06}{first.name[6:]}").hardlink_to(path)


def dataset(given: Given, folder: Path) -> None:
    recording = stereorig.open_recording(made(given, "drive") / "recording")
    stereorig.label_drive(recording, folder / "dataset", verify=False)


def vehicle(given: Given, folder: Path) -> None:
    rig = simulated_vehicle("street", given.pick(606, 1916), SEED)
    (folder / "rig.toml").write_text(rig.text)
    render_loop(rig)


def _lab_rig(given: Given, folder: Path) -> Rig:
    width, height = given.pick((412, 302), (1302, 956))
    text = f'[simulation]\nscene = "lab"\nseed = {SEED}\n[exposure]\ntime_us = 16667\n'
    text += '[capture]\nlightings = ["ceiling"]\ntextures = 9\n'
    for serial, side in enumerate(SIDES, start=20000001):
        text += f'[sensors.{side}]\nkind = "camera"\ntransport = "usb"\nserial = "{serial}"\n'
        text += f'pixel_format = "BayerRG8"\nwidth = {width}\nheight = {height}\n'
    for screen in (1, 2):
        text += f'[sensors.p{screen}]\nkind = "projector"\nscreen = {screen}\nwidth = 400\nheight = 250\n'
    (folder / "rig.toml").write_text(text)
    return parse_rig(text, folder / "rig.toml")


def lab(given: Given, folder: Path) -> None:
    with stereorig.open_capture(_lab_rig(given, folder), folder / "recording", scene="still") as capture:
        capture.shoot_passive("ceiling")
        capture.begin_painting()
        capture.shoot_textures()


def codes(given: Given, folder: Path) -> None:
    with stereorig.open_capture(_lab_rig(given, folder), folder / "recording", "codes") as capture:
        for _ in range(5):
            capture.shoot_codes(["p1"])
    recording = stereorig.open_recording(made(given, "lab") / "recording")
    stereorig.save_calibration(recording.calibration, folder / "cameras.json")


def scenes(given: Given, folder: Path) -> None:
    (scene,) = stereorig.label_scenes(
        stereorig.open_recording(made(given, "lab") / "recording"), folder / "dataset"
    )
    edits = Edits.none(scene.pair.left)
    edits.removed[::7] = 255
    save_edits(edits, scene.edits)


MAKERS = {
    maker.__name__: maker
    for maker in (
        drive,
        board,
        kitti,
        bag,
        pcap,
        cut,
        log,
        pair,
        testset,
        dataset,
        vehicle,
        lab,
        codes,
        scenes,
    )
}

if __name__ == "__main__":
    work, size, name = sys.argv[1:]
    made(Given(Path(work), size, name), name)
