// Circles in two dimensions. Each agent first packs its neighbours together, so that their sines
// can be taken a vector at a time. Usage: circles AGENTS STEPS
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "timing.h"

enum { MOST_CANDIDATES = 4096, LANES = 8 };

static int agents, bins, *keys, *starts, *places;
static float *xs, *ys, *sorted_xs, *sorted_ys, *drifts;

// Output `number` of SplitMix64 seeded with 0, as 24 bits of fraction.
static float uniform(uint64_t number) {
    uint64_t z = number * 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return ((z ^ z >> 31) >> 40) * 0x1p-24f;
}

static inline int clamped(int bin) { return bin < 0 ? 0 : bin >= bins ? bins - 1 : bin; }

static inline int bin_of(float coordinate) { return clamped(floorf(coordinate * 0.5f)); }

static void sort(void) {
    memset(starts, 0, (bins * bins + 1) * sizeof(int));
    for (int i = 0; i < agents; i++) starts[(keys[i] = bin_of(ys[i]) * bins + bin_of(xs[i])) + 1]++;
    for (int key = 0; key < bins * bins; key++) starts[key + 1] += starts[key];
    memcpy(places, starts, bins * bins * sizeof(int));
    for (int i = 0; i < agents; i++) {
        const int place = places[keys[i]]++;
        sorted_xs[place] = xs[i];
        sorted_ys[place] = ys[i];
    }
}

static void move(int i) {
    const float x = sorted_xs[i], y = sorted_ys[i];
    const int left = clamped(bin_of(x) - 1), right = clamped(bin_of(x) + 1), last_row = clamped(bin_of(y) + 1);
    float dx[MOST_CANDIDATES + LANES], dy[MOST_CANDIDATES + LANES], squared[MOST_CANDIDATES + LANES];
    int neighbours = 0;
    for (int row = clamped(bin_of(y) - 1); row <= last_row; row++) {
        const int first = starts[row * bins + left], end = starts[row * bins + right + 1];
        if (neighbours + end - first > MOST_CANDIDATES) abort();
        for (int j = first; j < end; j++) {
            const float across = sorted_xs[j] - x, up = sorted_ys[j] - y, square = across * across + up * up;
            dx[neighbours] = across, dy[neighbours] = up, squared[neighbours] = square;
            neighbours += (square < 4) & (square > 0);
        }
    }
    const int padded = (neighbours + LANES - 1) & -LANES;
    for (int j = neighbours; j < padded; j++) dx[j] = dy[j] = 0, squared[j] = 1;
    float force_x = 0, force_y = 0;
#pragma omp simd reduction(+ : force_x, force_y)
    for (int j = 0; j < padded; j++) {
        const float distance = sqrtf(squared[j]), pull = sinf(distance * -3.141f) * 0.05f / distance;
        force_x += pull * dx[j];
        force_y += pull * dy[j];
    }
    const float share = neighbours ? neighbours : 1, move_x = force_x / share, move_y = force_y / share;
    xs[i] = x + move_x;
    ys[i] = y + move_y;
    drifts[i] = sqrtf(move_x * move_x + move_y * move_y);
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    agents = atoi(arguments[1]);
    const int steps = atoi(arguments[2]);
    const float side = floor(sqrt(agents) + 1e-9);
    bins = ceilf(side / 2);
    float **columns[] = {&xs, &ys, &sorted_xs, &sorted_ys, &drifts};
    for (int k = 0; k < 5; k++) *columns[k] = calloc(agents, sizeof(float));
    keys = calloc(agents, sizeof(int));
    starts = calloc(bins * bins + 1, sizeof(int));
    places = calloc(bins * bins, sizeof(int));
    for (int i = 0; i < agents; i++) xs[i] = side * uniform(2 * i + 1), ys[i] = side * uniform(2 * i + 2);

    const double began = now();
    for (int step = 0; step < steps; step++) {
        sort();
        for (int i = 0; i < agents; i++) move(i);
    }
    report_steps(began, steps);
    double drift = 0;
    for (int i = 0; i < agents; i++) drift += drifts[i];
    printf("drift = %.9g\n", drift / agents);
}
