"""What the circles model's peers share: its start, and how it is timed."""

import time
from collections.abc import Callable

import numpy as np


def start(agents: int) -> tuple[np.ndarray, int]:
    """Positions from SplitMix64 seeded with 0, and how many bins of width 2 span the box."""
    side = np.float32(np.floor(agents**0.5 + 1e-9))
    z = np.arange(1, 2 * agents + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    positions = (z >> np.uint64(40)).astype(np.float32) * np.float32(2.0**-24) * side
    return positions.reshape(agents, 2), int(np.ceil(side / 2))


def report(step: Callable[[], None], steps: int, drifts: Callable[[], np.ndarray]) -> None:
    """The first step compiles, and is not timed."""
    step()
    began = time.perf_counter()
    for _ in range(steps - 1):
        step()
    print(f"step_s = {(time.perf_counter() - began) / (steps - 1)}")
    print(f"drift = {drifts().mean(dtype=float)}")
