#include <doctest.h>

#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

#include "cpu/threads.hpp"

using respectra::parallel_for;

TEST_CASE("every task runs once") {
  std::vector<int> runs(1000);
  parallel_for(1000, {5, {}}, [&](std::int64_t task, int) { ++runs[task]; });
  CHECK(runs == std::vector<int>(1000, 1));
}

TEST_CASE("a task's exception reaches the caller") {
  const auto fail = [](std::int64_t task, int) {
    if (task % 7 == 6) throw std::domain_error("task");
  };
  CHECK_THROWS_AS(parallel_for(100, {4, {}}, fail), std::domain_error);
}

TEST_CASE("polling stops hours of work") {
  const auto nap = [](std::int64_t, int) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  };
  const auto stop = [] { throw std::domain_error("stop"); };
  CHECK_THROWS_AS(parallel_for(10'000'000, {3, stop}, nap), std::domain_error);
}
