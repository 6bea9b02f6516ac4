"""Ways into the same kernels from other libraries. Each module loads when it is first needed."""
