// A copy as a kernel, so that it can be part of a batch.

template <class Unit> inline void copy_as(const void *from, void *to, size_t at) {
  ((Unit *)to)[at] = ((const Unit *)from)[at];
}

extern "C" __global__ void copy(const void *from, void *to, size_t units, int unit_bytes) {
  size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at >= units) return;
  if (unit_bytes == 16) copy_as<uint4>(from, to, at);
  else if (unit_bytes == 4) copy_as<int>(from, to, at);
  else copy_as<char>(from, to, at);
}
