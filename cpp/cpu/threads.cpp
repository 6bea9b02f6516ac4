#include "cpu/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "cpu/thread_limit.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace respectra {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

int usable_processors() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int environment_thread_count() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const int limit = text ? std::atoi(text) : 0;
  return limit > 0 ? std::min(limit, usable_processors()) : usable_processors();
}

// Zero while the environment decides.
std::atomic<int> chosen_thread_count{0};

}  // namespace

int default_thread_count() {
  const int chosen = chosen_thread_count.load(std::memory_order_relaxed);
  return chosen > 0 ? std::min(chosen, usable_processors()) : environment_thread_count();
}

void set_default_thread_count(int threads) {
  // threadpoolctl ends a limit by setting the count that it first saw, which must not then stick.
  chosen_thread_count = threads == environment_thread_count() ? 0 : threads;
}

int Workers::count_for(std::int64_t tasks) const {
  if (tasks <= 1) return 1;
  return static_cast<int>(
      std::min<std::int64_t>(tasks, threads ? threads : default_thread_count()));
}

void parallel_for(std::int64_t tasks, const Workers& workers,
                  const std::function<void(std::int64_t, int)>& body) {
  std::atomic<std::int64_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto work = [&](int worker) {
    try {
      auto polled = std::chrono::steady_clock::now();
      for (std::int64_t task; !failed && (task = next++) < tasks;) {
        body(task, worker);
        if (worker != 0 || !workers.poll) continue;
        if (const auto now = std::chrono::steady_clock::now(); now - polled > kPollInterval) {
          workers.poll();
          polled = now;
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };

  const int count = workers.count_for(tasks);
  std::vector<std::thread> others;
  others.reserve(count - 1);
  try {
    for (int worker = 1; worker < count; ++worker) others.emplace_back(work, worker);
  } catch (const std::system_error&) {
    // The process is at its thread limit: those that did start share the tasks.
  }
  work(0);
  for (std::thread& other : others) other.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace respectra
