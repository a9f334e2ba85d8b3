//! Compiles kernels to CUDA and runs them on an NVIDIA GPU.
