// What goes to a subject and what comes back, in the oracle's own types.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/base/errors.hpp"
#include "reference/cache/options.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

/// One layer's caches for a batch of sequences.
struct CacheSetup {
  Index batch = 1;
  HeadShape heads;
  FloatType type = FloatType::kF16;  ///< of q, k, v and the output
  double scale = 1;
  CacheOptions options;
  std::optional<std::uint8_t> fill = 0xFF;  ///< for the subject's memory
  std::vector<std::string> tuning;          ///< "key=value"

  Index scale_groups() const { return ceil_div(heads.head_dim, kInt4GroupSize); }
  /// 1/√D.
  double usual_scale() const { return 1 / std::sqrt(static_cast<double>(heads.head_dim)); }
};

/// Throws InputError for a baseline, which only the reference has.
inline void require_device_policy(const std::string& policy) {
  if (policy == "scissorhands" || policy == "full") return;
  throw InputError("the policy {} runs on the reference only; a subject takes scissorhands or full",
                   policy);
}

/// To a subject, the policy `full` is a budget that `length` tokens never reach.
inline CacheOptions for_subject(const CacheOptions& options, Index length) {
  require_device_policy(options.policy);
  if (options.policy != "full") return options;
  return {.budget = length, .window = 1, .recent = 0, .kv = options.kv};
}

/// The next steps of each sequence, one row a token, sequence by sequence. Every value is exact
/// in the setup's type.
struct Feed {
  std::vector<std::int32_t> tokens;  ///< [batch]
  std::vector<double> q;             ///< [rows, Hq, D]
  std::vector<double> k, v;          ///< [rows, Hkv, D]
};

/// How an int4 cache stored a feed's keys or values.
struct Int4Rows {
  std::vector<double> code;        ///< [rows, Hkv, D]
  std::vector<double> scale, min;  ///< [rows, Hkv, groups]
};

struct Response {
  std::vector<double> out;               ///< [rows, Hq, D]
  std::vector<std::vector<Index>> held;  ///< [batch·Hkv]: the positions, in any order
  Int4Rows k, v;
};

/// Of any tensor above. Empty if the tensor is, as those of Int4Rows are without int4.
inline std::span<const double> row_of(const std::vector<double>& rows, Index row, Index width) {
  return rows.empty() ? std::span<const double>() : std::span(rows).subspan(row * width, width);
}

}  // namespace scissorhands
