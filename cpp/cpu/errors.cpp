#include "cpu/errors.hpp"

#include <algorithm>
#include <vector>

namespace respectra {
namespace {

constexpr std::int64_t kTaskEntries = 1 << 19;

auto kernel_for(const Comparison<float>&) { return RESPECTRA_DISPATCH(compare_floats); }
auto kernel_for(const Comparison<double>&) { return RESPECTRA_DISPATCH(compare_doubles); }

}  // namespace

template <class T>
Totals compare(const Comparison<T>& job, const Workers& workers) {
  const auto kernel = kernel_for(job);
  const std::int64_t step = std::max<std::int64_t>(kTaskEntries / job.bands, 16);
  std::vector<Totals> parts((job.pixels + step - 1) / step);
  parallel_for(parts.size(), workers, [&](std::int64_t task, int) {
    parts[task] = kernel(job, task * step, std::min(job.pixels, (task + 1) * step));
  });
  Totals totals;
  for (const Totals& part : parts) {
    for (int metric = 0; metric < kMetrics; ++metric) {
      totals[metric].sum += part[metric].sum;
      totals[metric].count += part[metric].count;
    }
  }
  return totals;
}

template Totals compare(const Comparison<float>&, const Workers&);
template Totals compare(const Comparison<double>&, const Workers&);

}  // namespace respectra
