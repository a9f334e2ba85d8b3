
// A stable counting sort. Atomics put each key's items together, in any order. Then each item finds
// its place by counting the smaller ones beside it. A key with many items is ranked in runs, which
// are then merged in pairs, so no input takes more than logarithmically longer than another.

constexpr unsigned RUN = 128, MERGE_TILE = 8 * THREADS;

struct Merging {
  // The most items that a key has, if that is more than a run.
  unsigned largest;
  unsigned taken, finished;
};

inline unsigned thread_number() { return blockIdx.x * THREADS + threadIdx.x; }

// `tallies` is all zero between sorts.
extern "C" __global__ void sort_count(const int *__restrict__ keys, const int *count, int length, unsigned bins,
                                      unsigned *tallies, unsigned *arrivals, Merging *merging) {
  unsigned i = thread_number(), n = clamped(count, length), lane = threadIdx.x % 32;
  if (i == 0) *merging = {};
  if (i - lane >= n) return;
  unsigned key = i < n ? keys[i] : bins, alike = __match_any_sync(ALL_LANES, key), first = 0;
  unsigned earlier = __popc(alike & (1u << lane) - 1);
  if (earlier == 0 && key < bins) first = atomicAdd(tallies + key, __popc(alike));
  first = __shfl_sync(ALL_LANES, first, __ffs(alike) - 1);
  if (key < bins) arrivals[i] = first + earlier;
}

extern "C" __global__ void sort_starts(Chain *chain, int *tallies, unsigned bins, int *starts, Merging *merging) {
  scan_ints(chain, tallies, bins, starts, starts + bins, [&](unsigned at, uint4 four) {
    unsigned most = max(max(four.x, four.y), max(four.z, four.w));
    if (most > 0) *(uint4 *)(tallies + at) = {};
    if (most > RUN) atomicMax(&merging->largest, most);
  });
}

// An item is its tie above its index, so that no two are equal.
extern "C" __global__ void sort_group(const int *__restrict__ keys, const int *count, int length, unsigned bins,
                                      const int *__restrict__ ties, const int *__restrict__ starts,
                                      const unsigned *__restrict__ arrivals, long long *items) {
  unsigned i = thread_number();
  if (i >= clamped(count, length)) return;
  unsigned key = keys[i], arrival = arrivals[i];
  u64 tie = ties ? ties[i] : 0;
  if (key < bins) items[starts[key] + arrival] = tie << 32 | i;
}

extern "C" __global__ void sort_rank(const int *__restrict__ keys, unsigned bins, const int *__restrict__ starts,
                                     const long long *__restrict__ items, int *order, long long *runs,
                                     int *sorted_keys, const Merging *merging) {
  unsigned at = thread_number();
  if (at >= starts[bins]) return;
  long long item = items[at];
  unsigned key = keys[(int)item], start = starts[key], end = starts[key + 1];
  unsigned first = start + (at - start) / RUN * RUN, last = min(first + RUN, end), place = first;
  for (unsigned other = first; other < last; other++) place += items[other] < item;
  if (end - start <= RUN) order[place] = item;
  else runs[place] = item;
  if (merging->largest > 0) sorted_keys[at] = key;
}

// Moves one item from its run of `width` to its place in a run of twice that. Other blocks wrote
// `from` during this launch, so it is read past this multiprocessor's cache.
inline void merge_item(unsigned at, unsigned start, unsigned size, unsigned width, const long long *from,
                       long long *to, int *order) {
  long long item = __ldcg(from + at);
  unsigned own = (at - start) & -width, other = min(own ^ width, size);
  unsigned low = other, high = min(other + width, size);
  while (low < high) {
    unsigned middle = low + (high - low) / 2;
    if (__ldcg(from + start + middle) < item) low = middle + 1;
    else high = middle;
  }
  unsigned place = at - (own & width) + (low - other);
  if (size <= 2 * width) order[place] = item;
  else to[place] = item;
}

// One launch makes every pass, and usually finds none to make. Tiles are taken in order, and each
// waits for those of the pass before.
extern "C" __global__ void sort_merge(unsigned bins, const int *starts, const int *sorted_keys, long long *runs,
                                      long long *spare, int *order, Merging *merging) {
  unsigned largest = merging->largest, n = starts[bins], tiles = (n + MERGE_TILE - 1) / MERGE_TILE;
  if (largest == 0) return;
  for (;;) {
    unsigned ticket = take(&merging->taken), pass = ticket / tiles, tile = ticket % tiles;
    if (pass > 24 || RUN << pass >= largest) return;
    if (threadIdx.x == 0) while (*(volatile unsigned *)&merging->finished < pass * tiles) {}
    __threadfence();
    __syncthreads();
    long long *from = pass % 2 ? spare : runs, *to = pass % 2 ? runs : spare;
    for (unsigned at = tile * MERGE_TILE + threadIdx.x; at < min(n, (tile + 1) * MERGE_TILE); at += THREADS) {
      unsigned key = sorted_keys[at], start = starts[key], size = starts[key + 1] - start;
      if (size > RUN << pass) merge_item(at, start, size, RUN << pass, from, to, order);
    }
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(&merging->finished, 1);
  }
}
