// Which thread runs which iterations. Any grid runs them all.

#define ITERATION __attribute__((always_inline))->Fault

// A thread takes `EACH` iterations at a time, so that their loads are in flight together.
template <int THREADS, int EACH, class Body> inline void for_each(int count, Launch launch, Body body) {
  auto run = [&](int i) __attribute__((always_inline)) {
    __builtin_assume(i >= 0 && i < count);
    launch.report(i, body(i));
  };
  unsigned stride = gridDim.x * THREADS * EACH;
#pragma unroll 1
  for (unsigned first = blockIdx.x * THREADS * EACH + threadIdx.x; first < count; first += stride) {
    if (EACH == 1 || first + (EACH - 1) * THREADS < count) {
#pragma unroll
      for (int k = 0; k < EACH; k++) run(first + k * THREADS);
    } else {
#pragma unroll 1
      for (unsigned i = first; i < count; i += THREADS) run(i);
    }
  }
}
