"""The real pairs with ground truth, and OpenCV's matcher as their baseline was measured."""

import cv2
import numpy as np

from labeling.datasets.disparity_files import read_disparity


def real_pairs(data, colour=False):
    """By name: left and right, grey unless `colour`, truth, and the baseline's number of disparities."""

    def pair(left, right, truth, disparities=128):
        images = [cv2.imread(str(path)) for path in (left, right)]
        images = images if colour else [cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in images]
        return *images, read_disparity(truth), disparities

    scene, kitti = data / "stereo/middlebury/trainingQ/Motorcycle", data / "stereo/kitti2015/training"
    drive = data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync"
    left, right, truth, _ = pair(scene / "im0.png", scene / "im1.png", scene / "disp0GT.pfm")
    seen = cv2.imread(str(scene / "mask0nocc.png"), cv2.IMREAD_GRAYSCALE) == 255
    pairs = {
        "Motorcycle, all": (left, right, truth, 80),
        "Motorcycle, non-occluded": (left, right, np.where(seen, truth, np.nan), 80),
        "KITTI 000046_10": pair(*(kitti / f / "000046_10.png" for f in ("image_2", "image_3", "disp_occ_0"))),
    }
    folders = (
        data / "stereo/drivingstereo" / f"test-{f}" for f in ("left-image", "right-image", "disparity-map")
    )
    for files in zip(*(sorted(folder.glob("*/*/*")) for folder in folders), strict=True):
        pairs[f"DrivingStereo {files[0].stem[-12:]}"] = pair(*files)
    pairs["KITTI 000003_10"] = pair(
        *(drive / f"image_0{camera}/data/0000000059.png" for camera in (2, 3)),
        data / "kitti/stereo2015/training/disp_noc_0/000003_10.png",
    )
    return pairs


def opencv_matcher(disparities, mode=cv2.STEREO_SGBM_MODE_SGBM):
    return cv2.StereoSGBM.create(0, disparities, 5, 200, 800, 1, 0, 10, 100, 2, mode)


def opencv_disparity(left, right, disparities):
    sixteenths = opencv_matcher(disparities).compute(left, right)
    return np.where(sixteenths < 0, np.nan, sixteenths / 16)


def bad_pixels(disparity, truth):
    """bad-1, bad-2 and D1 in per cent and the mean error, after filling holes; and the density before."""
    width, known, scored = disparity.shape[1], np.isfinite(disparity), np.isfinite(truth)
    values = np.pad(np.where(known, disparity, np.inf), ((0, 0), (0, 1)), constant_values=np.inf)
    before = np.maximum.accumulate(np.where(known, np.arange(width), -1), axis=1)
    after = np.minimum.accumulate(np.where(known, np.arange(width), width)[:, ::-1], axis=1)[:, ::-1]
    filled = np.minimum(*(np.take_along_axis(values, columns, 1) for columns in (before, after)))
    error = abs(np.nan_to_num(filled, posinf=0) - truth)[scored]
    shares = [100 * np.mean(error > limit) for limit in (1, 2, np.maximum(3, 0.05 * truth[scored]))]
    return np.array([*shares, error.mean(), 100 * known[scored].mean()])
