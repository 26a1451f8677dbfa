#include "oracle/quality/needle_scores.hpp"

#include <algorithm>
#include <map>

#include "oracle/contract/prompt_fields.hpp"
#include "oracle/quality/question_scores.hpp"
#include "oracle/quality/shared_prompt.hpp"
#include "oracle/quality/stopwatch.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {
namespace {

/// `caches` have seen the first `seen` tokens of the prompt.
std::vector<Token> reply_to(const NeedleScorer& scorer, const Checkpoint& model,
                            std::span<const Token> prompt, Index seen, Attention& caches) {
  Matrix hidden;
  for (const Piece& piece : pieces_of({prompt}, kPiece, seen))
    hidden = forward(model, piece.tokens, piece.start, caches);
  std::vector<Token> reply;
  while (true) {
    const Matrix next = logits(model, hidden.bottomRows(1));
    const Token token = reply.emplace_back(sample(std::span(next.data(), next.size()), {}, 0));
    const std::string text = scorer.tokenizer.decode(reply);
    const std::string_view answer = answer_in(text);
    const bool has_answered = !answer.empty() && answer.end() != std::string_view(text).end();
    if (has_answered || std::ssize(reply) == kReplyRoom ||
        std::ranges::count(scorer.end_tokens, token) > 0) {
      return reply;
    }
    hidden = forward(model, {&token, 1}, std::ssize(prompt) + std::ssize(reply) - 1, caches);
  }
}

/// `reply_under` gives the reply under the setting of that number.
SweepUnit mark_replies(const NeedleScorer& scorer, const Needle& needle,
                       const std::function<std::vector<Token>(std::size_t)>& reply_under) {
  SweepUnit unit{.count = 1};
  std::vector<std::string> answers;
  Stopwatch clock;
  for (std::size_t s = 0; s < scorer.caches.size(); ++s) {
    std::vector<Token> reply = reply_under(s);
    reply.resize(std::min(std::ssize(reply), kReplyRoom));
    // The name of an end token can have a digit in it.
    if (std::ranges::count(scorer.end_tokens, reply.back()) > 0) reply.pop_back();
    answers.emplace_back(answer_in(scorer.tokenizer.decode(reply)));
    const auto found = static_cast<double>(answers[s] == needle.passkey);
    unit.scores.push_back(
        {found, found, static_cast<double>(answers[s] == answers[0]), clock.lap()});
  }
  return unit;
}

}  // namespace

CacheRequest cache_for(const Needle& needle, const CacheRequest& cache) {
  if (cache.prompt_tokens.value_or(kWholePrompt) != kWholePrompt) return cache;
  return with_prompt(cache, std::ssize(needle.prompt) - 1);
}

SweepUnit NeedleScorer::score(const Checkpoint& model, const Needle& needle) const {
  std::vector<CacheRequest> own;
  for (const CacheRequest& cache : caches) own.push_back(cache_for(needle, cache));
  const Index shared = own.size() > 1 ? common_prompt(own) : 0;
  std::map<KvFormat, SharedPrompt> prompts;
  return mark_replies(*this, needle, [&](std::size_t s) {
    ReferenceAttention attention(model.config, own[s], context);
    prompts
        .try_emplace(own[s].kv, model, std::span(needle.prompt).first(shared), own[s].kv, context)
        .first->second.show_to(attention);
    return reply_to(*this, model, needle.prompt, shared, attention);
  });
}

SweepUnit NeedleScorer::score(const std::function<ModelSubject&(KvFormat)>& decoder_for,
                              const Needle& needle) const {
  return mark_replies(*this, needle, [&](std::size_t s) {
    // The reply may fill the context, so that budgets are those of the reference.
    return generate(decoder_for(caches[s].kv),
                    {.prompt = needle.prompt,
                     .max_tokens = context - std::ssize(needle.prompt),
                     .cache = caches[s],
                     .end_tokens = end_tokens},
                    [](Token /*token*/) {});
  });
}

}  // namespace scissorhands
