#include "oracle/judge/call_judge.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/judge/attention_judge.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parallel.hpp"

namespace scissorhands {

void require_finite_tokens(const AttentionCall& call) {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (std::ranges::all_of(call.k, is_finite) && std::ranges::all_of(call.v, is_finite)) return;
  throw Unsupported("outside the bound's domain: a key or value is NaN or infinite");
}

std::optional<Failure> judge_call(const CacheSetup& setup, const Profile& profile,
                                  const AttentionCall& call, std::span<const double> out,
                                  Tally& tally) {
  require_finite_tokens(call);
  const HeadShape& heads = setup.heads;
  const Arithmetic arithmetic{.profile = profile,
                              .input_type = setup.type,
                              .output_type = setup.type,
                              .group = heads.group()};
  const Index group_width = heads.group() * heads.head_dim;
  std::vector<Index> first_tokens{0};
  for (const Index length : call.lengths) first_tokens.push_back(first_tokens.back() + length);

  std::vector<AttentionRuling> rulings(call.lengths.size() * heads.kv_heads);  // [rows, Hkv]
  parallel_for(std::ssize(rulings), [&](Index i) {
    const Index row = i / heads.kv_heads;
    const Index length = call.lengths[row];
    const auto own = [&](const std::vector<double>& tensor) -> Matrix {
      return Matrix::Map(&tensor[first_tokens[row] * heads.kv_width()], length, heads.kv_width())
          .middleCols(i % heads.kv_heads * heads.head_dim, heads.head_dim);
    };
    const Matrix keys = own(call.k);
    const Matrix values = own(call.v);
    const Matrix key_magnitudes = keys.cwiseAbs();
    const Matrix value_magnitudes = values.cwiseAbs();
    const std::vector<Index> positions = consecutive(0, length);
    rulings[i] = judge_attention(
        setup.attention, {length - 1, row_of(call.q, i, group_width), row_of(out, i, group_width)},
        {{keys, positions}, key_magnitudes, values, value_magnitudes}, arithmetic);
  });

  for (Index i = 0; i < std::ssize(rulings); ++i) {
    tally.allowance_used = std::max(tally.allowance_used, rulings[i].allowance_used);
    std::optional<Failure>& failure = rulings[i].failure;
    if (!failure) continue;
    failure->sequence = i / heads.kv_heads;
    failure->step = call.lengths[i / heads.kv_heads];
    *failure->head += i % heads.kv_heads * heads.group();
    return failure;
  }
  tally.steps += std::ssize(call.lengths);
  return std::nullopt;
}

}  // namespace scissorhands
