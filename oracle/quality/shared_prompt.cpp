#include "oracle/quality/shared_prompt.hpp"

#include "oracle/quality/perplexity.hpp"
#include "reference/transformer/forward.hpp"

namespace scissorhands {

Index common_prompt(std::span<const CacheRequest> caches) {
  std::optional<Index> common;
  for (const CacheRequest& cache : caches) {
    if (!cache.kind().has_budget()) continue;
    const Index own = cache.prompt_tokens.value_or(0);
    if (own != common.value_or(own)) return 0;
    common = own;
  }
  return common.value_or(0);
}

class SharedPrompt::Listener final : public Attention {
 public:
  Listener(ReferenceAttention full, std::vector<Call>& calls)
      : full_(std::move(full)), calls_(calls) {}

  Matrix attend(Index layer, const Matrix& q, const Matrix& k, const Matrix& v) override {
    calls_.push_back({layer, q, k, v});
    return full_.attend(layer, q, k, v);
  }
  Index length_of(Index row) const override { return full_.length_of(row); }

 private:
  ReferenceAttention full_;
  std::vector<Call>& calls_;
};

SharedPrompt::SharedPrompt(const Checkpoint& model, std::span<const Token> prompt, KvFormat kv,
                           Index length) {
  Listener listener({model.config, {.policy = "full", .kv = kv}, length}, calls_);
  for (const Piece& piece : pieces_of({prompt}, kPiece)) {
    forward(model, piece.tokens, piece.start, listener);
  }
}

void SharedPrompt::show_to(Attention& caches) const {
  for (const Call& call : calls_) caches.attend(call.layer, call.q, call.k, call.v);
}

}  // namespace scissorhands
