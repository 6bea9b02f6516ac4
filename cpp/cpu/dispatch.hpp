// Choice of instruction set at run time.
//
// A kernel is declared as `template <Isa> void name(...)`, defined in cpu/kernels as
// `template <> void name<kIsa>(...)`, and called as `RESPECTRA_DISPATCH(name)(...)`.
#pragma once

#include <string>
#include <vector>

namespace respectra {

enum class Isa { baseline, avx2, avx512 };

#ifdef RESPECTRA_LANE_BYTES
static constexpr Isa kIsa = Isa::RESPECTRA_ISA;
#endif

// The widest that this processor runs, unless `force_isa` chose another.
Isa active_isa();
std::string isa_name(Isa isa);
// Narrowest first.
std::vector<std::string> supported_isa_names();
// Throws std::invalid_argument for a name that this processor does not run.
void force_isa(const std::string& name);

}  // namespace respectra

#ifdef __x86_64__
#define RESPECTRA_DISPATCH(kernel)                                                          \
  (::respectra::active_isa() == ::respectra::Isa::avx512 ? kernel<::respectra::Isa::avx512> \
   : ::respectra::active_isa() == ::respectra::Isa::avx2 ? kernel<::respectra::Isa::avx2>   \
                                                         : kernel<::respectra::Isa::baseline>)
#else
#define RESPECTRA_DISPATCH(kernel) (kernel<::respectra::Isa::baseline>)
#endif
