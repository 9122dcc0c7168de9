"""Names for the array types that signatures use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Integers = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Pixels = NDArray[Any]
"""(height, width) or (height, width, 3) in BGR order; uint8 or uint16."""
Table = NDArray[Any]
"""A structured array: one row for each record."""
