#include "cpu/training.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace respectra {
namespace {

// About a millisecond of multiply-adds.
constexpr std::int64_t kTaskWork = 1 << 24;
constexpr std::int64_t kLeastTaskPixels = 256, kMostTaskPixels = 8192;
// Very large expansions use fewer threads rather than more scratch than this, 2 GiB.
constexpr std::int64_t kMostScratchValues = 1 << 28;

Workers within_memory(Workers workers, std::int64_t scratch_values) {
  workers.threads = workers.count_for(kMostScratchValues / scratch_values);
  return workers;
}

// Lets tasks finish in the order in which they were handed out.
class Turns {
 public:
  template <class Action>
  void take(std::int64_t task, Action action) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return next_ == task; });
    action();
    ++next_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t next_ = 0;
};

// Runs `kernel` over every problem. A single one is cut into fixed shares, whose results are summed
// in order, except for the last `peaks` values, of which the largest is kept.
template <class Job, class Kernel>
void reduce(const Job& job, Kernel kernel, std::int64_t pixel_work, int peaks, double* results,
            const Workers& all_workers) {
  const std::int64_t size = job.result_size(), pixels = job.samples.size;
  const Workers workers = within_memory(all_workers, size);
  std::vector<std::vector<double>> scratch(workers.threads), partials(workers.threads);
  if (job.samples.problems != 1) {
    return parallel_for(job.samples.problems, workers, [&](std::int64_t problem, int worker) {
      kernel(job, {problem, 0, pixels}, results + problem * size, scratch[worker]);
    });
  }
  const std::int64_t step = std::clamp(kTaskWork / pixel_work / kLeastTaskPixels * kLeastTaskPixels,
                                       kLeastTaskPixels, kMostTaskPixels);
  Turns turns;
  parallel_for((pixels + step - 1) / step, workers, [&](std::int64_t task, int worker) {
    std::vector<double>& partial = partials[worker];
    try {
      partial.assign(size, 0);
      kernel(job, {0, task * step, std::min(pixels, (task + 1) * step)}, partial.data(),
             scratch[worker]);
    } catch (...) {
      turns.take(task, [] {});
      throw;
    }
    turns.take(task, [&] {
      for (std::int64_t i = 0; i < size - peaks; ++i) results[i] += partial[i];
      for (std::int64_t i = size - peaks; i < size; ++i)
        results[i] = std::max(results[i], partial[i]);
    });
  });
}

}  // namespace

void accumulate(const Accumulation& job, double* results, const Workers& workers) {
  reduce(job, RESPECTRA_DISPATCH(accumulate_share), job.result_size() / 2, Accumulation::kPeaks,
         results, workers);
}

void score(const Scoring& job, double* results, const Workers& workers) {
  reduce(job, RESPECTRA_DISPATCH(score_share), job.result_size() * job.objective.expansion.terms, 0,
         results, workers);
}

void solve(const Systems& job, const Workers& all_workers) {
  const std::int64_t square = std::int64_t{job.terms} * job.terms;
  const Workers workers = within_memory(all_workers, 3 * square * kBandGroup);
  const std::int64_t groups = (job.bands + kBandGroup - 1) / kBandGroup;
  const std::int64_t units = job.problems * groups;
  const std::int64_t unit_work = 4 * kBandGroup * (square + 64) * (job.terms + job.path);
  const std::int64_t step = std::max<std::int64_t>(kTaskWork / unit_work, 1);
  const auto kernel = RESPECTRA_DISPATCH(solve_group);
  std::vector<std::vector<double>> scratch(workers.threads);
  parallel_for((units + step - 1) / step, workers, [&](std::int64_t task, int worker) {
    for (std::int64_t unit = task * step; unit < std::min(units, (task + 1) * step); ++unit) {
      kernel(job, unit / groups, static_cast<int>(unit % groups) * kBandGroup, scratch[worker]);
    }
  });
}

}  // namespace respectra
