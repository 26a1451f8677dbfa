// Vectors of doubles as wide as the target's registers, and exact loads from narrower types.
//
// This is compiled once for each width. The linker keeps one copy of an inline function, and might
// keep one that the processor cannot run, so each width has a namespace of its own.
#pragma once

#include <cstdint>
#include <cstring>

#include "reference/base/float_type.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace scissorhands::SCISSORHANDS_LANES {

#if defined(__AVX512F__)
inline constexpr Index kCount = 8;
inline constexpr Index kRegisters = 32;
#elif defined(__AVX2__)
inline constexpr Index kCount = 4;
inline constexpr Index kRegisters = 16;
#else
inline constexpr Index kCount = 2;
inline constexpr Index kRegisters = 16;
#endif

using Doubles [[gnu::vector_size(8 * kCount)]] = double;
using Floats [[gnu::vector_size(4 * kCount)]] = float;
using Words [[gnu::vector_size(8 * kCount)]] = std::uint64_t;

template <class T>
T load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

inline void store(double* address, Doubles value) { std::memcpy(address, &value, sizeof value); }

inline Doubles splat(double value) { return value - Doubles{}; }

inline double sum(Doubles value) {
  double total = 0;
  for (Index lane = 0; lane < kCount; ++lane) total += value[lane];
  return total;
}

template <FloatType kType>
inline constexpr Index kBytes = kType == FloatType::kF64   ? 8
                                : kType == FloatType::kF32 ? 4
                                                           : 2;

template <FloatType kType>
double widen_one(const char* address) {
  if constexpr (kType == FloatType::kF64) return load<double>(address);
  if constexpr (kType == FloatType::kF32) return load<float>(address);
  const auto bits = load<std::uint16_t>(address);
  return kType == FloatType::kF16 ? widen_f16(bits) : widen_bf16(bits);
}

// g++ 12 splits the generic conversion in two.
inline Doubles widen_floats(Floats narrow) {
#if defined(__AVX512F__)
  return _mm512_cvtps_pd(narrow);
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(narrow);
#else
  return __builtin_convertvector(narrow, Doubles);
#endif
}

/// kCount consecutive elements.
template <FloatType kType>
Doubles widen(const char* address) {
  if constexpr (kType == FloatType::kF64) return load<Doubles>(address);
  if constexpr (kType == FloatType::kF32) return widen_floats(load<Floats>(address));
#if defined(__AVX512F__)
  const auto bits = load<__m128i>(address);
  if constexpr (kType == FloatType::kF16) return widen_floats(_mm256_cvtph_ps(bits));
  return widen_floats(_mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16)));
#elif defined(__AVX2__)
  const __m128i bits = _mm_cvtsi64_si128(load<std::int64_t>(address));
  if constexpr (kType == FloatType::kF16) return widen_floats(_mm_cvtph_ps(bits));
  return widen_floats(_mm_castsi128_ps(_mm_slli_epi32(_mm_cvtepu16_epi32(bits), 16)));
#else
  Doubles wide;
  for (Index lane = 0; lane < kCount; ++lane) wide[lane] = widen_one<kType>(address + 2 * lane);
  return wide;
#endif
}

}  // namespace scissorhands::SCISSORHANDS_LANES
