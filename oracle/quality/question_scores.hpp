// A sweep's units for a multiple-choice task.
#pragma once

#include <algorithm>
#include <memory>

#include "oracle/quality/chat_template.hpp"
#include "oracle/quality/sweep.hpp"
#include "reference/checkpoint/checkpoint.hpp"
#include "reference/text/tasks.hpp"
#include "reference/text/tokenizer.hpp"

namespace scissorhands {

class ReferenceAttention;

struct EncodedChoice {
  std::vector<Token> tokens;  ///< the examples, the context and the choice
  Index first_scored = 1;
  Index characters = 0;  ///< of the choice's text

  /// The prompt is the context, but for its last token. That one predicts the choice's first, and
  /// so must come after the compression if the whole choice is to show what that costs.
  Index prompt_tokens() const { return std::max<Index>(1, first_scored - 1); }
};

struct EncodedQuestion {
  std::vector<EncodedChoice> choices;
  Index gold = 0;

  const EncodedChoice& longest_choice() const;
  /// Of its longest choice. A budget in percent is a share of this, for all of its choices.
  Index length() const { return std::ssize(longest_choice().tokens); }
  bool has_one_prompt_length() const;
};

/// With a prompt of this length, if the request asks for a prompt or its policy needs one.
CacheRequest with_prompt(CacheRequest request, Index prompt);

struct Exam {
  std::vector<Token> opening;  ///< of the examples; what questions that were not cut begin with
  std::vector<EncodedQuestion> questions;
  Index cut = 0;             ///< questions that lost their first tokens to the context
  Index context_needed = 0;  ///< for none to be cut
};

struct ExamRequest {
  Index shots = 0;
  std::uint64_t seed = 0;  ///< chooses the examples, which are the same for every question
  std::optional<Index> limit;
  Index context = 2048;  ///< a longer prompt keeps its last tokens
  /// With one, a context is a user's message, and a choice is the assistant's reply.
  const ChatTemplate* chat = nullptr;
};

/// Draws the examples from `pool`. A question that is one of them is left out.
Exam make_exam(const std::vector<Question>& questions, std::vector<Question> pool,
               const Tokenizer& tokenizer, const ExamRequest& request);

/// Throws InputError unless `cache` is valid for every question.
void validate(const CacheRequest& cache, const ModelConfig& model, const Exam& exam);

/// Runs the examples once for each budget, so it is fastest on questions in order of length.
class QuestionScorer {
 public:
  QuestionScorer(const Checkpoint& model, const Exam& exam, std::span<const CacheRequest> caches);

  /// [question, setting, choice]: the summed log-probability of each choice.
  std::vector<std::vector<std::vector<double>>> weigh(std::span<const Index> questions);
  /// Agreement is with the first of the caches.
  std::vector<SweepUnit> score(std::span<const Index> questions);

 private:
  /// The caches after the opening, or empty ones.
  struct Start {
    std::vector<Index> budgets;
    std::optional<Index> prompt;
    std::shared_ptr<const ReferenceAttention> caches;
  };
  std::shared_ptr<const ReferenceAttention> start_for(std::size_t setting, Index length,
                                                      Index prompt, bool opened);

  const Checkpoint& model_;
  const Exam& exam_;
  std::span<const CacheRequest> caches_;
  std::vector<Start> starts_;  // the latest for each setting
};

}  // namespace scissorhands
