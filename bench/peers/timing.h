// How the C and C++ baselines report their time.
#include <stdio.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void report_steps(double began, int steps) {
    printf("step_s = %.9g\n", (now() - began) / steps);
}
