"""The spiking examples in Brian2's standalone mode, in float64 on one thread.

Usage: brian2_networks.py cuba|izhikevich|stdp NEURONS STEPS
Voltages are plain numbers of millivolts. The time is that of the best of three runs' loops.
"""

import sys
import tempfile

import brian2
from brian2 import NeuronGroup, Synapses, ms

Network = tuple[NeuronGroup, list[Synapses]]

LEAKY = """
dv/dt = (ge + gi - (v - rest)) / (20*ms) : 1 (unless refractory)
dge/dt = -ge / (5*ms) : 1
dgi/dt = -gi / (10*ms) : 1
"""

IZHIKEVICH_STEP = """
current = noise * randn() + arrived
v += 0.5 * (0.04*v*v + 5*v + 140 - u + current)
v += 0.5 * (0.04*v*v + 5*v + 140 - u + current)
u += a * (b*v - u)
arrived = 0
"""


def leaky(count: int, rest: float, equations: str = "", reset: str = "") -> NeuronGroup:
    brian2.defaultclock.dt = 0.1 * ms
    neurons = NeuronGroup(
        count,
        LEAKY + equations,
        threshold="v > -50",
        reset=f"v = -60\n{reset}",
        refractory=5 * ms,
        method="exact",
        namespace={"rest": rest},
    )
    neurons.v = "-60 + 10 * rand()"
    return neurons


def cuba(count: int) -> Network:
    neurons, split = leaky(count, rest=-49.0), count * 4 // 5
    excitation = Synapses(neurons[:split], neurons, on_pre="ge += 1.62")
    inhibition = Synapses(neurons[split:], neurons, on_pre="gi -= 9")
    excitation.connect(p=80 / count)
    inhibition.connect(p=80 / count)
    return neurons, [excitation, inhibition]


def izhikevich(count: int) -> Network:
    brian2.defaultclock.dt = 1 * ms
    constants = [f"{name} : 1 (constant)" for name in ("a", "b", "c", "d", "noise", "r")]
    variables = "\n".join(["v : 1", "u : 1", "arrived : 1", *constants])
    neurons = NeuronGroup(count, variables, threshold="v >= 30", reset="v = c; u += d")
    neurons.r = "rand()"
    split = count * 4 // 5
    excitatory, inhibitory = neurons[:split], neurons[split:]
    excitatory.set_states({"a": 0.02, "b": 0.2, "c": "-65 + 15*r*r", "d": "8 - 6*r*r", "noise": 5})
    inhibitory.set_states(
        {"a": "0.02 + 0.08*r", "b": "0.25 - 0.05*r", "c": -65, "d": 2, "noise": 2}
    )
    neurons.v = -65
    neurons.u = "b * v"
    neurons.run_regularly(IZHIKEVICH_STEP, when="groups")
    synapses = Synapses(neurons, neurons, "w : 1", on_pre="arrived_post += w")
    synapses.connect()
    synapses.w = f"rand() * (1.5 * int(i < {split}) - 1)"
    return neurons, [synapses]


def stdp(count: int) -> Network:
    neurons = leaky(count, rest=-45.0, equations="dx/dt = -x / (20*ms) : 1", reset="x += 1")
    split = count * 4 // 5
    plastic = Synapses(
        neurons[:split],
        neurons,
        "w : 1",
        on_pre="ge_post += w; w = clip(w - 0.0084 * x_post, 0, 0.8)",
        on_post="w = clip(w + 0.008 * x_pre, 0, 0.8)",
    )
    inhibition = Synapses(neurons[split:], neurons, on_pre="gi -= 2.4")
    plastic.connect(p=375 / count)
    inhibition.connect(p=375 / count)
    plastic.w = 0.4
    return neurons, [plastic, inhibition]


def main(model: str, count: int, steps: int) -> None:
    brian2.BrianLogger.log_level_error()
    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
    brian2.seed(1)
    neurons, synapses = {"cuba": cuba, "izhikevich": izhikevich, "stdp": stdp}[model](count)
    spikes = brian2.SpikeMonitor(neurons)
    duration = steps * brian2.defaultclock.dt
    brian2.Network(neurons, spikes, *synapses).run(duration, namespace={})
    with tempfile.TemporaryDirectory() as folder:
        brian2.device.build(folder, run=False, with_output=False)
        loops = []
        for _ in range(3):
            brian2.device.run(folder, with_output=False)
            loops.append(brian2.device._last_run_time)
        print(f"step_s = {min(loops) / steps}")
        print(f"rate_hz = {spikes.num_spikes / count / float(duration)}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
