"""`kernels.jubi` in NumPy, SciPy and Numba."""

import numba
import numpy as np
from scipy import sparse

from bench import SCALE, doubles, ints, measure, side

N, ROWS, COLUMNS, STARS = 20_011 * SCALE, side(131), side(157), side(211)
NODES = N // 8


@numba.njit(error_model="numpy")
def pulls(place: np.ndarray) -> np.ndarray:
    pull = np.zeros(len(place))
    for i in range(len(place)):
        for j in range(len(place)):
            dx, dy = place[j, 0] - place[i, 0], place[j, 1] - place[i, 1]
            if j != i:
                pull[i] += abs(dx) / np.sqrt(dx * dx + dy * dy)
    return pull


@numba.njit
def blur(table: np.ndarray, blurred: np.ndarray) -> np.ndarray:
    for y in range(1, table.shape[0] - 1):
        for x in range(1, table.shape[1] - 1):
            around = table[y, x - 1] + table[y, x + 1] + table[y - 1, x] + table[y + 1, x]
            blurred[y, x] = (around + 4 * table[y, x]) // 8
    return blurred


image, blurred = ints(ROWS * COLUMNS, 256).reshape(ROWS, -1), np.zeros((ROWS, COLUMNS), np.int32)
matrix, vector = doubles(ROWS * COLUMNS).reshape(ROWS, -1), doubles(COLUMNS)
first = np.concatenate([[0], np.cumsum(ints(NODES, 17))])
graph = sparse.csr_array((np.ones(first[-1]), ints(first[-1], NODES), first), (NODES, NODES))
rank, shuffled, small = doubles(NODES), ints(N, N), ints(N, 256)
ordered, place = np.sort(shuffled), doubles(2 * STARS).reshape(-1, 2)

measure("blur of a table", "Numba", lambda: blur(image, blurred))
measure("all pairs", "Numba", lambda: pulls(place))
measure("a flat image, a row each", "NumPy", lambda: np.minimum(255, image * 5 // 4))
measure("transpose", "NumPy", lambda: np.ascontiguousarray(image.T))
measure("flat matrix times vector", "NumPy", lambda: matrix @ vector)
measure("sparse matrix times vector", "SciPy", lambda: 0.15 + 0.85 * (graph @ rank))
measure("gather", "NumPy", lambda: small.take(shuffled))
measure("histogram", "NumPy", lambda: np.bincount(small))
measure("binary search", "NumPy", lambda: np.searchsorted(ordered, shuffled[:NODES]))
