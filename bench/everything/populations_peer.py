"""`populations.jubi` in NumPy and SciPy."""

import numpy as np
from scipy.spatial import KDTree

from bench import SCALE, doubles, measure, side

N, SIDE, EDGE = 3_001 * SCALE, side(83), 17 * SCALE ** (1 / 3)
weight, places = doubles(N), doubles(3 * N).reshape(N, 3)
flat, deep = SIDE * places[:, :2], EDGE * places


def crowding() -> float:
    tree = KDTree(flat, boxsize=SIDE)
    pairs = tree.sparse_distance_matrix(tree, 2.5, output_type="ndarray")
    return np.sum(2.5 - pairs["v"]) - 2.5 * N


def neighbours() -> int:
    return 2 * len(KDTree(deep).query_pairs(1.7, output_type="ndarray"))


def nearest() -> float:
    distances, _ = KDTree(flat[: N // 3]).query(flat, distance_upper_bound=4)
    return distances[np.isfinite(distances)].sum()


measure("count", "NumPy", lambda: np.count_nonzero(weight > 0.3))
measure("mean", "NumPy", weight.mean)
measure("max", "NumPy", weight.max)
measure("histogram of agents", "NumPy", lambda: np.bincount((20 * weight).astype(int))[7])
measure("Space, neighbours on a torus", "SciPy", crowding)
measure("Space, neighbours in 3-D", "SciPy", neighbours)
measure("Space, the nearest of another kind", "SciPy", nearest)
