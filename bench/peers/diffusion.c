// Diffusion and evaporation on a torus in one pass, in float32. Usage: diffusion SIDE STEPS
#include <stdlib.h>

#include "timing.h"

static const float DIFFUSION = 0.5f, EVAPORATION = 0.01f;

static inline float next(const float *above, const float *row, const float *below, int left, int x, int right) {
    const float around = row[right] + above[right] + above[x] + above[left] + row[left] + below[left] + below[x] + below[right];
    return (1 - DIFFUSION) * (1 - EVAPORATION) * row[x] + DIFFUSION / 8 * (1 - EVAPORATION) * around;
}

static void advance(const float *restrict from, float *restrict to, size_t side) {
    for (size_t y = 0; y < side; y++) {
        const float *row = from + y * side, *above = from + (y + 1) % side * side, *below = from + (y + side - 1) % side * side;
        float *out = to + y * side;
        const int last = side - 1;
        out[0] = next(above, row, below, last, 0, 1);
        for (int x = 1; x < last; x++) out[x] = next(above, row, below, x - 1, x, x + 1);
        out[last] = next(above, row, below, last - 1, last, 0);
    }
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    const size_t side = atoi(arguments[1]), cells = side * side;
    const int steps = atoi(arguments[2]);
    float *grids[2] = {malloc(cells * sizeof(float)), malloc(cells * sizeof(float))};
    for (size_t i = 0; i < cells; i++) grids[0][i] = grids[1][i] = 1 + i * 7919 % 1000 * 0.001f;

    const double began = now();
    for (int step = 0; step < steps; step++) advance(grids[step % 2], grids[1 - step % 2], side);
    report_steps(began, steps);
    double total = 0;
    for (size_t i = 0; i < cells; i++) total += grids[steps % 2][i];
    printf("total = %.9g\n", total);
}
