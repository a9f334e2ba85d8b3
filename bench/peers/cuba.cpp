// CUBA in float32, with 80 synapses a neuron. Usage: cuba NEURONS STEPS
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "timing.h"

int main(int, char **arguments) {
    const int neurons = atoi(arguments[1]), steps = atoi(arguments[2]);
    const float leak = exp(-0.005), excitation_decay = exp(-0.02), inhibition_decay = exp(-0.01);
    const float excitation_gain = (leak - excitation_decay) / 3, inhibition_gain = leak - inhibition_decay;

    std::mt19937_64 random(1);
    std::geometric_distribution<int> gap(80.0 / neurons);
    std::uniform_real_distribution<float> start(-60, -50);
    std::vector<std::vector<int>> targets(neurons);
    std::vector<float> voltages(neurons), excitations(neurons), inhibitions(neurons);
    std::vector<int16_t> refractories(neurons);
    std::vector<uint8_t> flags(neurons);
    for (int i = 0; i < neurons; i++) {
        voltages[i] = start(random);
        for (int j = gap(random); j < neurons; j += 1 + gap(random)) targets[i].push_back(j);
    }

    float *__restrict v = voltages.data(), *__restrict ge = excitations.data(), *__restrict gi = inhibitions.data();
    int16_t *__restrict refractory = refractories.data();
    uint8_t *__restrict fired = flags.data();
    std::vector<std::pair<int, int>> spikes;
    const double began = now();
    for (int step = 0; step < steps; step++) {
#pragma GCC ivdep
        for (int i = 0; i < neurons; i++) {
            const float held = v[i], free = -49 + leak * (held + 49) + excitation_gain * ge[i] + inhibition_gain * gi[i];
            const int16_t waiting = refractory[i];
            const float next = waiting ? held : free;
            const bool fires = next > -50;
            ge[i] *= excitation_decay;
            gi[i] *= inhibition_decay;
            v[i] = fires ? -60 : next;
            refractory[i] = fires ? 49 : std::max<int16_t>(waiting - 1, 0);
            fired[i] = fires;
        }
        for (uint8_t *at = fired; (at = (uint8_t *) memchr(at, 1, fired + neurons - at)); at++) {
            const int source = at - fired;
            const bool excites = source < neurons / 5 * 4;
            float *input = excites ? ge : gi;
            const float weight = excites ? 1.62f : -9.0f;
            for (int target : targets[source]) input[target] += weight;
            spikes.push_back({step, source});
        }
    }
    report_steps(began, steps);
    printf("rate_hz = %g\n", spikes.size() / (neurons * 1e-4 * steps));
}
