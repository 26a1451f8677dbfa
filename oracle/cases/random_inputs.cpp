// Gaussian rows, each kind bent in one way.
#include <algorithm>
#include <array>
#include <cmath>

#include "oracle/cases/inputs.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

using Row = std::vector<double>;

// It lies far enough inside fp16 for the largest code to read back as a finite number.
constexpr double kLargestQuantisedInput = 60000;

class RandomInputs final : public InputStream {
 public:
  RandomInputs(InputKind kind, const CacheSetup& setup, std::uint64_t seed)
      : kind_(kind),
        setup_(setup),
        dim_(setup.heads.head_dim),
        seed_(seed),
        style_(Random{seed}.bits()) {}

  Rows next() override {
    // A stream for each row, so that a shrunk shape keeps the numbers that it has room for.
    const auto step = static_cast<std::uint64_t>(position_);
    Random random{seed_, step};
    Rows rows{gaussian({seed_, step, 1}, setup_.heads.group() * dim_),
              gaussian({seed_, step, 2}, dim_), gaussian({seed_, step, 3}, dim_)};
    bend_attention(rows, random);
    bend_values(rows, random);
    ++position_;
    return rows;
  }

 private:
  static Row gaussian(Random random, Index size) {
    Row row(size);
    for (double& x : row) x = random.normal();
    return row;
  }

  static void transform(Row& row, double factor, double offset = 0) {
    for (double& x : row) x = factor * x + offset;
  }

  /// One of a few choices, the same for the whole stream.
  double styled(std::initializer_list<double> choices) const {
    return choices.begin()[style_ % choices.size()];
  }

  /// Makes this token's logit about `logit` for every query, with noise of about `noise`.
  void aim(Rows& rows, double logit, double noise, double query = 1) const {
    const auto dim = static_cast<double>(dim_);
    transform(rows.q, query / 64, query);
    transform(rows.k, noise / (query * setup_.attention.scale * std::sqrt(dim)),
              logit / (query * setup_.attention.scale * dim));
  }

  /// Enough to outweigh all the other tokens together, however many the cache holds.
  double sink_logit() const {
    return std::log(static_cast<double>(setup_.options.budget)) + styled({4, 10, 22});
  }

  void bend_attention(Rows& rows, Random& random) const {
    const auto position = static_cast<double>(position_);
    switch (kind_) {
      case InputKind::kPeaked: transform(rows.q, styled({3, 8, 20})); break;
      case InputKind::kRepeatedKeys: rows.k = gaussian({seed_, random.bits() % 3, 4}, dim_); break;
      case InputKind::kEqualKeys: rows.k = gaussian({seed_, 0, 4}, dim_); break;
      case InputKind::kZeroQueries:
        transform(rows.q, random.chance(styled({0.3, 0.7, 1})) ? 0 : 1);
        break;
      case InputKind::kExtremeLogits:
        aim(rows, styled({128, -128, random.chance(0.5) ? 128.0 : -128.0}), 1);
        break;
      case InputKind::kDistantLogits: aim(rows, -60000, 1, 64); break;
      case InputKind::kRisingLogits:
        aim(rows, styled({0.25, 1, 4}) * std::fmod(position, 256), 0.1);
        break;
      case InputKind::kSink: aim(rows, position_ == 0 ? sink_logit() : 0, 1); break;
      case InputKind::kHugeValues: transform(rows.q, styled({0, 1})); break;
      case InputKind::kSubnormal:
        transform(rows.q, styled({1, 1, smallest_normal()}));
        transform(rows.k, styled({1, smallest_normal(), 64}));
        break;
      case InputKind::kNarrowGroups: narrow(rows.k, random); break;
      default: break;
    }
  }

  void bend_values(Rows& rows, Random& random) const {
    switch (kind_) {
      case InputKind::kSink: transform(rows.v, position_ == 0 ? 0 : 1); break;
      case InputKind::kSubnormal: transform(rows.v, smallest_normal() * styled({1, 0x1p-5})); break;
      case InputKind::kHugeValues:
        for (double& x : rows.v)
          x = std::copysign(largest_value() * (0.6 + 0.4 * random.uniform()), x + 1);
        break;
      case InputKind::kOneHotValues:
        transform(rows.v, 0);
        rows.v[position_ % dim_] = 1;
        break;
      case InputKind::kNarrowGroups: narrow(rows.v, random); break;
      // Values of one sign make rounding errors add up, as they do in real models.
      case InputKind::kRepeatedKeys:
      case InputKind::kZeroQueries: transform(rows.v, 1, styled({0, 4})); break;
      default: break;
    }
  }

  static void narrow(Row& row, Random& random) {
    constexpr std::array kSpreads{0.0, 1e-7, 1e-4, 0.05, 1.0};
    constexpr std::array kCentres{0.0, 1.0, -0.3, 6.0};
    const double spread = kSpreads[random.below(kSpreads.size())];
    transform(row, spread, kCentres[random.below(kCentres.size())]);
  }

  double smallest_normal() const {
    return setup_.type == FloatType::kF16 || is_quantised(setup_.options.kv) ? 0x1p-14 : 0x1p-126;
  }

  double largest_value() const {
    if (is_quantised(setup_.options.kv)) return kLargestQuantisedInput;
    return std::min(largest_finite(setup_.type),
                    0x1.Fp125 / static_cast<double>(setup_.options.budget + 1));
  }

  InputKind kind_;
  CacheSetup setup_;
  Index dim_;
  std::uint64_t seed_;
  std::uint64_t style_;
  Index position_ = 0;
};

}  // namespace

std::string_view name(InputKind kind) {
  constexpr std::array<std::string_view, kInputKinds> kNames{"Gaussian",
                                                             "peaked attention",
                                                             "repeated keys",
                                                             "equal keys",
                                                             "zero queries",
                                                             "logits near 128 or -128",
                                                             "logits near -60000",
                                                             "rising logits",
                                                             "an attention sink",
                                                             "subnormal numbers",
                                                             "huge values",
                                                             "one-hot values",
                                                             "narrow groups",
                                                             "attention near the threshold",
                                                             "only the newest marked",
                                                             "attention a hair from the threshold"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::unique_ptr<InputStream> random_inputs(InputKind kind, const CacheSetup& setup,
                                           std::uint64_t seed) {
  return std::make_unique<RandomInputs>(kind, setup, seed);
}

}  // namespace scissorhands
