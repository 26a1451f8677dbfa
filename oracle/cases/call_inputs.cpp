#include "oracle/cases/call_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/cases/edges.hpp"
#include "oracle/cases/random_inputs.hpp"
#include "reference/base/matrix.hpp"

namespace scissorhands {
namespace {

/// Writes one KV head of one row, and its query heads.
class HeadWriter {
 public:
  HeadWriter(const Plan& plan, const RowPlan& row, AttentionCall& call, Index first_token,
             Index first_query, Index head)
      : plan_(plan),
        setup_(plan.setup),
        row_(row),
        call_(call),
        first_key_(first_token * setup_.heads.kv_heads + head),
        first_group_(first_query * setup_.heads.kv_heads + head),
        random_{row.seed, static_cast<std::uint64_t>(head)},
        inputs_(plan.inputs, setup_, plan.profile, random_.bits(),
                Random{plan.style, static_cast<std::uint64_t>(head)}.bits()) {}

  void write() {
    // Below this length the bound is narrow enough to show any one token.
    constexpr Index kShortestSparseRow = 256;
    for (Index token = 0; token < row_.length; ++token) {
      inputs_.write_key(token, key(token));
      if (!setup_.features.latent) inputs_.write_value(token, value(token));
    }
    for (Index query = 0; query < row_.queries; ++query)
      inputs_.write_queries(std::max<Index>(0, position(query)), group(query));
    if (row_.length == 0) return;
    if (row_.length >= kShortestSparseRow && can_be_sparse()) make_values_sparse();
    if (plan_.inputs == InputKind::kNeedles) aim_at_edges();
    if (plan_.inputs == InputKind::kBottomless) make_bottomless();
  }

 private:
  std::span<double> part(std::vector<double>& tensor, Index first, Index index, Index width) const {
    return std::span(tensor).subspan((first + index * setup_.heads.kv_heads) * width, width);
  }
  std::span<double> key(Index token) {
    return part(call_.k, first_key_, token, setup_.heads.head_dim);
  }
  std::span<double> value(Index token) {
    return setup_.features.latent ? key(token).first(setup_.value_dim())
                                  : part(call_.v, first_key_, token, setup_.value_dim());
  }
  std::span<double> group(Index query) {
    return part(call_.q, first_group_, query, setup_.heads.group() * setup_.heads.head_dim);
  }
  Index position(Index query) const { return row_.length - row_.queries + query; }

  /// Not if the values are the point of the inputs, or are part of keys that are.
  bool can_be_sparse() const {
    using enum InputKind;
    const InputKind kind = plan_.inputs;
    if (setup_.features.latent) return kind == kGaussian || kind == kZeroQueries;
    return kind != kHugeValues && kind != kSubnormal && kind != kOneHotValues;
  }

  /// The bound of an output element grows with the length, but also with the values in its column.
  /// So every other column keeps only a few tokens at edges, each of which then matters.
  void make_values_sparse() {
    constexpr Index kTokensInColumn = 4;
    constexpr Index kMostTokens = 256;
    const Index first_column = random_.below(2);
    const Index columns = (setup_.value_dim() - first_column + 1) / 2;
    for (Index token = 0; token < row_.length; ++token) {
      const std::span<double> row = value(token);
      for (Index i = 0; i < columns; ++i) row[first_column + 2 * i] = 0;
    }
    const std::vector<Index> tokens = edge_tokens(
        row_, setup_.attention, std::min(kMostTokens, kTokensInColumn * columns), {random_.bits()});
    for (Index i = 0; i < std::ssize(tokens); ++i)
      value(tokens[i])[first_column + 2 * (i % columns)] = 1 + random_.uniform();
  }

  /// Each query head takes a multiple of one key, whose logit then outweighs the whole row.
  void aim_at_edges() {
    constexpr Index kEdges = 24;
    const Index dim = setup_.heads.head_dim;
    const std::vector<Index> edges = edge_tokens(row_, setup_.attention, kEdges, {random_.bits()});
    const double logit = std::log(static_cast<double>(row_.length)) + 4;
    for (Index query = 0; query < row_.queries; ++query) {
      const auto [first, end] = setup_.attention.visible(position(query));
      const std::array own_edges{first - 1, first, end - 1, end};
      for (Index head = 0; head < setup_.heads.group(); ++head) {
        const Index token = random_.chance(0.5) ? own_edges[random_.below(own_edges.size())]
                                                : edges[random_.below(std::ssize(edges))];
        const auto target =
            Eigen::ArrayXd::Map(key(std::clamp<Index>(token, 0, row_.length - 1)).data(), dim);
        const double square = std::max(target.square().sum(), static_cast<double>(dim) / 2);
        Eigen::ArrayXd::Map(&group(query)[head * dim], dim) =
            target * logit / (square * setup_.attention.scale);
      }
    }
  }

  /// The row must have one token, so that the bound knows its logit to be exact.
  void make_bottomless() {
    const bool is_wide =
        setup_.type == FloatType::kBF16 || (setup_.type == FloatType::kF32 && !plan_.profile.q16);
    const Index largest = is_wide ? 60 : 15;
    const double size = std::ldexp(1, static_cast<int>(largest - random_.below(largest / 2)));
    const Index dim = setup_.heads.head_dim;
    const Index axis = random_.below(dim);
    key(0)[axis] = -size;
    for (Index i = 0; i < std::ssize(group(0)); ++i) group(0)[i] = i % dim == axis ? size : 0;
  }

  const Plan& plan_;
  const CacheSetup& setup_;
  const RowPlan& row_;
  AttentionCall& call_;
  Index first_key_, first_group_;
  Random random_;
  RandomInputs inputs_;
};

/// Turns `tensor` into codes, and returns the scales. No two are alike, and none is a power of two.
std::vector<double> quantise(std::vector<double>& tensor, Index dim, const Plan& plan,
                             Random random) {
  constexpr double kLeastMagnitude = 0x1p-20;
  const CacheSetup& setup = plan.setup;
  const ByteFormat format = *setup.features.codes;
  const Index heads = setup.heads.kv_heads;
  const Index rows = std::ssize(tensor) / dim;
  const auto row = [&](Index i) { return Eigen::ArrayXd::Map(&tensor[i * dim], dim); };
  std::vector<double> scales(scale_count(setup, rows / heads), kLeastMagnitude);
  for (Index i = 0; i < rows; ++i) {
    double& largest = scales[scale_index(setup, i / heads, i % heads)];
    largest = std::max(largest, row(i).abs().maxCoeff());
  }
  // A calibrated cache uses the whole range of its codes. Sums in 16 bits have no room for that.
  const Profile& profile = plan.profile;
  const bool is_calibrated =
      random.chance(0.6) && !profile.products16 && !profile.logits16 && !profile.sums16;
  const double top = is_calibrated ? largest_code(format) : format == ByteFormat::kInt8 ? 16 : 4;
  for (double& scale : scales) {
    const double spare = random.uniform();  // it is mostly small, so that the largest code occurs
    scale = round_to(scale * (1 + spare * spare * spare) / top, FloatType::kF32);
  }
  for (Index i = 0; i < rows; ++i) {
    const double scale = scales[scale_index(setup, i / heads, i % heads)];
    row(i) = row(i).unaryExpr([&](double x) { return round_to(x / scale, format); });
  }
  return scales;
}

void take_values_from_keys(AttentionCall& call, const CacheSetup& setup) {
  const Index dim = setup.value_dim();
  for (Index i = 0; i < call.tokens() * setup.heads.kv_heads; ++i)
    std::copy_n(&call.k[i * setup.heads.head_dim], dim, &call.v[i * dim]);
  call.v_scale = call.k_scale;
}

/// Every row begins with the first `tokens` of the longest, as far as it reaches.
void share_prefix(AttentionCall& call, const CacheSetup& setup, Index tokens) {
  const std::vector<Index> starts = starts_of(call.lengths);
  const Index source = std::ranges::max_element(call.lengths) - call.lengths.begin();
  std::vector tensors{&call.k, &call.v};
  if (setup.features.codes && setup.features.scales == ScaleKind::kToken)
    tensors.insert(tensors.end(), {&call.k_scale, &call.v_scale});
  for (std::vector<double>* tensor : tensors) {
    const Index width = std::ssize(*tensor) / starts.back();
    for (Index row = 0; row < call.rows(); ++row) {
      if (row == source) continue;
      std::copy_n(tensor->begin() + starts[source] * width,
                  std::min<Index>(tokens, call.lengths[row]) * width,
                  tensor->begin() + starts[row] * width);
    }
  }
}

}  // namespace

AttentionCall build_call(const Plan& plan, const CallPlan& rows) {
  const CacheSetup& setup = plan.setup;
  AttentionCall call;
  for (const RowPlan& row : rows) {
    call.lengths.push_back(static_cast<std::int32_t>(row.length));
    call.query_lengths.push_back(static_cast<std::int32_t>(row.queries));
  }
  call.q.resize(call.queries() * setup.heads.query_width());
  call.k.resize(call.tokens() * setup.heads.kv_width());
  call.v.resize(call.tokens() * setup.value_width());
  const std::vector<Index> first_tokens = starts_of(call.lengths);
  const std::vector<Index> first_queries = starts_of(call.query_lengths);
  for (Index row = 0; row < call.rows(); ++row) {
    for (Index head = 0; head < setup.heads.kv_heads; ++head)
      HeadWriter(plan, rows[row], call, first_tokens[row], first_queries[row], head).write();
  }
  round_all(call.q, setup.type);
  if (setup.features.codes) {
    call.k_scale = quantise(call.k, setup.heads.head_dim, plan, {rows.front().seed, 0});
    call.v_scale = quantise(call.v, setup.value_dim(), plan, {rows.front().seed, 1});
  } else {
    round_all(call.k, setup.type);
    round_all(call.v, setup.type);
  }
  if (setup.features.latent) take_values_from_keys(call, setup);
  if (setup.placement.shares_pages != 0) share_prefix(call, setup, plan.shared_tokens);
  return call;
}

}  // namespace scissorhands
