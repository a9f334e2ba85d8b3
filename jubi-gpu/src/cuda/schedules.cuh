// Which thread runs which iterations. Any grid runs them all.

#define INLINE __attribute__((always_inline))
#define ITERATION INLINE->Fault

// A thread takes `EACH` turns at a time, so that their loads are in flight together.
template <int THREADS, int EACH, class Turn> inline void take_turns(unsigned turns, Turn take) {
  unsigned stride = gridDim.x * THREADS * EACH;
#pragma unroll 1
  for (unsigned first = blockIdx.x * THREADS * EACH + threadIdx.x; first < turns; first += stride) {
    if (EACH == 1 || first + (EACH - 1) * THREADS < turns) {
#pragma unroll
      for (int k = 0; k < EACH; k++) take(first + k * THREADS);
    } else {
#pragma unroll 1
      for (unsigned turn = first; turn < turns; turn += THREADS) take(turn);
    }
  }
}

template <int THREADS, int EACH, class Body> inline void for_each(int count, Launch launch, Body body) {
  take_turns<THREADS, EACH>(count, [&](int i) INLINE {
    __builtin_assume(i >= 0 && i < count);
    launch.report(i, body(i));
  });
}

// The iterations make rows of `WIDTH`, and a warp takes 32 rows of one column.
template <int THREADS, int EACH, unsigned WIDTH, class Body>
inline void for_each_down(int count, Launch launch, Body body) {
  unsigned band = 32 * WIDTH;
  take_turns<THREADS, EACH>((count + band - 1) / band * band, [&](unsigned turn) INLINE {
    unsigned i = turn / band * band + turn % 32 * WIDTH + turn / 32 % WIDTH;
    if (count % band != 0 && i >= count) return;
    __builtin_assume(int(i) >= 0 && int(i) < count);
    launch.report(i, body(i));
  });
}
