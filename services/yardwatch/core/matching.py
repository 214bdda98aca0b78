"""One-to-one matching."""

import lap  # SciPy's solver takes a third of a second to import.
import numpy as np

from yardwatch.core.arrays import Floats, Indices


def best_pairs(gains: Floats) -> tuple[Indices, Indices]:
    """The rows and columns of the pairs with the greatest total gain. Only gains above 0 pair."""
    possible = gains > 0
    rows, columns = np.nonzero(possible.any(1))[0], np.nonzero(possible.any(0))[0]
    if len(rows) == len(columns) == np.count_nonzero(possible):  # No pair has a rival.
        rows, columns = possible.nonzero()
        return rows, columns
    costs = -np.fmax(gains[rows[:, None], columns], 0, dtype=float)
    wide = len(rows) < len(columns)  # The solver is far quicker on a tall table.
    partners = lap.lapjv(costs.T if wide else costs, extend_cost=True, return_cost=False)[wide]
    paired = (partners >= 0) & possible[rows, columns[partners]]
    return rows[paired], columns[partners[paired]]
