// What a call of attention may have beyond a scale and a causal mask. docs/attention.md defines
// each. The window and the soft cap are in AttentionSpec.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "reference/base/byte_format.hpp"

namespace scissorhands {

/// What one scale of an 8-bit cache covers.
enum class ScaleKind { kTensor, kHead, kToken };
inline constexpr std::array<std::string_view, 3> kScaleKindNames{"tensor", "head", "token"};

/// These decide the right answer, so a case and a trace both have them.
struct Features {
  Index value_dim = 0;                            ///< 0 if it is the head dimension
  bool latent = false;                            ///< each value is the first elements of its key
  std::vector<double> sink_logits, alibi_slopes;  ///< one for each query head, or none
  std::optional<ByteFormat> codes;
  ScaleKind scales = ScaleKind::kTensor;
};

/// How a case's tensors lie in memory. It changes no answer, so a subject that cannot take some
/// part of it runs the case without that part.
struct Placement {
  Index pool_pages = 0;    ///< the pool has at least this many
  Index far_exponent = 0;  ///< the pool has more elements than 2 to this power; 0 for no such need
  Index table_slack = 0;   ///< further unused entries in each row of the block table
  Index shares_pages = 0;  ///< not 0 if rows that begin with the same tokens share those pages
  Index page_runs = 0;     ///< not 0 if nearly every page follows the one before it in the pool
  Index strides = 0;       ///< the seed of the strides; 0 for dense tensors
};

enum class LseBase { kNone, kE, kTwo };
inline constexpr std::array<std::string_view, 3> kLseBaseNames{"none", "e", "2"};
enum class EmptyRows { kNever, kZero, kIgnored };
inline constexpr std::array<std::string_view, 3> kEmptyRowsNames{"never", "zero", "ignored"};
/// The position at which the ALiBi bias is zero. The C header explains each.
enum class BiasOrigin { kQuery, kFirstKey, kFirstQuery, kQueryIndex };
inline constexpr std::array<std::string_view, 4> kBiasOriginNames{"query", "first_key",
                                                                  "first_query", "query_index"};

/// Where right kernels differ in their answers. A subject declares these, and a trace states them.
struct Conventions {
  LseBase lse = LseBase::kNone;
  EmptyRows empty_rows = EmptyRows::kNever;
  BiasOrigin alibi_origin = BiasOrigin::kQuery;
  bool alibi_before_cap = false;
};

}  // namespace scissorhands
