// A prompt goes through the model with the full cache, whatever the policy. So a sweep runs it once
// for each storage format, and shows its activations to each setting's caches.
#pragma once

#include <span>

#include "reference/checkpoint/checkpoint.hpp"
#include "reference/transformer/attention.hpp"

namespace scissorhands {

/// The length of the prompt that all of `caches` hold whole, or 0 if they have none in common.
Index common_prompt(std::span<const CacheRequest> caches);

class SharedPrompt {
 public:
  /// The prompt begins a sequence of `length` tokens.
  SharedPrompt(const Checkpoint& model, std::span<const Token> prompt, KvFormat kv, Index length);

  /// Leaves fresh caches of the same format as a forward pass over the prompt would.
  void show_to(Attention& caches) const;

 private:
  struct Call {
    Index layer;
    Matrix q, k, v;
  };
  class Listener;

  std::vector<Call> calls_;
};

}  // namespace scissorhands
