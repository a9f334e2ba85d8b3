#!/usr/bin/env python3
"""Checks GPU mode against software mode, and times it. It needs an NVIDIA GPU.

`random` runs 1,000 random kernels and the primitives, `programs` every case and example that
has a `#jubi` kernel, and `speed` the benchmarks.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
RANDOM_KERNELS, SHARE = 1000, 50
PROCESSES = os.cpu_count() or 1
LONGEST_RUN_S, TOO_LONG = os.environ.get("JUBIC_PATIENCE_S", "300"), 124
# It waits for a file to appear.
ENDLESS = [ROOT / "tests/cases/checkpoints/format1.jubi"]

Outcome = tuple[int, str, str, dict[str, int]]


class Benchmark(NamedTuple):
    example: str
    settings: str
    steps: int


BENCHMARKS = [
    Benchmark("circles", "dimensions=3 agents=97336", 200),
    Benchmark("circles", "dimensions=3 agents=1000000", 200),
    Benchmark("circles", "dimensions=3 agents=8000000", 200),
    Benchmark("diffusion", "side=2000", 5000),
    Benchmark("diffusion", "side=8192", 1000),
    Benchmark("mle", "side=2000 agents=5600000", 200),
    Benchmark("mle", "side=2000 agents=5600000 delegate=false", 200),
    Benchmark("keratinocyte", "side=4900 scratch=0", 600),
    Benchmark("cuba", "neurons=1000000", 10000),
    *(Benchmark("bench/sorting", f"keys={keys}", 50) for keys in [1, 100, 4_000_000]),
]

# Sizes at which kernels are specialised, beyond each program's own.
LARGER = [
    ("circles", "dimensions=3 agents=1100000 steps=6"),
    ("diffusion", "side=2001 steps=20"),
    ("mle", "side=700 agents=1100000 steps=50"),
    ("bench/sorting", "items=3000000 keys=3 steps=2"),
    ("cuba", "neurons=100000 steps=1000"),
]


def run(command: list[str], **environment: str) -> subprocess.CompletedProcess[str]:
    """One that takes too long ends with the status `TOO_LONG`."""
    command = ["timeout", LONGEST_RUN_S, *command]
    environment = os.environ | environment
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )


def built(*cargo: str) -> str:
    """The executable that a cargo command makes."""
    command = ["cargo", *cargo, "--release", "--locked", "--message-format=json"]
    messages = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [path for line in messages if (path := json.loads(line).get("executable"))][-1]


def example(name: str, settings: str) -> list[str]:
    path = name if "/" in name else f"examples/{name}"
    return [f"{path}.jubi", *(f"--set={setting}" for setting in settings.split())]


def check_random(tests: str) -> bool:
    def passes(test: str, first_seed: int = 0) -> bool:
        seeds = {"JUBIC_SEED": str(first_seed), "JUBIC_KERNELS": str(SHARE)}
        done = run([tests, f"gpu::tests::{test}", "--nocapture"], **seeds)
        passed = " 1 passed" in done.stdout and "skipped" not in done.stderr
        if not passed:
            print(done.stdout + done.stderr)
        return passed

    with ThreadPoolExecutor(PROCESSES) as pool:
        primitives = pool.submit(passes, "primitives")
        shares = range(0, RANDOM_KERNELS, SHARE)
        agreed = SHARE * sum(pool.map(lambda first: passes("random_kernels", first), shares))
    print(f"{agreed} of {RANDOM_KERNELS} random kernels agree")
    others = {"primitives": primitives.result(), "out of memory": passes("arrays_make_way")}
    print(*(f"{name}: {'ok' if passed else 'FAILED'}" for name, passed in others.items()), sep="\n")
    return agreed == RANDOM_KERNELS and all(others.values())


def outcome(jubic: str, program: list[str], *options: str) -> Outcome:
    """All that a run does, without its times."""
    with tempfile.TemporaryDirectory() as out:
        done = run([jubic, "run", *program, *options, "--out", out])
        # The report names the mode.
        paths = [path for path in Path(out).iterdir() if path.name != "report.html"]
        files = {path.name: hash(path.read_bytes()) for path in paths}
    return done.returncode, done.stdout, done.stderr.split("compiled in ")[0], files


def has_kernels(jubic: str, program: list[str]) -> bool:
    return "no `#jubi` kernel" not in run([jubic, "compile", *program, "--emit=cuda"]).stderr


def check_programs(jubic: str) -> bool:
    folders = ["examples", "tests/cases/*", "tests/spiking"]
    paths = sorted(path for folder in folders for path in ROOT.glob(f"{folder}/*.jubi"))
    programs = [example(name, settings) for name, settings in LARGER]
    programs += [[str(path.relative_to(ROOT))] for path in paths if path not in ENDLESS]

    def agrees(program: list[str], software: Future[Outcome]) -> bool:
        start = time.perf_counter()
        found = outcome(jubic, program, "--mode", "gpu")
        seconds, expected = time.perf_counter() - start, software.result()
        statuses = [0] if program[0].startswith("examples") else range(TOO_LONG)
        same = found == expected and found[0] in statuses
        print(f"{'ok' if same else 'FAILED'} {seconds:5.1f} s", *program, flush=True)
        if not same:
            print(f"  gpu: {found}\n  software: {expected}")
        return same

    # Processes take turns on a GPU, so with many of them each round trip waits for long.
    with ThreadPoolExecutor(PROCESSES // 2 + 1) as cores, ThreadPoolExecutor(3) as gpu:
        programs = list(compress(programs, cores.map(lambda it: has_kernels(jubic, it), programs)))
        software = [cores.submit(outcome, jubic, it, "--threads", "2") for it in programs]
        verdicts = list(gpu.map(agrees, programs, software))
    print(f"{sum(verdicts)} of {len(verdicts)} programs agree in output, files, errors and status")
    verified = run([jubic, "verify", "tests/cases/kernels/resident.jubi"])
    print(*re.findall("^gpu.*", verified.stdout, re.MULTILINE), sep="\n")
    return all(verdicts) and "gpu with resident arrays: the same" in verified.stdout


def measure(jubic: str, benchmark: Benchmark, steps: int, cache: str) -> dict[str, Any]:
    program = example(benchmark.example, f"{benchmark.settings} steps={steps}")
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        command = [jubic, "run", *program, "--mode", "gpu", "--stats", str(stats)]
        start = time.perf_counter()
        done = run(command, XDG_CACHE_HOME=cache)
        wall_s = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(done.stderr)
        figures = json.loads(stats.read_text())
    return {"wall_s": wall_s, "run_s": figures["run_s"], **figures["gpu"]}


def time_benchmarks(jubic: str) -> bool:
    """A step's cost is the difference between a long run and a run of one step."""
    print(
        "| Work | ms a step | by the host's clock | launches | round trips | start-up, s | cached |"
    )
    print("| --- " * 7 + "|")
    for benchmark in BENCHMARKS:
        with tempfile.TemporaryDirectory() as cache:
            lengths = [1, 1, benchmark.steps]
            cold, short, long = (measure(jubic, benchmark, steps, cache) for steps in lengths)
        each = {name: (long[name] - short[name]) / (benchmark.steps - 1) for name in long}
        print(
            f"| {benchmark.example} {benchmark.settings} | {1e3 * each['busy_s']:.4f} "
            f"| {1e3 * each['run_s']:.4f} | {each['launches']:.1f} | {each['round_trips']:.3f} "
            f"| {cold['wall_s']:.2f} | {short['wall_s']:.2f} |",
            flush=True,
        )
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["random", "programs", "speed"], action="append")
    parser.add_argument("--jubic", help="a built jubic, in place of building one")
    parser.add_argument("--tests", help="baf-runtime's built unit tests, likewise")
    args = parser.parse_args()
    jubic = args.jubic or built("build")
    probe = run([jubic, "run", "bench/hello.jubi", "--mode", "gpu"])
    if probe.returncode != 0:
        sys.exit(probe.stderr)
    print(run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]).stdout)
    parts = {
        "random": lambda: check_random(
            args.tests or built("test", "-p", "baf-runtime", "--lib", "--no-run")
        ),
        "programs": lambda: check_programs(jubic),
        "speed": lambda: time_benchmarks(jubic),
    }
    failed = [name for name in args.only or parts if not parts[name]()]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
