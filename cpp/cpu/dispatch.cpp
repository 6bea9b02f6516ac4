#include "cpu/dispatch.hpp"

#include <atomic>
#include <stdexcept>

namespace respectra {
namespace {

Isa widest_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  // Every processor with both of these also has the F16C conversions.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
#ifdef RESPECTRA_EMULATE_AVX512
  return Isa::avx512;
#else
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return wide ? Isa::avx512 : Isa::avx2;
#endif
#else
  return Isa::baseline;
#endif
}

std::atomic<Isa> active{widest_isa()};

}  // namespace

Isa active_isa() { return active.load(std::memory_order_relaxed); }

std::string isa_name(Isa isa) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(isa)];
}

std::vector<std::string> supported_isa_names() {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(widest_isa()); ++i) names.push_back(isa_name(Isa{i}));
  return names;
}

void force_isa(const std::string& name) {
  std::string choices;
  int index = 0;
  for (const std::string& supported : supported_isa_names()) {
    if (supported == name) return active.store(Isa{index}, std::memory_order_relaxed);
    choices += (index++ ? ", " : "") + supported;
  }
  throw std::invalid_argument("this processor has no instruction set '" + name + "'; choose from " +
                              choices);
}

}  // namespace respectra
