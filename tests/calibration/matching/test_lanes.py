import numba
import numpy as np
import pytest

from calibration.matching.semiglobal import lanes


@pytest.mark.parametrize("with_x86", sorted({False, lanes._HAS_LEAST_OF_EIGHT}))
def test_the_least_lane_is_found_with_and_without_the_x86_instruction(with_x86, monkeypatch):
    monkeypatch.setattr(lanes, "_HAS_LEAST_OF_EIGHT", with_x86)
    least = numba.njit(lambda values: lanes.least(lanes.load(values, 0)))
    rows = np.random.default_rng(0).integers(200, 256, (lanes.LANES, lanes.LANES), np.uint8)
    np.fill_diagonal(rows, 3 * np.arange(lanes.LANES))
    assert [least(row) for row in rows] == rows.min(axis=1).tolist()
    assert with_x86 or "llvm.x86.sse41" not in least.inspect_llvm(least.signatures[0])
