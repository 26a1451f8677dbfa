// What a toy kernel that only attends tells the oracle about itself.
#pragma once

#include <array>
#include <cstdint>

#include "oracle/abi/scissorhands_subject.h"

namespace scissorhands::toy::attend {

inline constexpr std::uint32_t kPlainFormats = SH_BIT(SH_F32) | SH_BIT(SH_F16) | SH_BIT(SH_BF16);
inline constexpr std::uint32_t kFp8Formats = SH_BIT(SH_FP8_E4M3) | SH_BIT(SH_FP8_E5M2);
inline constexpr std::uint32_t kByteFormats = kFp8Formats | SH_BIT(SH_INT8);
inline constexpr std::array<std::int32_t, 6> kPageSizes{16, 1, 5, 64, 256, 0};

/// By default it has every feature that a case can leave off, and no limit.
struct Declaration {
  sh_support support{.size = sizeof(sh_support), .kv_formats = kPlainFormats | kByteFormats};
  sh_attend_table table{
      .size = sizeof(sh_attend_table),
      .page_sizes = kPageSizes.data(),
      .features = SH_BIT(SH_QUERY_LENGTHS) | SH_BIT(SH_SLIDING_WINDOW) | SH_BIT(SH_SOFTCAP) |
                  SH_BIT(SH_SINK_LOGITS) | SH_BIT(SH_ALIBI) | SH_BIT(SH_STRIDED) |
                  SH_BIT(SH_FAR_PAGES),
      .lse = SH_LSE_BASE_E,
      .empty_rows = SH_EMPTY_ZERO,
      .kv_scales = SH_BIT(SH_SCALES_TENSOR) | SH_BIT(SH_SCALES_HEAD) | SH_BIT(SH_SCALES_TOKEN)};
};

}  // namespace scissorhands::toy::attend
