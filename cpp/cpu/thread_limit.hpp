// The one process-wide setting for threads. Kernels only read it, as `default_thread_count()`.
#pragma once

namespace respectra {

// Overrides OMP_NUM_THREADS, or with 0 stops doing so.
void set_default_thread_count(int threads);

}  // namespace respectra
