mod random_kernels;
