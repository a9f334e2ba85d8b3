"""`data.jubi` in NumPy, pandas and plain Python, with its files in the working directory."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from bench import SCALE, doubles, ints, measure, side

N, ROWS, COLUMNS = 7_001 * SCALE, side(211), side(173)
ids, levels, flat = ints(N, 1_000_000), doubles(N), doubles(ROWS * COLUMNS)
frame = pd.DataFrame({"serial": ids, "level": levels, "site": [f"site {i % 97}" for i in ids]})
table = flat.reshape(ROWS, COLUMNS)


def write(name: str, peer: str, work: Callable[[], object]) -> None:
    work()
    measure(name, peer, work, lambda _: N)


def read_columns() -> float:
    probes = pd.read_csv("probes.csv")
    return probes["serial"][N // 2] + probes["level"][N // 3] + len(probes["site"][N - 1])


def log() -> None:
    """As with `Output.row`, a row is in the file once its call returns."""
    with open("log.csv", "a", newline="", buffering=1) as file:
        writer = csv.writer(file)
        for i in range(N // 20):
            writer.writerow((ids[i], levels[i]))


def write_records() -> None:
    records = np.rec.fromarrays([ids, levels], dtype=[("serial", "i4"), ("level", "f8")])
    np.save("probes.npy", records)


write("write CSV columns", "pandas", lambda: frame.to_csv("probes.csv", index=False))
measure("read CSV columns", "pandas", read_columns)
write("write CSV, a row at a time", "Python", log)
write("write .npy records", "NumPy", write_records)
measure("read .npy records", "NumPy", lambda: np.load("probes.npy")["level"].copy()[N // 3])
measure("read lines of text", "Python", lambda: len(Path("probes.csv").read_text().splitlines()))
write("write a .npy array", "NumPy", lambda: np.save("flat.npy", flat))
measure("read a .npy array", "NumPy", lambda: np.load("flat.npy")[ROWS])
measure("read .npy doubles as floats", "NumPy", lambda: np.load("flat.npy").astype("f4")[ROWS])
write("write a .npy table", "NumPy", lambda: np.save("table.npy", table))
measure("read a .npy table", "NumPy", lambda: np.load("table.npy")[7, 9])
write("write a CSV table", "NumPy", lambda: np.savetxt("table.csv", table, "%.17g", ","))
measure("read a CSV table", "NumPy", lambda: np.loadtxt("table.csv", delimiter=",")[7, 9])
