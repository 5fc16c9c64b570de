"""Names for the NumPy array types that packages pass to each other."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Bools = NDArray[np.bool_]

EQUAL = 1e-10
"""Numbers this close are equal, as in Pine. It also decides what is zero for `/`, `sqrt` and `log`."""
