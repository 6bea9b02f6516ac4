// Runs a grid on the calling thread: blocks one after another, and a block's threads as fibers.
#include <cuda_runtime.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

namespace shim {
namespace {

constexpr unsigned kWarp = 32, kMostThreads = 1024;
constexpr std::size_t kStackBytes = 256 << 10, kMostSharedBytes = 48 << 10;

enum class State { at_warp, at_block, finished };

struct Context {
  void* registers[5];
};

struct Fiber {
  Context context;
  std::unique_ptr<std::byte[]> stack{new std::byte[kStackBytes]};
  State state = State::finished;
  int line = 0;
  std::uint64_t value = 0;
};

std::mutex one_kernel;
Context scheduler;
std::vector<std::unique_ptr<Fiber>> fibers;
const std::function<void()>* body;
void* shared;
std::uint64_t exchanged[kWarp];

[[noreturn]] void fail(const char* fault, int line) {
  std::fprintf(stderr, "CUDA shim: %s (block %u, line %d)\n", fault, blockIdx.x, line);
  std::abort();
}

// swapcontext would make a system call every time. These builtins are also out of a sanitizer's
// sight, so the red zones of a waiting fiber's frames stay in force.
[[gnu::noipa, gnu::no_sanitize_address]] void jump(Context& to) {
  __builtin_longjmp(to.registers, 1);
}

[[gnu::noipa, gnu::no_sanitize_address]] void transfer(Context& from, Context& to) {
  if (!__builtin_setjmp(from.registers)) jump(to);
}

void wait(State state, int line) {
  Fiber& fiber = *fibers[threadIdx.x];
  fiber.state = state;
  fiber.line = line;
  transfer(fiber.context, scheduler);
}

void serve() {
  for (wait(State::finished, 0);; wait(State::finished, 0)) (*body)();
}

[[gnu::noipa, gnu::no_sanitize_address]] void add_fiber() {
  threadIdx = dim3(static_cast<unsigned>(fibers.size()));
  fibers.push_back(std::make_unique<Fiber>());
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_sp = fibers.back()->stack.get();
  start.uc_stack.ss_size = kStackBytes;
  makecontext(&start, serve, 0);
  if (!__builtin_setjmp(scheduler.registers)) setcontext(&start);
}

void check_together(const Fiber& one, const Fiber& other) {
  if (one.state != other.state || one.line != other.line) {
    fail("threads parted at a barrier", std::max(one.line, other.line));
  }
}

// Runs a warp until it ends or meets the block's barrier.
void run_warp(unsigned first, bool backwards) {
  do {
    for (unsigned turn = 0; turn < kWarp; ++turn) {
      threadIdx = dim3(first + (backwards ? kWarp - 1 - turn : turn));
      transfer(scheduler, fibers[threadIdx.x]->context);
    }
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      check_together(*fibers[first], *fibers[first + lane]);
      exchanged[lane] = fibers[first + lane]->value;
    }
  } while (fibers[first]->state == State::at_warp);
}

// Odd blocks run backwards, so that no order of threads can be relied on.
void run_block() {
  const bool backwards = blockIdx.x % 2;
  do {
    for (unsigned turn = 0; turn < blockDim.x; turn += kWarp) {
      run_warp(backwards ? blockDim.x - kWarp - turn : turn, backwards);
    }
    for (unsigned first = 0; first < blockDim.x; first += kWarp) {
      check_together(*fibers[0], *fibers[first]);
    }
  } while (fibers[0]->state == State::at_block);
}

}  // namespace

cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
  const unsigned threads = config.blockDim.x, blocks = config.gridDim.x;
  if (threads == 0 || threads % kWarp || threads > kMostThreads || blocks == 0 ||
      blocks >= 1u << 31 || config.dynamicSmemBytes > kMostSharedBytes) {
    return cudaErrorInvalidValue;
  }
  const std::lock_guard lock(one_kernel);
  while (fibers.size() < threads) add_fiber();
  // Of the exact size, for AddressSanitizer.
  std::vector<unsigned char> memory(config.dynamicSmemBytes);
  shared = memory.data();
  body = &kernel;
  blockDim = config.blockDim;
  gridDim = config.gridDim;
  for (unsigned block = blocks; block-- > 0;) {
    // NaN as any float, and out of range as an index.
    std::fill(memory.begin(), memory.end(), 0xff);
    blockIdx = dim3(block);
    run_block();
  }
  return cudaSuccess;
}

void* shared_memory() { return shared; }

void meet_block(int line) { wait(State::at_block, line); }

const std::uint64_t* meet_warp(unsigned mask, std::uint64_t value, int line) {
  if (mask != ~0u) fail("only whole warps are supported", line);
  fibers[threadIdx.x]->value = value;
  wait(State::at_warp, line);
  return exchanged;
}

}  // namespace shim
