"""`spiking.jubi` in Brian2's standalone mode, in one program that times each part."""

import re
import sys
import tempfile
from collections.abc import Callable

import brian2
import numpy as np
from brian2 import Hz, NeuronGroup, Synapses

from bench import ONLY, SCALE, digest, doubles, report

N, LINKS, STEPS = 1_103 * SCALE, 53, 300
STDP = "w : 1\ndx/dt = -x / (20*ms) : 1 (event-driven)\ndy/dt = -y / (20*ms) : 1 (event-driven)"


def recurrent(cells: NeuronGroup, model: str, on_pre: str, on_post: str | None = None) -> Synapses:
    synapses = Synapses(cells, cells, model, on_pre=on_pre, on_post=on_post)
    synapses.connect(j=f"k for k in sample(N_post, size={LINKS})")
    return synapses


def varied(cells: NeuronGroup) -> Synapses:
    synapses = recurrent(cells, "w : 1", "v += w")
    synapses.w, synapses.delay = "-0.0004 * ((i + j) % 11)", "0.1*ms * ((i + j) % 40)"
    return synapses


def plastic(cells: NeuronGroup) -> Synapses:
    on_pre = "v += w; x += 1; w = clip(w - 1.1e-5 * y, 0, 0.004)"
    synapses = recurrent(cells, STDP, on_pre, "y += 1; w = clip(w + 1e-5 * x, 0, 0.004)")
    synapses.w = 0.002
    return synapses


FEATURES: dict[str, Callable[[NeuronGroup], brian2.BrianObject]] = {
    "synapses of one weight": lambda cells: recurrent(cells, "", "v -= 0.002"),
    "synapses with their own weights and delays": varied,
    "plastic synapses": plastic,
    "Poisson input": lambda cells: brian2.PoissonInput(cells, "v", 1, 700 * Hz, 0.01),
    "a spike recorder": brian2.SpikeMonitor,
}
wanted = {name: build for name, build in FEATURES.items() if ONLY in name}
if not wanted:
    sys.exit()

brian2.BrianLogger.log_level_error()
brian2.set_device("cpp_standalone", build_on_run=False)
brian2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
brian2.prefs.core.default_float_dtype = np.float32
network, parts, start = brian2.Network(), {}, doubles(2 * N)
for name, build in wanted.items():
    cells = NeuronGroup(N, "v : 1\ndrive : 1 (constant)", threshold="v >= 1", reset="v = 0")
    cells.run_regularly("v = 0.995 * v + drive", when="groups")
    cells.v, cells.drive = start[:N], 0.005 + 0.003 * start[N:]
    parts[name] = (cells, build(cells))
    network.add(*parts[name])
network.run(STEPS * brian2.defaultclock.dt, namespace={}, profile=True)
with tempfile.TemporaryDirectory() as folder:
    brian2.device.build(folder, with_output=False)
    for name, (cells, part) in parts.items():
        pattern = re.compile(f"({cells.name}|{part.name})_[a-z]")
        own = [seconds for code, seconds in network.profiling_info if pattern.match(code)]
        # The wiring and the input are random, and Brian2's are its own.
        report(name, "Brian2", float(sum(own)), digest(cells.v[:]), tolerance=0.1)
