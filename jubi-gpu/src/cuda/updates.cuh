// Order-free updates of integers and booleans. Narrow values are combined as `int`s.

enum Reduce { Add, And, Or, Xor, Min, Max };

template <Reduce R, class T> inline T identity() {
  T largest = raw(T(-1)) >> 1;
  return R == And ? -1 : R == Min ? largest : R == Max ? ~largest : 0;
}

template <Reduce R, class T> inline T combine(T a, T b) {
  return R == Add ? add(a, b) : R == And ? a & b : R == Or ? a | b : R == Xor ? a ^ b : R == Min ? min(a, b) : max(a, b);
}

template <Reduce R, class T> inline void update_word(T *at, T value) {
  auto bits = (decltype(raw(value)) *)at;
  if (R == Add) atomicAdd(bits, raw(value));
  if (R == And) atomicAnd(bits, raw(value));
  if (R == Or) atomicOr(bits, raw(value));
  if (R == Xor) atomicXor(bits, raw(value));
  if (R == Min) atomicMin(at, value);
  if (R == Max) atomicMax(at, value);
}

// An element of one or two bytes changes within its word. Arrays are padded to whole words.
template <Reduce R, class Narrow> inline void update_narrow(Narrow *at, int value) {
  unsigned *word = (unsigned *)((size_t)at & -4), shift = (size_t)at % 4 * 8;
  unsigned own = (1u << 8 * sizeof(Narrow)) - 1 << shift, placed = raw(value) << shift & own;
  if (R == And || R == Or || R == Xor) return update_word<R, int>((int *)word, R == And ? placed | ~own : placed);
  // A carry out of the top of the word harms no neighbour.
  if (R == Add && own >> 31) return update_word<R, int>((int *)word, placed);
  for (unsigned seen = *(volatile unsigned *)word, expected = ~seen; seen != expected;) {
    unsigned wanted = seen & ~own | raw(combine<R, int>(Narrow(seen >> shift), value)) << shift & own;
    expected = seen;
    if (wanted != seen) seen = atomicCAS(word, expected, wanted);
  }
}

template <Reduce R, class Element> inline void update(Element *at, i64 value) {
  if constexpr (sizeof(Element) < 4) update_narrow<R>(at, value);
  else update_word<R, Element>(at, value);
}

// One thread's share of what every iteration combines into one place.
template <Reduce R, class T> struct Partial {
  T value = identity<R, T>();

  void take(T more) { value = combine<R>(value, more); }

  // For all threads together. Thread 0 gets the answer.
  T of_block() {
    __shared__ T of_warps[32];
    for (int distance = 16; distance > 0; distance /= 2) take(__shfl_xor_sync(~0u, value, distance));
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) for (int warp = 1; warp < blockDim.x / 32; warp++) take(of_warps[warp]);
    return value;
  }

  template <class Element> void flush(Element *at) {
    T all = of_block();
    if (threadIdx.x == 0 && all != identity<R, T>()) update<R>(at, all);
  }
};

// A block's own copy of a small array, on whose few elements the whole GPU would otherwise queue.
template <Reduce R, class T, int LENGTH> struct Bins {
  T values[LENGTH];

  void clear() {
    for (int at = threadIdx.x; at < LENGTH; at += blockDim.x) values[at] = identity<R, T>();
    __syncthreads();
  }

  void take(int at, T value) {
    if constexpr (sizeof(T) == 8 && R == Add) {
      // Shared memory has atomics only for 32 bits. The others are loops, which contention slows.
      unsigned *halves = (unsigned *)(values + at), low = value;
      unsigned high = (value >> 32) + (atomicAdd(halves, low) + low < low);
      if (high != 0) atomicAdd(halves + 1, high);
    } else {
      update<R>(values + at, value);
    }
  }

  template <class Element> void flush(Element *array) {
    __syncthreads();
    for (int at = threadIdx.x; at < LENGTH; at += blockDim.x)
      if (values[at] != identity<R, T>()) update<R>(array + at, values[at]);
  }
};
