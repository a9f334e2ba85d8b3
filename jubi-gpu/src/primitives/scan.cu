
extern "C" __global__ void scan(Chain *chain, const int *values, const int *count, int length, int *sums, int *total) {
  scan_ints(chain, values, clamped(count, length), sums, total, [](unsigned, uint4) {});
}

// Multiplying by it moves the low bit of each of four bytes into the top byte.
constexpr unsigned GATHER = 0x01020408;

extern "C" __global__ void compact(Chain *chain, const bool *keep, const int *count, int length, int *kept,
                                   int *total) {
  unsigned n = clamped(count, length), bits = 0;
  auto read = [&](unsigned first) {
    uint4 flags = *(const uint4 *)(keep + first);
    auto four = [](unsigned bytes) { return (bytes & 0x01010101) * GATHER >> 24; };
    bits = four(flags.x) | four(flags.y) << 4 | four(flags.z) << 8 | four(flags.w) << 12;
    bits &= (1 << min(n - first, 16u)) - 1;
    return __popc(bits);
  };
  scan_tiles<16>(chain, n, total, read, [&](unsigned first, unsigned before) {
    for (; bits; bits &= bits - 1) kept[before++] = first + __ffs(bits) - 1;
  });
}
