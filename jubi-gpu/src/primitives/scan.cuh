// Prefix sums in one pass. Each block takes the next tile and publishes its sum. It then adds up
// those of the tiles before, back to one that has published the sum of everything so far.

typedef unsigned long long u64;

constexpr unsigned ALL_LANES = ~0u;
constexpr int THREADS = 256, WARPS = THREADS / 32;
constexpr u64 OWN_SUM = 1ull << 32, WHOLE_SUM = 2ull << 32;

// All zero between launches: the last block to finish sees to that.
struct Chain {
  unsigned taken, finished;
  volatile u64 links[1];
};

inline int clamped(const int *count, int length) { return max(0, min(*count, length)); }

inline unsigned sum_up_to_lane(unsigned value) {
  for (int distance = 1; distance < 32; distance *= 2) {
    unsigned lower = __shfl_up_sync(ALL_LANES, value, distance);
    if (threadIdx.x % 32 >= distance) value += lower;
  }
  return value;
}

inline unsigned sum_of_lanes(unsigned value) { return __shfl_sync(ALL_LANES, sum_up_to_lane(value), 31); }

// A tile is taken only by a block that is running, so waiting for an earlier one cannot deadlock.
inline unsigned take(unsigned *taken) {
  __shared__ unsigned ticket;
  __syncthreads();
  if (threadIdx.x == 0) ticket = atomicAdd(taken, 1);
  __syncthreads();
  return ticket;
}

// For one whole warp.
inline unsigned sum_before_tile(Chain *chain, int tile, unsigned own) {
  int lane = threadIdx.x;
  unsigned before = 0, whole = 0;
  if (lane == 0) chain->links[tile] = OWN_SUM | own;
  for (int at = tile - 1 - lane; !whole; at -= 32) {
    u64 link = WHOLE_SUM;
    if (at >= 0) do link = chain->links[at]; while (link == 0);
    whole = __ballot_sync(ALL_LANES, link >= WHOLE_SUM);
    before += sum_of_lanes(!whole || lane < __ffs(whole) ? link : 0);
  }
  if (lane == 0) chain->links[tile] = WHOLE_SUM | before + own;
  return before;
}

inline void leave(Chain *chain) {
  __threadfence();
  unsigned order = threadIdx.x == 0 ? atomicAdd(&chain->finished, 1) : 0;
  if (__shfl_sync(ALL_LANES, order, 0) != gridDim.x - 1) return;
  __threadfence();
  for (int at = threadIdx.x; at < gridDim.x; at += 32) chain->links[at] = 0;
  chain->taken = chain->finished = 0;
}

// Each thread has `RUN` of the `n` items. `read(first)` sums them, and `write(first, before)` is
// told the sum of all earlier ones. Both are called only where `first < n`.
template <int RUN, class Read, class Write>
inline void scan_tiles(Chain *chain, unsigned n, int *total, Read read, Write write) {
  __shared__ unsigned before_warp[WARPS];
  unsigned tile = take(&chain->taken), first = (tile * THREADS + threadIdx.x) * RUN;
  unsigned last_tile = (max(n, 1u) - 1) / (THREADS * RUN), before = 0;
  if (tile <= last_tile) {
    unsigned own = first < n ? read(first) : 0, so_far = sum_up_to_lane(own);
    if (threadIdx.x % 32 == 31) before_warp[threadIdx.x / 32] = so_far;
    __syncthreads();
    if (threadIdx.x < 32) {
      unsigned of_warp = threadIdx.x < WARPS ? before_warp[threadIdx.x] : 0;
      unsigned of_warps = sum_up_to_lane(of_warp), of_tile = __shfl_sync(ALL_LANES, of_warps, 31);
      unsigned earlier = sum_before_tile(chain, tile, of_tile);
      if (threadIdx.x < WARPS) before_warp[threadIdx.x] = earlier + of_warps - of_warp;
      if (threadIdx.x == 0 && tile == last_tile) *total = earlier + of_tile;
    }
    __syncthreads();
    before = before_warp[threadIdx.x / 32] + so_far - own;
  }
  if (first < n) write(first, before);
  if (threadIdx.x < 32) leave(chain);
}

// `look(at, values)` sees each four values as they are read. Arrays are padded to four `int`s.
template <class Look>
inline void scan_ints(Chain *chain, const int *values, unsigned n, int *sums, int *total, Look look) {
  constexpr int FOURS = 4;
  uint4 own[FOURS];
  auto read = [&](unsigned first) {
    unsigned sum = 0;
#pragma unroll
    for (int k = 0; k < FOURS; k++) {
      unsigned at = first + 4 * k;
      own[k] = at < n ? *(const uint4 *)(values + at) : uint4{};
    }
#pragma unroll
    for (int k = 0; k < FOURS; k++) {
      unsigned at = first + 4 * k;
      uint4 &four = own[k];
      four = {four.x, at + 1 < n ? four.y : 0, at + 2 < n ? four.z : 0, at + 3 < n ? four.w : 0};
      if (at < n) look(at, four);
      sum += four.x + four.y + four.z + four.w;
    }
    return sum;
  };
  scan_tiles<4 * FOURS>(chain, n, total, read, [&](unsigned first, unsigned before) {
#pragma unroll
    for (int k = 0; k < FOURS; k++) {
      unsigned at = first + 4 * k;
      uint4 four = {before, before += own[k].x, before += own[k].y, before += own[k].z};
      before += own[k].w;
      if (at + 3 < n) {
        *(uint4 *)(sums + at) = four;
        continue;
      }
      if (at < n) sums[at] = four.x;
      if (at + 1 < n) sums[at + 1] = four.y;
      if (at + 2 < n) sums[at + 2] = four.z;
    }
  });
}
