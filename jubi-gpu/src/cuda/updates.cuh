// Order-free updates of integers and booleans. Narrow values are combined as `int`s.

enum Reduce { Add, And, Or, Xor, Min, Max };

template <Reduce R, class T> inline T identity() {
  T largest = raw(T(-1)) >> 1;
  return R == And ? -1 : R == Min ? largest : R == Max ? ~largest : 0;
}

template <Reduce R, class T> inline T combine(T a, T b) {
  if (R == Min || R == Max) return R == Min ? min(a, b) : max(a, b);
  return R == Add ? add(a, b) : R == And ? a & b : R == Or ? a | b : a ^ b;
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
  // A sum never retries: it adds to the whole word, and then takes back what it carried into neighbours.
  while (R == Add && placed != 0) {
    unsigned old = atomicAdd(word, placed);
    if (sizeof(Narrow) == 1) placed = __vsub4(__vadd4(old, placed), old + placed);
    else placed = __vsub2(__vadd2(old, placed), old + placed);
  }
  if (R == Add) return;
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

// A block's own copy of an array, if that fits: the whole GPU would queue for so few elements.
template <Reduce R, class T, int ROOM> struct Bins {
  T values[ROOM];

  void clear(int length) {
    if (length > ROOM) return;
    for (int at = threadIdx.x; at < length; at += blockDim.x) values[at] = identity<R, T>();
    __syncthreads();
  }

  template <class Element> void take(Element *array, int length, int at, T value) {
    if (length > ROOM) {
      update<R>(array + at, value);
    } else if constexpr (sizeof(T) == 8 && R == Add) {
      // Shared memory has atomics only for 32 bits. The others are loops, which contention slows.
      unsigned *halves = (unsigned *)(values + at), low = value;
      unsigned high = (value >> 32) + (atomicAdd(halves, low) + low < low);
      if (high != 0) atomicAdd(halves + 1, high);
    } else {
      update<R>(values + at, value);
    }
  }

  template <class Element> void flush(Element *array, int length) {
    if (length > ROOM) return;
    __syncthreads();
    for (int at = threadIdx.x; at < length; at += blockDim.x)
      if (values[at] != identity<R, T>()) update<R>(array + at, values[at]);
  }
};

// A total is kept exclusive-or'ed with its identity, so that each starts as zero.
template <Reduce R, class T> inline void add_to_total(Status *status, int at, Partial<R, T> share) {
  T all = share.of_block();
  if (threadIdx.x != 0 || all == identity<R, T>()) return;
  u64 *total = status->totals + at, coded = all ^ identity<R, i64>();
  if (R == Min || R == Max) atomicMax(total, coded);
  else update<R == And ? Or : R>((i64 *)total, coded);
}

// The last block to finish hands the totals to the host, and leaves zeros for the next launch.
inline void publish_totals(Status *status, int count) {
  if (threadIdx.x != 0) return;
  __threadfence();
  if (atomicInc(&status->finished, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  for (int at = 0; at < count; at++) status->mailbox->totals[at] = atomicExch(status->totals + at, 0);
}
