"""Circles in two dimensions, in Numba on one thread. Usage: numba_circles.py AGENTS STEPS"""

import sys

import circles
import numba
import numpy as np
from numpy import float32, ndarray


@numba.njit(inline="always")
def bin_of(coordinate: float32, bins: int) -> int:
    return min(max(int(np.floor(coordinate * float32(0.5))), 0), bins - 1)


@numba.njit
def sort(positions: ndarray, published: ndarray, starts: ndarray, keys: ndarray, bins: int) -> None:
    starts[:] = 0
    for i in range(len(positions)):
        keys[i] = bin_of(positions[i, 1], bins) * bins + bin_of(positions[i, 0], bins)
        starts[keys[i] + 1] += 1
    for key in range(bins * bins):
        starts[key + 1] += starts[key]
    places = starts.copy()
    for i in range(len(positions)):
        place = places[keys[i]]
        places[keys[i]] += 1
        published[place, 0], published[place, 1] = positions[i, 0], positions[i, 1]


@numba.njit(error_model="numpy")
def move(
    positions: ndarray, published: ndarray, starts: ndarray, drifts: ndarray, bins: int
) -> None:
    for i in range(len(positions)):
        x, y = published[i, 0], published[i, 1]
        column, row = bin_of(x, bins), bin_of(y, bins)
        left, right = max(column - 1, 0), min(column + 2, bins)
        force_x, force_y, neighbours = float32(0), float32(0), 0
        for near in range(max(row - 1, 0), min(row + 2, bins)):
            for j in range(starts[near * bins + left], starts[near * bins + right]):
                dx, dy = published[j, 0] - x, published[j, 1] - y
                squared = dx * dx + dy * dy
                if 0 < squared < 4:
                    distance = np.sqrt(squared)
                    pull = np.sin(distance * float32(-3.141)) * float32(0.05) / distance
                    force_x += pull * dx
                    force_y += pull * dy
                    neighbours += 1
        share = float32(max(neighbours, 1))
        move_x, move_y = force_x / share, force_y / share
        positions[i, 0], positions[i, 1] = x + move_x, y + move_y
        drifts[i] = np.sqrt(move_x * move_x + move_y * move_y)


def main(agents: int, steps: int) -> None:
    positions, bins = circles.start(agents)
    published, drifts = positions.copy(), np.zeros(agents, float32)
    starts, keys = np.zeros(bins * bins + 1, np.int32), np.zeros(agents, np.int32)

    def step() -> None:
        sort(positions, published, starts, keys, bins)
        move(positions, published, starts, drifts, bins)

    circles.report(step, steps, lambda: drifts)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
