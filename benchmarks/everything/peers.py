"""What people would use instead. Each imports only its own libraries, so that it can be timed from a cold start."""

from functools import partial
from pathlib import Path

from benchmarks.everything.rows import BOARD, Given, Peer, Timed

SIDES = "left", "right"


def _peer(name):
    """Of a function that is timed whole."""
    return lambda job: Peer(name, lambda given: partial(job, given))


def _pictures(given, side):
    return sorted(map(str, (given / side).iterdir()))


@_peer("OpenCV")
def calibrating(given):
    import cv2
    import numpy as np

    shape, stop = tuple(map(int, BOARD.split(":")[1].split("x"))), (3, 30, 1e-3)
    views = []
    for paths in zip(*(_pictures(given, side) for side in SIDES), strict=True):
        greys = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in paths]
        found = [(grey, *cv2.findChessboardCorners(grey, shape)) for grey in greys]
        if all(whole for _, whole, _ in found):
            views.append([cv2.cornerSubPix(grey, at, (3, 3), (-1, -1), stop) for grey, _, at in found])
    corners = np.pad(np.mgrid[: shape[0], : shape[1]].T.reshape(-1, 2), ((0, 0), (0, 1)))
    points, pixels, size = (
        [np.float32(corners)] * len(views),
        [*zip(*views, strict=True)],
        greys[0].shape[::-1],
    )
    lenses = [part for each in pixels for part in cv2.calibrateCamera(points, each, size, None, None)[1:3]]
    cv2.stereoCalibrate(points, *pixels, *lenses, size, flags=cv2.CALIB_USE_INTRINSIC_GUESS)


@_peer("OpenCV")
def rectifying(given):
    import cv2

    storage = cv2.FileStorage(str(given / "stereo.yml"), cv2.FILE_STORAGE_READ)
    M1, D1, M2, D2, R, T = (storage.getNode(key).mat() for key in ("M1", "D1", "M2", "D2", "R", "T"))
    size = cv2.imread(_pictures(given, "left")[0]).shape[1::-1]
    R1, R2, P1, P2 = cv2.stereoRectify(M1, D1, M2, D2, size, R, T, alpha=0)[:4]
    for side, lens in zip(SIDES, ((M1, D1, R1, P1), (M2, D2, R2, P2)), strict=True):
        maps = cv2.initUndistortRectifyMap(*lens, size, cv2.CV_16SC2)
        for number, path in enumerate(_pictures(given, side)):
            cv2.imwrite(f"{side}{number}.png", cv2.remap(cv2.imread(path), *maps, cv2.INTER_LINEAR))


def _sgbm(left, right):
    import cv2

    return cv2.StereoSGBM.create(0, 128, 5, 200, 800, 1, 0, 10, 100, 2).compute(left, right)


def greys(given: Given) -> list:
    import cv2

    return [cv2.imread(str(given / f"{side}.png"), cv2.IMREAD_GRAYSCALE) for side in SIDES]


@_peer("StereoSGBM")
def matching_files(given):
    import cv2

    cv2.imwrite("out.png", _sgbm(*greys(given)).clip(0).astype("uint16") * 16)


matching = Peer("StereoSGBM", lambda given: partial(_sgbm, *greys(given)))


@_peer("NumPy")
def scoring(given):
    """On as many threads: EPE, D1 and the ten ARDs, with no filling of holes and no regions."""
    import os
    from concurrent.futures import ThreadPoolExecutor

    import cv2
    import numpy as np

    def score(path):
        truth, predicted = (
            cv2.imread(str(each), -1) / np.float32(256) for each in (path, given / "predictions" / path.name)
        )
        known = truth > 0
        truth, error = truth[known], np.abs(predicted - truth)[known]
        depth, relative = 300 / truth, error / truth
        ards = [relative[np.abs(depth - metres) <= 4].sum() for metres in range(8, 81, 8)]
        return error.sum(), ((error > 3) & (relative > 0.05)).sum(), ards

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(score, (given / "set/training/disp_occ_0").iterdir()))


@_peer("mcap")
def checking(given):
    from mcap.reader import make_reader

    for path in (given / "recording").glob("*.mcap"):
        with path.open("rb") as file:
            sum(1 for _ in make_reader(file, validate_crcs=True).iter_messages(log_time_order=False))


@_peer("rosbags")
def reading_bag(given):
    from rosbags.highlevel import AnyReader

    with AnyReader([given / "recording"]) as bag:
        for topic, _, data in bag.messages():
            bag.deserialize(data, topic.msgtype)


@_peer("rosbags")
def replaying(given):
    from benchmarks.replay import with_rosbags

    with_rosbags(given / "recording")


def kitti_drive(given: Given) -> Path:
    return next((given / "raw").glob("*/*_sync"))


@_peer("pykitti")
def replaying_kitti(given):
    from benchmarks.kitti_replay import replay_with_pykitti

    drive = kitti_drive(given)
    replay_with_pykitti(drive, list(range(len(list(drive.glob("oxts/data/*"))))))


@_peer("velodyne-decoder")
def replaying_pcap(given):
    import velodyne_decoder as vd

    table = vd.Calibration.read(str(given / "lidar.yaml"))
    sum(1 for _ in vd.read_pcap(given / "lidar.pcap", vd.Config(model=vd.Model.HDL64E_S2, calibration=table)))


def _finding(given: Given) -> Timed:
    import cv2

    from benchmarks import board_detection

    grey = cv2.imread(str(given / "board.png"), cv2.IMREAD_GRAYSCALE)
    return partial(board_detection.with_classic, grey, board_detection.BOARD)


finding = Peer("OpenCV", _finding)


@_peer("OpenCV")
def reading_map(given):
    import cv2
    import numpy as np

    values = cv2.imread(str(given / "disparity.png"), -1)
    return np.where(values > 0, values / np.float32(256), np.float32("nan"))


def _writing_map(given: Given) -> Timed:
    import cv2
    import numpy as np

    values = reading_map.prepare(given)()
    return lambda: cv2.imwrite("out.png", np.rint(np.nan_to_num(values) * 256).astype(np.uint16))


writing_map = Peer("OpenCV", _writing_map)


@_peer("OpenCV")
def reading_set(given):
    import cv2

    for folder in ("image_2", "image_3", "disp_occ_0"):
        for path in (given / "set/training" / folder).iterdir():
            cv2.imread(str(path), -1)
