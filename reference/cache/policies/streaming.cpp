// StreamingLLM (Xiao et al., arXiv 2309.17453): the first few tokens and the newest.
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class Streaming final : public PolicyBase<Streaming> {
 public:
  using PolicyBase::PolicyBase;

  std::vector<Index> evict(Index /*step*/, std::span<const Index> /*positions*/) override {
    return {options.sink};
  }
};

}  // namespace

PolicyKind streaming_policy() {
  return {.name = "streaming",
          .make = Streaming::make,
          .options = {"sink"},
          .default_sink = 4,
          .protected_tokens = [](const CacheOptions& options) { return options.sink; }};
}

}  // namespace scissorhands
