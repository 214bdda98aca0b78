"""Names for the array shapes that every stage passes around."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]  # (H, W, 3)
Floats: TypeAlias = NDArray[np.float64]
Boxes: TypeAlias = NDArray[np.float64]  # (N, 4): left, top, right, bottom
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
