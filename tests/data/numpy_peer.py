"""NumPy's side of `tests/e2e/data.rs`: writes files to `in`, and judges what jubic put in `out`."""

import csv
import itertools
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

Array = NDArray[Any]

THEIRS = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
OURS = {
    "boolean": "b1",
    "byte": "i1",
    "short": "i2",
    "char": "u2",
    "int": "i4",
    "long": "i8",
    "float": "f4",
    "double": "f8",
}
CUBE = np.arange(24).reshape(2, 3, 4)
RECORDS = np.array(
    [(1, 0.5, "µ, or mu"), (-2, 1e300, "")],
    dtype=np.dtype([("n", ">i2"), ("größe", "<f8"), ("name", "U9")], align=True),
)


def edges(code: str) -> list[Any]:
    if code == "b1":
        return [True, False, False, False, True, True]
    if code[0] == "f":
        real = np.finfo(code)
        return [-0.0, real.max, 1 / 3, real.smallest_subnormal, -math.inf, math.nan]
    whole = np.iinfo(code)
    return [0, 1, whole.max // 2, whole.max // 2 + 1, whole.max, whole.min]


def tables() -> Iterator[tuple[str, Array]]:
    """Each type in both memory orders and both byte orders, with small values and with extremes."""
    for code, order, (end, mark) in itertools.product(THEIRS, "CF", [("le", "<"), ("be", ">")]):
        for kind, values in [("small", [0, 1, 1, 0, 9, 127]), ("edges", edges(code))]:
            table = np.array(values, dtype=mark + code).reshape(2, 3)
            yield (
                f"{code}-{order}-{end}-{kind}",
                np.asfortranarray(table) if order == "F" else table,
            )


def fits(value: Any, code: str) -> bool:
    if code[0] == "f":
        return not math.isfinite(value) or abs(value) <= float(np.finfo(code).max)
    least, most = (0, 1) if code == "b1" else (np.iinfo(code).min, np.iinfo(code).max)
    return math.isfinite(value) and value == int(value) and least <= int(value) <= most


def assert_same(found: Array, wanted: Array, name: str) -> None:
    assert_array_equal(found, wanted, err_msg=name, strict=True)
    if wanted.dtype.kind == "f":
        assert_array_equal(np.signbit(found), np.signbit(wanted), err_msg=name)


def write_arrays() -> None:
    for name, table in tables():
        np.save(f"in/{name}.npy", table)
    Path("in/tables.txt").write_text("".join(f"{name}\n" for name, _ in tables()))
    np.save("in/cube.npy", np.asfortranarray(CUBE))
    np.save("in/records.npy", RECORDS)


def check_arrays() -> None:
    with open("out/refused.csv", encoding="utf-8") as file:
        refused = {row["name"]: row["message"] for row in csv.DictReader(file)}
    for (source, table), (keyword, code) in itertools.product(tables(), OURS.items()):
        name = f"{source}.{keyword}"
        misfits = [at for at in np.ndindex(2, 3) if not fits(table[at].item(), code)]
        if misfits:
            assert "row {}, column {}:".format(*misfits[0]) in refused.pop(name), name
            continue
        assert_same(np.load(f"out/{name}.npy"), table.astype(code), name)
        assert_same(np.loadtxt(f"out/{name}.csv", code, delimiter=","), table.astype(code), name)
    assert not refused, refused
    assert_same(np.load("out/cube.npy"), CUBE.astype("i4"), "cube")
    records = np.load("out/records.npy")
    assert records.dtype.names == RECORDS.dtype.names
    assert records.tolist() == RECORDS.tolist()


def write_models() -> None:
    """As Brian2's and PyNN's users save them: every column a float, and a header in a comment."""
    synapses = np.array([[2, 1, 0.25, 0.5], [0, 2, -1.5, 0.1]])
    np.save("in/synapses.npy", synapses)
    np.savetxt("in/synapses.csv", synapses, header="i j weight delay")
    people = np.array([(0.5, 40), (1.5, 3)], dtype=[("x", "f4"), ("age", "u8")])
    np.save("in/people.npy", people)
    np.savetxt("in/people.csv", people, delimiter=",", header="x,age")
    heat = np.arange(6.0).reshape(3, 2).T
    np.save("in/heat.npy", heat)
    np.savetxt("in/heat.csv", heat, delimiter=",")


def columns(path: str) -> Array:
    if path.endswith(".npy"):
        return np.asarray(np.load(path))
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def check_models() -> None:
    for form in ["npy", "csv"]:
        synapses = columns(f"out/synapses.{form}")
        assert synapses[["source", "target", "weight"]].tolist() == [(0, 2, -1.5), (2, 1, 0.25)]
        assert_array_equal(synapses["delay"].astype("f4"), np.array([0.1, 0.5], "f4"))
        people = columns(f"out/people.{form}")[["id", "x", "age", "health"]]
        assert people.tolist() == [(0, 0.5, 40, "WELL"), (1, 1.5, 3, "WELL")]
        spikes = columns(f"out/spikes.{form}")[["neuron", "time_ms"]]
        assert spikes.tolist() == [(0, 0.0), (1, 0.3), (2, 0.6)]
    assert np.loadtxt("out/spikes.gdf").tolist() == [[0, 0.0], [1, 0.3], [2, 0.6]]
    for heat in [np.load("out/heat.npy"), np.loadtxt("out/heat.csv", delimiter=",")]:
        assert heat.tolist() == [[0, 2, 4], [1, 3, 5]]


if __name__ == "__main__":
    Path("in").mkdir(exist_ok=True)
    steps = [write_arrays, check_arrays, write_models, check_models]
    {step.__name__: step for step in steps}[sys.argv[1]]()
