"""One-to-one matching."""

import lap  # SciPy's solver takes a third of a second to import.
import numpy as np

from yardwatch.core.arrays import Floats, Indices


def best_among(rows: Indices, columns: Indices, gains: Floats) -> list[int]:
    """Of these possible pairs, with gains above 0: which share nothing and gain the most in all."""
    order = gains.argsort()
    wished = sorted(dict(zip(columns[order].tolist(), order.tolist(), strict=True)).values())
    if len({*rows[wished].tolist()}) == len(wished):  # Each column can have its best row.
        return wished
    costs = np.zeros((max(rows.tolist()) + 1, max(columns.tolist()) + 1))
    costs[rows, columns] = -gains
    wide = len(costs) < len(costs.T)  # The solver is far quicker on a tall table.
    partners = lap.lapjv(costs.T if wide else costs, extend_cost=True, return_cost=False)[wide]
    return list((partners[rows] == columns).nonzero()[0].tolist())


def best_pairs(gains: Floats) -> tuple[Indices, Indices]:
    """The rows and columns of the pairs with the greatest total gain. Only gains above 0 pair."""
    rows, columns = (gains > 0).nonzero()
    best = best_among(rows, columns, gains[rows, columns])
    return rows[best], columns[best]
