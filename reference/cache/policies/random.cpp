// The control: drop any token but the newest few.
#include "reference/base/random.hpp"

#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class AtRandom final : public PolicyBase<AtRandom> {
 public:
  using PolicyBase::PolicyBase;

  std::vector<Index> evict(Index step, std::span<const Index> positions) override {
    // A prompt loses many tokens at one step, and each of them needs a draw of its own.
    const Index draw = options.prompt > 0 ? std::ssize(positions) : step;
    Random random{options.seed, static_cast<std::uint64_t>(draw)};
    return {random.below(std::ssize(positions) - options.recent)};
  }
};

}  // namespace

PolicyKind random_policy() {
  return {.name = "random",
          .make = AtRandom::make,
          .options = {"recent"},
          .protected_tokens = [](const CacheOptions& options) { return options.recent; }};
}

}  // namespace scissorhands
