#include "cpu/training.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace respectra {
namespace {

// About a millisecond of multiply-adds.
constexpr std::int64_t kTaskWork = 1 << 24;
constexpr std::int64_t kLeastTaskPixels = 256, kMostTaskPixels = 8192;
constexpr int kSlotsPerWorker = 2;
// Very large expansions use fewer threads rather than more scratch than this, 2 GiB.
constexpr std::int64_t kMostScratchValues = 1 << 28;

Workers within_memory(Workers workers, std::int64_t scratch_values) {
  workers.threads = workers.count_for(kMostScratchValues / scratch_values);
  return workers;
}

// Adds up the results of numbered tasks in order, whichever finishes first. The last `peaks` values
// keep their largest instead. A task waits only if it is a whole ring ahead of the slowest.
class OrderedSum {
 public:
  OrderedSum(double* total, std::int64_t size, int peaks, int slots)
      : total_(total), size_(size), peaks_(peaks), ring_(slots), finished_(slots) {
    for (auto& slot : ring_) slot.reserve(size);
  }

  // Zeros for the task to fill.
  double* begin(std::int64_t task) {
    {
      std::unique_lock lock(mutex_);
      advanced_.wait(lock, [&] { return task - next_ < std::ssize(ring_); });
    }
    std::vector<double>& slot = ring_[task % ring_.size()];
    slot.assign(size_, 0);
    return slot.data();
  }

  void finish(std::int64_t task) {
    const std::lock_guard lock(mutex_);
    finished_[task % ring_.size()] = true;
    for (; finished_[next_ % ring_.size()]; ++next_) {
      finished_[next_ % ring_.size()] = false;
      const double* part = ring_[next_ % ring_.size()].data();
      const std::int64_t sums = size_ - peaks_;
      for (std::int64_t i = 0; i < sums; ++i) total_[i] += part[i];
      for (std::int64_t i = sums; i < size_; ++i) total_[i] = std::max(total_[i], part[i]);
    }
    advanced_.notify_all();
  }

 private:
  double* total_;
  std::int64_t size_, next_ = 0;
  int peaks_;
  std::vector<std::vector<double>> ring_;
  std::vector<bool> finished_;
  std::mutex mutex_;
  std::condition_variable advanced_;
};

// Runs `kernel` over every problem. A single one is cut into shares that depend on its size alone.
template <class Job, class Kernel>
void reduce(const Job& job, Kernel kernel, std::int64_t pixel_work, int peaks, double* results,
            const Workers& all_workers) {
  const std::int64_t size = job.result_size(), pixels = job.samples.size;
  const Workers workers = within_memory(all_workers, kSlotsPerWorker * size);
  std::vector<std::vector<double>> scratch(workers.threads);
  if (job.samples.problems != 1) {
    return parallel_for(job.samples.problems, workers, [&](std::int64_t problem, int worker) {
      kernel(job, {problem, 0, pixels}, results + problem * size, scratch[worker]);
    });
  }
  const std::int64_t step = std::clamp(kTaskWork / pixel_work / kLeastTaskPixels * kLeastTaskPixels,
                                       kLeastTaskPixels, kMostTaskPixels);
  const std::int64_t tasks = (pixels + step - 1) / step;
  const int count = workers.count_for(tasks);
  OrderedSum sum(results, size, peaks, count == 1 ? 1 : kSlotsPerWorker * count);
  parallel_for(tasks, workers, [&](std::int64_t task, int worker) {
    double* part = sum.begin(task);
    try {
      kernel(job, {0, task * step, std::min(pixels, (task + 1) * step)}, part, scratch[worker]);
    } catch (...) {
      sum.finish(task);
      throw;
    }
    sum.finish(task);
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
