"""`numbers.jubi` in NumPy."""

from collections.abc import Callable

import numpy as np

from bench import SCALE, doubles, ints, measure

N = 20_011 * SCALE
x, keys, ties, few = doubles(N), ints(N, N // 11), ints(N, 1 << 20), ints(N, 13)
keep, generator = few < 4, np.random.default_rng(1)

EXACT: dict[str, Callable[[], object]] = {
    "Math.exp in a kernel": lambda: np.exp(-9 * x),
    "Math.log in a kernel": lambda: np.log(1 + 90 * x),
    "Math.sin in a kernel": lambda: np.sin(3 * x),
    "Math.pow in a kernel": lambda: x**2.4,
    "Math.tanh in a kernel": lambda: np.tanh(4 * x - 1),
    "Math.atan2 in a kernel": lambda: np.arctan2(x, 0.3 - x),
    "Math.hypot in a kernel": lambda: np.hypot(x, 0.3 - x),
    "Math.expf in a kernel": lambda: np.exp((-9 * x).astype(np.float32)),
    "Parallel.sum": x.sum,
    "Parallel.max": x.max,
    "Parallel.scan": lambda: np.cumsum(few, dtype=np.int32) - few,
    "Parallel.compact": lambda: np.flatnonzero(keep),
    "Parallel.sort": lambda: np.argsort(keys.astype(np.uint16), kind="stable"),
    "Parallel.sort with ties": lambda: np.lexsort((ties, keys)),
    "Parallel.sort with few keys and ties": lambda: np.lexsort((ties, few)),
}
RANDOM: dict[str, Callable[[], object]] = {
    "Random.uniform": lambda: generator.random(N),
    "Random.below": lambda: generator.integers(1000, size=N, dtype=np.int32),
    "Random.gaussian": lambda: generator.normal(5, size=N),
}

for table, tolerance in ((EXACT, 1e-6), (RANDOM, 0.03)):
    for name, work in table.items():
        measure(name, "NumPy", work, tolerance=tolerance)
