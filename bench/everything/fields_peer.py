"""`fields.jubi` in NumPy, SciPy and Numba."""

import numba
import numpy as np
from scipy import ndimage

from bench import doubles, ints, measure, side

WIDTH, HEIGHT = side(317), side(251)
CELLS = WIDTH * HEIGHT
rough = doubles(CELLS).astype(np.float32).reshape(HEIGHT, WIDTH)
places, counts = ints(CELLS // 5, CELLS), ints(CELLS, 1000)
cells = ints(CELLS, 2).reshape(HEIGHT, WIDTH)


@numba.njit
def stencil(padded: np.ndarray, is_life: bool) -> np.ndarray:
    after = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), padded.dtype)
    for y in range(len(after)):
        a, b, c = padded[y], padded[y + 1], padded[y + 2]
        for x in range(after.shape[1]):
            around = a[x] + a[x + 1] + a[x + 2] + b[x] + b[x + 2] + c[x] + c[x + 1] + c[x + 2]
            if is_life:
                after[y, x] = (around == 3) | (around + b[x + 1] == 3)
            else:
                after[y, x] = np.float32(0.6993) * b[x + 1] + np.float32(0.0374625) * around
    return after


def far() -> np.ndarray:
    a, b, c, d = (np.roll(rough, step, axis) for axis in (0, 1) for step in (-2, 2))
    return 0.25 * (a + b + c + d)


def deposit() -> np.ndarray:
    return rough.ravel() + np.float32(0.25) * np.bincount(places, minlength=CELLS).astype("f4")


measure("Field.diffuse on a torus", "Numba", lambda: stencil(np.pad(rough, 1, "wrap"), False))
measure("Field.diffuse in a box", "Numba", lambda: stencil(np.pad(rough, 1, "edge"), False))
measure("IntField.update, Life", "Numba", lambda: stencil(np.pad(cells, 1, "wrap"), True))
measure(
    "Field.update by the Laplacian and another field",
    "SciPy",
    lambda: rough + 0.2 * ndimage.laplace(rough, mode="wrap"),
)
measure("Field.update from two cells away", "NumPy", far)
measure("Field.total", "NumPy", lambda: rough.sum(dtype=np.float64))
measure("Field.min and max", "NumPy", lambda: rough.max() - rough.min())
measure("IntField.total and max", "NumPy", lambda: counts.sum() + counts.max())
measure("Field.deposit and settle", "NumPy", deposit)
