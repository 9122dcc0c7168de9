"""Circle grids: under perspective and distortion, the centroid of a disc's image is not its centre's image."""

from dataclasses import replace

import numpy as np

from calibration.cameras import Camera
from calibration.geometry import transform_points
from calibration.solving.views import Shot, Views
from foundation.arrays import Floats

_AROUND = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_RIM = np.stack([np.cos(_AROUND), np.sin(_AROUND), 0 * _AROUND], axis=1)


def true_centres(
    views: Views, name: str, camera: Camera, T_cam_board: dict[Shot, Floats], corners: Floats
) -> Views:
    """One camera's views with each centroid moved to the centre. The shift is small, so a rough fit gives it."""
    radius_m = float(np.median([view[name].radius_m for view in views.values()]))
    moved = {}
    for shot, view in views.items():
        found, centres = view[name], corners[view[name].ids]
        middles = camera.formula(transform_points(T_cam_board[shot], centres).T)
        rims = camera.formula(transform_points(T_cam_board[shot], centres[:, None] + radius_m * _RIM).T)
        here = rims - middles[:, None]
        there = np.roll(here, 1, axis=1)
        areas = here[0] * there[1] - here[1] * there[0]
        shifts = ((here + there) * areas).sum(axis=1) / (3 * areas.sum(axis=0) + 1e-30)
        moved[shot] = {name: replace(found, pixels=found.pixels - shifts.T, radius_m=0.0)}
    return moved
