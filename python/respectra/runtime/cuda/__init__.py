"""The CUDA executor. CuPy owns the memory and the streams, and `respectra._cuda` the kernels."""
