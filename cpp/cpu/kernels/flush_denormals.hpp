// Treats denormal numbers as zero on this thread while it lives. On x86 each one can cost a
// hundred cycles, and the sixth power of a dark pixel is often one.
#pragma once

#include "math/lanes.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

class FlushDenormals {
 public:
#ifdef __x86_64__
  // Every exception masked, rounding to nearest, flush-to-zero and denormals-are-zero.
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(0x9fc0); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_;
#endif
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
