// Running programs and expansions on the CPU.
#pragma once

#include "cpu/dispatch.hpp"
#include "cpu/threads.hpp"
#include "program/image.hpp"
#include "program/program.hpp"

namespace respectra {

// Each pixel's bits depend on that pixel and the instruction set alone.
void predict(const Program& program, const Job& job, const Workers& workers);

// (count, channels) pixels to (count, terms) features, both in C order.
template <class T>
void expand_pixels(const Expansion<T>& expansion, const T* pixels, std::int64_t count, T* features,
                   const Workers& workers);

// The linear value of every bit pattern of an 8- or 16-bit element.
const float* decoding_table(Element element, bool srgb);

// Kernels. They take a range of pixels and start no threads.
template <Isa>
void predict_range(const Program& program, const Job& job, std::int64_t begin, std::int64_t end);
template <Isa>
void expand_range(const Expansion<float>&, const float* pixels, std::int64_t count, float* out);
template <Isa>
void expand_exact_range(const Expansion<double>&, const double* pixels, std::int64_t count,
                        double* out);

}  // namespace respectra
