"""Times mrcal 2.5 on a problem that calibration_speed.py saved. It runs under mrcal's own Python."""

import sys
import time

import mrcal
import numpy as np

problem = np.load(sys.argv[1])
pixels = problem["pixels"]  # (views, cameras, rows, columns, 2)
observations = np.concatenate([pixels, np.ones_like(pixels[..., :1])], axis=-1)
inputs = {
    "intrinsics": problem["intrinsics"].copy(),
    "rt_cam_ref": problem["rt_cam_ref"].copy(),
    "rt_ref_frame": problem["rt_ref_frame"].copy(),
    "points": None,
    "observations_board": observations.reshape(-1, *observations.shape[2:]),
    "indices_frame_camintrinsics_camextrinsics": np.array(
        [(view, camera, camera - 1) for view in range(len(pixels)) for camera in (0, 1)], np.int32
    ),
    "observations_point": None,
    "indices_point_camintrinsics_camextrinsics": None,
    "lensmodel": "LENSMODEL_OPENCV5",
    "imagersizes": problem["sizes"].astype(np.int32),
    "calibration_object_spacing": float(problem["spacing"]),
    "calobject_warp": np.zeros(2),
    "do_apply_outlier_rejection": False,  # it would solve again for each round, so this favours mrcal
}
started = time.process_time()
mrcal.optimize(**inputs)
print(time.process_time() - started, inputs["intrinsics"][0, 0])
