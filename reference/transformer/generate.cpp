#include "reference/transformer/generate.hpp"

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"
#include "reference/transformer/rotation.hpp"

namespace scissorhands {
namespace {

// A long prompt goes through in pieces, so that activations take a bounded amount of memory.
constexpr Index kLongestPiece = 1024;

}  // namespace

void validate(const GenerationRequest& request, const ModelConfig& config) {
  const Index length = std::ssize(request.prompt) + request.max_tokens;
  if (request.prompt.empty()) throw InputError("--prompt: has no tokens; give some text");
  // The last token is chosen but never fed, so it needs no position.
  if (!config.rope && length - 1 > config.context) {
    throw InputError(
        "a prompt of {} tokens and --max-tokens {} pass the model's {} positions; "
        "shorten either",
        request.prompt.size(), request.max_tokens, config.context);
  }
  require_in_vocabulary(config, request.prompt);
}

std::vector<Token> generate(const Checkpoint& model, const GenerationRequest& request,
                            const std::function<void(Token)>& on_token) {
  validate(request, model.config);
  const Index length = std::ssize(request.prompt) + request.max_tokens;
  ReferenceAttention attention(model.config, request.cache, length);
  Random random{request.sampling.seed};
  std::vector<Token> tokens = request.prompt;
  for (Index fed = 0; std::ssize(tokens) < length;) {
    const Index known = std::ssize(tokens);
    // Once a sequence outgrows LongRoPE's short factors, all its keys turn anew, so it starts over.
    if (fed > 0 && turns_differently(model.config, attention.length_of(0), known)) {
      attention = ReferenceAttention(model.config, request.cache, length);
      fed = 0;
    }
    attention.set_length(known);
    const Index count = std::min(kLongestPiece, std::ssize(tokens) - fed);
    const Matrix hidden = forward(model, std::span(tokens).subspan(fed, count), fed, attention);
    fed += count;
    if (fed < std::ssize(tokens)) continue;
    const Matrix next = logits(model, hidden.bottomRows(1));
    tokens.push_back(
        sample(std::span(next.data(), next.size()), request.sampling, random.uniform()));
    on_token(tokens.back());
    if (std::ranges::count(request.end_tokens, tokens.back()) > 0) break;
  }
  return {tokens.begin() + std::ssize(request.prompt), tokens.end()};
}

}  // namespace scissorhands
