"""The sorts of `collections.jubi` in NumPy."""

import numpy as np

from bench import SCALE, doubles, ints, measure

N = 5_003 * SCALE
whole, real = ints(N, 2**31 - 1), doubles(N)

measure("sort ints", "NumPy", lambda: np.sort(whole)[N // 3])
measure("sort doubles", "NumPy", lambda: np.sort(real)[N // 3])
