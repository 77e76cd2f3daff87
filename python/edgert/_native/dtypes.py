"""Element types that NumPy lacks."""

from typing import Any

import numpy as np

from edgert._extras import require


def bfloat16() -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(require("ml_dtypes", "toolkit").bfloat16)
    return dtype
