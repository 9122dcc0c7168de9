import numpy as np
import pytest

from drivers.velodyne.models import MODELS
from foundation.errors import InputError
from tests.drivers.velodyne.units import UNITS, follow, packets


@pytest.mark.parametrize("unit", UNITS)
def test_model_return_mode_and_period_are_found(unit):
    found = follow(*packets(unit, 0.31))[0].format
    assert (found.model.name, found.dual, found.note) == (UNITS[unit].name, UNITS[unit].dual, None)
    assert found.period_ns == pytest.approx(UNITS[unit].period_us * 1000, rel=1e-4)
    assert found.turn_ns == pytest.approx(1e8, rel=1e-3)


@pytest.mark.parametrize("unit", ["S1", "S3 dual", "HDL-32E", "VLP-32C", "VLS-128"])
@pytest.mark.parametrize(
    "chosen", [np.arange(0, 500, 3), np.repeat(np.arange(500), 2)], ids=["a third", "twice"]
)
def test_loss_and_repeats_do_not_pass_for_another_model(unit, chosen):
    rows, times_ns = packets(unit, 0.4)
    assert follow(rows[chosen], times_ns[chosen])[0].format.model.name == UNITS[unit].name


@pytest.mark.parametrize(
    ("unit", "product"), [("VLP-16", 0x21), ("HDL-32E", 0x22), ("HDL-32E", 0), ("VLP-16 dual", 0x21)]
)
def test_timing_overrules_the_product_byte_aloud(unit, product):
    rows, times_ns = packets(unit, 0.4)
    rows[:, 1205] = product
    found = follow(rows, times_ns)[0].format
    assert found.model.name == UNITS[unit].name
    assert f"0x{product:02X}" in found.note


@pytest.mark.parametrize(("unit", "product"), [("VLP-32C", 0x22), ("VLP-32C", 0x23), ("VLP-16", 0x28)])
def test_a_model_that_cannot_be_told_must_be_named(unit, product):
    rows, times_ns = packets(unit, 0.4)
    rows[:, 1205] = product
    with pytest.raises(InputError, match="Name the model"):
        follow(rows, times_ns)
    assert follow(rows, times_ns, model=MODELS[unit])[0].format.model.name == unit


def test_naming_the_model_helps_where_the_timing_fits_none():
    rows, times_ns = packets("VLP-16", 0.4)
    rows[:, 1200:1204] = (900 * np.arange(len(rows))).astype("<u4").view(np.uint8).reshape(-1, 4)
    with pytest.raises(InputError, match=r"900 µs.*Name the model"):
        follow(rows, times_ns)
    assert "may be wrong" in follow(rows, times_ns, model=MODELS["VLP-16"])[0].format.note


@pytest.mark.parametrize(
    ("unit", "declared"),
    [("HDL-32E", "VLP-16"), ("S3", "HDL-32E"), ("VLP-16", "HDL-64E S3"), ("S1", "HDL-64E S2")],
)
def test_a_wrongly_named_model_is_refused(unit, declared):
    with pytest.raises(InputError, match=f"set to be a {declared}"):
        follow(*packets(unit, 0.4), model=MODELS[declared])


def test_a_head_that_stands_still_is_not_taken_for_dual_return():
    with pytest.raises(InputError, match="not turning"):
        follow(*packets("S3", 0.1, rpm=0))
