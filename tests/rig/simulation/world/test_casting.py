"""The caster on scenery small enough to work out by hand."""

import numpy as np
import pytest

from calibration.cameras import Camera
from calibration.geometry import make_transform
from rig.simulation.world.casting.camera import CameraCaster
from rig.simulation.world.casting.lidar import lidar_returns
from rig.simulation.world.casting.sensor import FULL_SCALE_ELECTRONS, READ_NOISE_ELECTRONS, raw_frame
from rig.simulation.world.casting.stage import Stage
from rig.simulation.world.scenery.materials import Material, grey
from rig.simulation.world.scenery.solids import Daylight, Movers, Scenery, Shape, upright

PLAIN = Material(grey(0.5), grain=0.0)
NOTHING_MOVES = Movers([], lambda _: np.empty((0, 4, 4)))
# A camera 10 m up that looks straight down, so that a pixel covers 10 cm of the ground.
OVERHEAD = Camera("opencv", (41, 41), [[100, 0, 20], [0, 100, 20], [0, 0, 1]], np.zeros(4), np.eye(4))
T_WORLD_OVERHEAD = make_transform(np.diag([1.0, -1, -1]), (0, 0, 10))


def standing_still(times_s):
    return np.tile(np.eye(4), (len(times_s), 1, 1))


@pytest.mark.parametrize(
    ("shape", "taper", "origin", "direction", "expected_m"),
    [
        (Shape.BLOCK, (0, 0), (0, 1.9, 1), (1, 0, 0), 9),
        (Shape.BLOCK, (0, 0), (0, 2.1, 1), (1, 0, 0), np.inf),
        (Shape.BLOCK, (0, 0), (0, 0, 1), (-1, 0, 0), np.inf),
        (Shape.BLOCK, (0.5, 0), (0, 0, 3), (1, 0, 0), 9.25),
        (Shape.BLOCK, (0, 0.5), (10, 9, 3), (0, -2, 0), 7.5),
        (Shape.CYLINDER, (0, 0), (0, 1.2, 5), (1, 0, 0), 9.2),
        (Shape.CYLINDER, (0, 0), (10.5, 1, 9), (0, 0, -1), 3),
        (Shape.CYLINDER, (0, 0), (10.9, 1.9, 9), (0, 0, -1), np.inf),
        (Shape.ELLIPSOID, (0, 0), (0, 0, 4.8), (1, 0, 0), 9.2),
        (Shape.ELLIPSOID, (0, 0), (0, 1.9, 5.9), (1, 0, 0), np.inf),
    ],
)
def test_range_to_each_shape(shape, taper, origin, direction, expected_m):
    stage = Stage(Scenery([upright(shape, (2, 4, 6), PLAIN, (10, 0, 0), taper)], NOTHING_MOVES))
    ray = np.array([origin], float), np.array([direction], float), np.zeros(1)
    range_m, reflectance = lidar_returns(stage, standing_still, *ray)

    assert range_m[0] == pytest.approx(expected_m, abs=1e-6)
    assert reflectance[0] == pytest.approx(0.5 * np.isfinite(expected_m), abs=1e-6)


def test_each_ray_meets_the_world_as_it_is_at_its_own_time():
    wall = upright(Shape.BLOCK, (2, 40, 40), PLAIN, (0, 0, -20))
    oncoming = Movers([[wall]], lambda t: make_transform(np.eye(3), (31 - 20 * t - t**2, 0, 0))[None])
    times = np.random.default_rng(0).uniform(-0.05, 0.05, 2000)
    forward = np.tile([1.0, 0, 0], (len(times), 1))

    def driving(times_s):
        return np.array([make_transform(np.eye(3), (8 * t, 0, 0)) for t in times_s])

    range_m, _ = lidar_returns(Stage(Scenery([], oncoming)), driving, 0 * forward, forward, times)
    assert range_m == pytest.approx(30 - 28 * times - times**2, abs=1e-4)


@pytest.mark.parametrize("edge_px", [20.0, 20.2, 20.45, 20.7])
def test_a_silhouette_is_shaded_by_how_much_of_the_pixel_it_covers(edge_px):
    ground = upright(Shape.BLOCK, (9, 9, 1), Material(grey(0.0), grain=0.0), (0, 0, -1))
    slab = upright(Shape.BLOCK, (8, 9, 1e-4), PLAIN, ((edge_px - 20) / 10 - 4, 0, 0))
    stage = Stage(Scenery([ground, slab], NOTHING_MOVES))
    row = CameraCaster(OVERHEAD).light(stage.at(0), stage.daylight, T_WORLD_OVERHEAD)[1, 20]

    assert row.sum() / row[0] - 0.5 == pytest.approx(edge_px, abs=1 / 16)


def test_a_shadow_falls_away_from_the_sun():
    ground = upright(Shape.BLOCK, (9, 9, 1), PLAIN, (0, 0, -1))
    post = upright(Shape.CYLINDER, (0.4, 0.4, 1), PLAIN, (0, 0, 0))
    daylight = Daylight(towards_sun=(0.6, 0.0, 0.8), sun=grey(0.5), sky=grey(0.6))
    stage = Stage(Scenery([ground, post], NOTHING_MOVES))
    row = CameraCaster(OVERHEAD).light(stage.at(0), daylight, T_WORLD_OVERHEAD)[1, 20]

    assert row[[5, 14, 26]] == pytest.approx([0.5, 0.3, 0.5], abs=1e-6)


@pytest.mark.parametrize("bayer", ["rggb", "bggr", "grbg", "gbrg"])
def test_the_mosaic_is_named_by_its_top_left_pixels(bayer):
    levels = {"r": 0.8, "g": 0.5, "b": 0.2}
    light = np.ones((3, 21, 33), np.float32) * np.float32(list(levels.values()))[:, None, None]
    frame = raw_frame(light, bayer, 12, 1.0, [0])
    means = [frame[row::2, column::2].mean() / 4095 for row in (0, 1) for column in (0, 1)]

    assert frame.dtype == np.uint16
    assert means == pytest.approx([levels[letter] for letter in bayer], abs=0.005)


@pytest.mark.parametrize("brightness", [0.02, 1.0])
def test_noise_is_shot_noise_and_read_noise(brightness):
    frame = raw_frame(np.full((3, 200, 200), 0.5, np.float32), None, 16, brightness, [0])
    electrons = frame * (FULL_SCALE_ELECTRONS / 65535)

    assert electrons.mean() == pytest.approx(0.5 * brightness * FULL_SCALE_ELECTRONS, rel=0.005)
    assert electrons.var() == pytest.approx(electrons.mean() + READ_NOISE_ELECTRONS**2, rel=0.03)


def test_too_much_light_saturates():
    assert (raw_frame(np.ones((3, 4, 4), np.float32), None, 8, 3.0, [0]) == 255).all()
