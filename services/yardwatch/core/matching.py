"""One-to-one matching."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from yardwatch.core.arrays import Floats, Indices


def best_pairs(gains: Floats) -> tuple[Indices, Indices]:
    """The rows and columns of the pairs with the greatest total gain. Only gains above 0 pair."""
    rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
    paired = gains[rows, columns] > 0
    return rows[paired], columns[paired]
