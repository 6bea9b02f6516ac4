// Threads that are started and joined within one call, so that `fork()` is always safe.
#pragma once

#include <cstdint>
#include <functional>

namespace respectra {

struct Workers {
  // 0 means `default_thread_count()`.
  int threads = 0;
  // Called now and then between tasks, on the calling thread alone. It throws to stop the work.
  std::function<void()> poll;

  // How many workers `parallel_for` uses for this many tasks: what sizes per-worker scratch.
  int count_for(std::int64_t tasks) const;
};

// The processors this process may use, or fewer if OMP_NUM_THREADS says so.
int default_thread_count();

// Calls `body(task, worker)` for each task in [0, tasks), in no fixed order, and rethrows the first
// exception. Results must not depend on which worker ran a task. Tasks should last from 0.1 to
// 100 ms: starting a thread costs about 0.05 ms, and nothing is polled within a task.
void parallel_for(std::int64_t tasks, const Workers& workers,
                  const std::function<void(std::int64_t task, int worker)>& body);

}  // namespace respectra
