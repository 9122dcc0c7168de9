"""Datasets' files, made with OpenCV and NumPy so that our own writers have no part in them."""

import cv2
import numpy as np


def put(path, values, scale=256):
    """Floats are disparities, which a PNG stores times `scale`. Integers are stored as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    values = np.asarray(values)
    if path.suffix == ".npy":
        np.save(path, values)
    elif path.suffix == ".pfm":
        assert cv2.imwrite(str(path), values.astype(np.float32))
    else:
        stored = np.rint(values * scale).astype(np.uint16) if values.dtype.kind == "f" else np.uint8(values)
        path.write_bytes(cv2.imencode(path.suffix, stored)[1])
    return path


def booster_scene(folder, disparity, lightings=1, **masks):
    other = "01" if folder.parent.name == "unbalanced" else "02"
    put(folder / "disp_00.npy", np.float32(disparity))
    for index in range(lightings):
        for camera in ("00", other):
            put(folder / f"camera_{camera}/im{index}.png", np.zeros(np.shape(disparity), int))
    for name, values in masks.items():
        put(folder / f"{name}.png", values)
    storage = cv2.FileStorage(str(folder / f"calib_00-{other}.xml"), cv2.FILE_STORAGE_WRITE)
    storage.write("somethingElse", np.eye(2))
    storage.write("proj_matL", np.array([[1000.0, 0, 4, 0], [0, 1000, 3, 0], [0, 0, 1, 0]]))
    storage.write("baselineLR", 80.0)
    storage.release()
