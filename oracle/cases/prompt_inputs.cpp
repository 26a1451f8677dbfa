#include "oracle/cases/prompt_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/cases/edges.hpp"
#include "oracle/cases/random_inputs.hpp"

namespace scissorhands {
namespace {

/// The tokens of one KV head. Each kind that only prompts have bends the rows of a plainer one.
class PromptHead {
 public:
  using Row = std::span<double>;

  PromptHead(const Plan& plan, const PromptSizes& sizes, std::uint64_t seed)
      : plan_(plan),
        sizes_(sizes),
        seed_(seed),
        plain_(plain_kind(), plan.setup, plan.profile, seed,
               plan.inputs == InputKind::kUnevenHeads ? seed : plan.style),
        edges_(plan.inputs == InputKind::kEdgeKeys
                   ? edge_tokens({sizes.tokens - sizes.observe}, {}, kEdges, {seed})
                   : std::vector<Index>{}) {}

  void write_queries(Index position, Row row) const {
    plain_.write_queries(position, row);
    for (double& x : row) {
      if (plan_.inputs == InputKind::kFaintQueries) x *= styled({0x1p-4, 0x1p-8, 0x1p-11});
      if (plan_.inputs == InputKind::kEdgeKeys) x = 1 + x / 4;
    }
  }

  void write_key(Index position, Row row) const {
    plain_.write_key(position, row);
    Random random{seed_, static_cast<std::uint64_t>(position)};
    switch (plan_.inputs) {
      case InputKind::kEdgeKeys: return aim_at_edge(position, row, random);
      case InputKind::kCloseNorms:
        return set_norm(row, 3 + styled({0, 0x1p-15, 0x1p-11, 0x1p-6}) * random.uniform());
      case InputKind::kAllNorms: return set_norm(row, any_norm(random));
      case InputKind::kKeysInACone: return add_direction(position, row);
      default: return;
    }
  }

  void write_value(Index position, Row row) const { plain_.write_value(position, row); }

 private:
  static constexpr Index kEdges = 12;

  InputKind plain_kind() const {
    using enum InputKind;
    constexpr std::array kUneven{kRisingLogits, kRisingLogits, kGaussian,
                                 kGaussian,     kPeaked,       kSink};
    if (plan_.inputs == kUnevenHeads) return kUneven[Random{seed_}.below(kUneven.size())];
    const Profile& profile = plan_.profile;
    const bool stores_logits = profile.scores16 || profile.products16 || profile.logits16;
    if (plan_.inputs == kDistantLogits && stores_logits) return kExtremeLogits;
    return plan_.inputs > kUnevenHeads ? kGaussian : plan_.inputs;
  }

  double styled(std::initializer_list<double> choices) const {
    return choices.begin()[plan_.style % choices.size()];
  }

  static void set_norm(Row row, double norm) {
    const double own = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (double& x : row) x *= norm / own;
  }

  /// A key that is not zero stays well above keydiff's least norm of 10^−8, since implementations
  /// put that guard against a division by zero in different places.
  double any_norm(Random& random) const {
    const FloatType type = plan_.setup.type;
    const Profile& profile = plan_.profile;
    const bool squares_in_fp16 =
        (profile.products16 || profile.logits16) && type != FloatType::kBF16;
    const bool norms_in_fp16 = squares_in_fp16 || (profile.scores16 && type != FloatType::kBF16);
    const double least = norms_in_fp16 ? -5 : type == FloatType::kF16 ? -16 : -20;
    const double most = squares_in_fp16           ? 7
                        : norms_in_fp16           ? 14.9
                        : type == FloatType::kF16 ? 15.9
                                                  : 60;
    if (random.chance(styled({0.1, 0, 0, 0, 0.02}))) return 0;
    const double from = styled({-2, least, least, most - 2, least});
    const double to = styled({2, most, least + 3, most, most});
    return std::exp2(from + (to - from) * random.uniform());
  }

  void aim_at_edge(Index position, Row row, Random& random) const {
    const auto dim = static_cast<double>(row.size());
    const double scale = plan_.setup.attention.scale;
    const double logit = std::ranges::count(edges_, position) > 0 ? 2 + 4 * random.uniform() : 0;
    for (double& x : row) x = (x / 4 / std::sqrt(dim) + logit / dim) / scale;
  }

  /// A model's keys share a direction, which turns along the prompt, and have a few large elements.
  void add_direction(Index position, Row row) const {
    const double angle = styled({0, 3, 1, 0, 0}) * static_cast<double>(position) /
                         static_cast<double>(sizes_.tokens);
    Random shared{seed_};
    for (double& x : row) {
      const double first = shared.normal();
      const double direction = first * std::cos(angle) + shared.normal() * std::sin(angle);
      const double spread = styled({1, 0.5, 1, 0x1p-5, 0.25});
      x = (spread * x + direction) * (shared.chance(styled({0, 0, 0.05, 0, 0.05})) ? 4 : 1);
    }
  }

  const Plan& plan_;
  PromptSizes sizes_;
  std::uint64_t seed_;
  RandomInputs plain_;
  std::vector<Index> edges_;
};

}  // namespace

PromptCall build_prompt(const Plan& plan, const RowPlan& row) {
  const HeadShape& heads = plan.setup.heads;
  // A shorter prompt keeps the same share as the longest.
  const Index keep =
      std::max({Index{1}, plan.choice.observe, plan.choice.keep * row.length / plan.longest_row()});
  PromptCall call{{row.length, keep, plan.choice.observe, plan.choice.pool},
                  std::vector<double>(row.length * heads.query_width()),
                  std::vector<double>(row.length * heads.kv_width()),
                  std::vector<double>(row.length * heads.kv_width())};
  for (Index head = 0; head < heads.kv_heads; ++head) {
    const PromptHead inputs(plan, call, Random{row.seed, static_cast<std::uint64_t>(head)}.bits());
    for (Index position = 0; position < row.length; ++position) {
      const auto own = [&](std::vector<double>& tensor, Index width) {
        return std::span(tensor).subspan((position * heads.kv_heads + head) * width, width);
      };
      inputs.write_queries(position, own(call.q, heads.group() * heads.head_dim));
      inputs.write_key(position, own(call.k, heads.head_dim));
      inputs.write_value(position, own(call.v, heads.head_dim));
    }
  }
  for (std::vector<double>* tensor : {&call.q, &call.k, &call.v})
    round_all(*tensor, plan.setup.type);
  return call;
}

}  // namespace scissorhands
