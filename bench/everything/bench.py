"""What `Bench.jubi` is to the programs, for their peers. Usage: PEER.py SCALE FILTER"""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

SCALE, ONLY = int(sys.argv[1]), sys.argv[2]
PATIENCE = 0.04


def measure(
    name: str,
    peer: str,
    work: Callable[[], Any],
    result: Callable[[Any], float] | None = None,
    tolerance: float = 1e-6,
) -> None:
    """Times `work`. Unless `result` says otherwise, its result is the digest of what it gives."""
    if ONLY not in name:
        return
    value, best = (result or digest)(work()), math.inf
    end = time.perf_counter() + PATIENCE
    while (start := time.perf_counter()) < end:
        work()
        best = min(best, time.perf_counter() - start)
    report(name, peer, best, value, tolerance)


def report(name: str, peer: str, seconds: float, value: float, tolerance: float) -> None:
    print(name, seconds, float(value), tolerance, peer, sep="\t")


def side(small: int) -> int:
    return int(small * math.sqrt(SCALE))


def noise(indices: np.ndarray) -> np.ndarray:
    bits = (indices + 1).astype(np.uint32) * np.uint32(0x9E3779B1)
    bits = (bits ^ bits >> 15) * np.uint32(0x85EBCA6B)
    return ((bits ^ bits >> 13) >> 1).astype(np.int32)


def unit(indices: np.ndarray) -> np.ndarray:
    return noise(indices) * 2.0**-31


def ints(count: int, bound: int) -> np.ndarray:
    return noise(np.arange(count)) % bound


def doubles(count: int) -> np.ndarray:
    return unit(np.arange(count))


def digest(values: Any) -> float:
    flat = np.ravel(values).astype(np.float64)
    return float(np.sum(flat * (1 + np.arange(flat.size) % 7)))
